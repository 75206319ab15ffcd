"""Text as it enters the product, and small helpers for writing about it."""

import codecs
import difflib
import re
from collections.abc import Iterable

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_EMAIL = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def clean_text(text: str) -> str:
    """Replace what Postgres and UTF-8 cannot hold (NUL, half a surrogate pair) with a visible mark."""
    return _UNSTORABLE.sub("\ufffd", text)


def decode_file(data: bytes) -> str:
    """Decode a text file in the encodings that editors save. Raises ValueError for anything else."""
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1] or ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\x00" not in text:
            return text
    raise ValueError("This is not a text file. Save it as UTF-8.")


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_email(value: object) -> bool:
    return isinstance(value, str) and len(value) <= 254 and _EMAIL.fullmatch(value) is not None


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to follow "there is no such thing": the likeliest intended name, or the choices."""
    choices = list(known)
    if close := difflib.get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean `{close[0]}`?"
    if not choices:
        return "There are none."
    return f"The choices are: {shorten(', '.join(choices), 300)}."
