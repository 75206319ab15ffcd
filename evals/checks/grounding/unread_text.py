"""A text that several readers take their parts from, with every position kept."""

import re
from typing import NamedTuple

_PLAIN = str.maketrans("’‘“”‐‑–−\u00a0\u202f\u2009*`", "''\"\"----     ")
# Thai, kana, Han and Hangul touch the numbers beside them. The marks of a date or a time are left for their readers.
DATE_AND_TIME_MARKS = "年月日号時时点分년월일시분"
_UNSPACED = re.compile(
    rf"(?!(?<=\d)[{DATE_AND_TIME_MARKS}](?![間间간]))[\u0e01-\u0e4e\u3001-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
)


class Span(NamedTuple):
    """A part of a reply, and the kind of fact that it states."""

    start: int
    end: int
    kind: str


def plain(text: str) -> str:
    """Without typography or Markdown emphasis, and of the same length."""
    return text.translate(_PLAIN)


class UnreadText:
    """A text from which readers strike out what they have read. `rest` keeps the positions of `whole`."""

    def __init__(self, text: str) -> None:
        self.whole = plain(text)
        self.rest = _UNSPACED.sub(" ", self.whole)

    def take(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        matches = list(pattern.finditer(self.rest))
        self.strike([match.span() for match in matches])
        return matches

    def strike(self, spans: list[tuple[int, int]]) -> None:
        pieces = []
        position = 0
        for start, end in spans:
            pieces += [self.rest[position:start], "\0" * (end - start)]
            position = end
        self.rest = "".join(pieces) + self.rest[position:]

    def before(self, position: int, length: int = 40) -> str:
        return self.whole[max(position - length, 0) : position]

    def after(self, position: int, length: int = 40) -> str:
        return self.whole[position : position + length]
