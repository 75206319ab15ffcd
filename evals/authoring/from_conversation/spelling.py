"""The many ways in which one address, name or phone number can be written."""

import re
import unicodedata
from bisect import bisect_left
from functools import lru_cache
from urllib.parse import unquote

from evals.authoring.from_conversation.word_lists import NOBODY_IN_PARTICULAR

Edit = tuple[int, int, str]

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0900-\u0dff"
EMAIL = re.compile(
    rf"(?<![^\W{_UNSPACED}])(?![{_UNSPACED}])\w[\w.+'-]{{0,63}}@[\w-]+(?:\.[^\W_{_UNSPACED}][a-zA-Z0-9-]*)+"
)
NAME_PART = re.compile(rf"(?:[^\W\d_]|[{_MARKS}])+")
TOKEN = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+|\d+")
"""A word or a number. In a script that has no spaces, each character."""
_PHONE = re.compile(r"\+?[0-9\s().+/\u2010-\u2015-]+")
_ESCAPE = re.compile(r"%[0-7][0-9A-F]|%[C-F][0-9A-F](?:%[89AB][0-9A-F])+|\\u[0-9A-F]{4}|\\(?-i:[nrt])", re.IGNORECASE)


class Unescaped:
    """A text with its `%40` and `\\u00e9` read as characters, which can be edited without losing them."""

    def __init__(self, written: str) -> None:
        self._written = written
        self._places: list[int] = []
        self._shifts = [0]
        self.text = _ESCAPE.sub(self._read, written)

    def edited(self, edits: list[Edit]) -> str:
        pieces = []
        done = 0
        for start, end, new in sorted(edits):
            first, last = (place + self._shifts[bisect_left(self._places, place)] for place in (start, end))
            escapes = {ord(_character(escape)): escape for escape in _ESCAPE.findall(self._written[first:last])}
            pieces += [self._written[done:first], new.translate(escapes)]
            done = last
        return "".join(pieces) + self._written[done:]

    def _read(self, escape: re.Match[str]) -> str:
        self._places.append(escape.start() - self._shifts[-1])
        self._shifts.append(self._shifts[-1] + len(escape.group()) - 1)
        return _character(escape.group())


def _character(escape: str) -> str:
    if escape.startswith("%"):
        return unquote(escape)[0]
    return chr(int(escape[2:], 16)) if len(escape) > 2 else {"n": "\n", "r": "\r", "t": "\t"}[escape[1]]


@lru_cache(maxsize=4096)
def tokens_of(text: str) -> tuple[str, ...]:
    """Without case or accents."""
    return tuple(
        re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word.casefold())) for word in TOKEN.findall(text)
    )


def is_name_part(word: str) -> bool:
    return (len(word) > 1 or not word.isascii()) and word.lower() not in NOBODY_IN_PARTICULAR


def digits_of(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def is_phone(text: str) -> bool:
    return _PHONE.fullmatch(text) is not None and 7 <= len(digits_of(text)) <= 17


def in_case_of(model: str, text: str) -> str:
    if model.islower():
        return text.lower()
    if model.isupper() and len(model) > 1:
        return text.upper()
    return text[:1].upper() + text[1:]
