"""Text as it enters the product, and small helpers for writing about it."""

import codecs
import difflib
import functools
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_EMAIL = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OFFICE_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Keys and headers are ASCII, so UTF-16 with no mark shows in where its zero bytes fall.
_UNMARKED_UTF16 = re.compile(rb"([\t-~]\x00){3}")
# Almost any bytes decode as Windows-1252. These are UTF-8 with a stray byte, or another script's code page.
_NOT_WESTERN = re.compile(rb"\A\xef\xbb\xbf|\xc3[\xa1-\xba]|\xe2\x80[\x80-\xbf]|[\xc0-\xff]{5}|([\x82\x83][@-\xfc]){3}")


def clean_text(text: str) -> str:
    """Replace what Postgres and UTF-8 cannot hold (NUL, half a surrogate pair) with a visible mark."""
    return _UNSTORABLE.sub("\ufffd", text)


def decode_file(data: bytes) -> str:
    """Decode a text file in the encodings that editors save. Raises ValueError for anything else."""
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1] or _unmarked_encodings(data)
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\x00" in text:
            break
        if encoding == "cp1252" and _NOT_WESTERN.search(data):
            line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
            raise ValueError(f"Line {line} is not UTF-8, and the file is not Windows-1252 either. Save it as UTF-8.")
        return text
    if data.startswith(_OFFICE_MARKS):
        raise ValueError("This is not a text file, but a Word or other office document. Save it as plain UTF-8 text.")
    raise ValueError("This is not a text file. Save it as UTF-8.")


def encode_like(original: bytes, text: str) -> bytes:
    """In the encoding that the original's byte order mark names, or else in UTF-8."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"):
        if original.startswith(mark := "\ufeff".encode(encoding)):
            return mark + text.removeprefix("\ufeff").encode(encoding)
    return text.encode()


def _unmarked_encodings(data: bytes) -> list[str]:
    if start := _UNMARKED_UTF16.search(data[:2000]):
        return ["utf-16-be" if start.start() % 2 else "utf-16-le"]
    return ["utf-8-sig", "cp1252"]


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_email(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 254 and _EMAIL.fullmatch(value) is not None


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def unused_name(name: str, taken: Container[str], separator: str) -> str:
    """The name itself, or else the first of name-2, name-3 and so on that is free."""
    numbered = (f"{name}{separator}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def closest(word: str, known: Iterable[str]) -> str | None:
    return _closest(word[:100], tuple(known))


@functools.lru_cache(maxsize=64)
def _closest(word: str, known: tuple[str, ...]) -> str | None:
    """A generated file has the same slip in every case."""
    plain = unicodedata.normalize("NFKC", word).lower()
    return next((name for name in difflib.get_close_matches(plain, known) if _is_slip(plain, name)), None)


def _is_slip(typed: str, name: str) -> bool:
    """Shared words make `get_job` look like `order_job`, so the words that differ have to be alike too."""
    typed_words, words = typed.split("_"), name.lower().split("_")
    one = "".join(word for word in typed_words if word not in words)
    other = "".join(word for word in words if word not in typed_words)
    return not (one and other) or difflib.SequenceMatcher(None, one, other).ratio() >= 0.6


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to follow "there is no such thing": the likeliest intended name, or the choices."""
    choices = list(known)
    if close := closest(word, choices):
        return f"Did you mean `{close}`?"
    if not choices:
        return "There are none."
    return f"The choices are: {shorten(', '.join(choices), 300)}."
