"""Puts stand-ins in place of people's email addresses, streets, names and phone numbers, however those are spelt."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from evals.authoring.from_conversation.spelling import (
    EMAIL,
    NAME_PART,
    TOKEN,
    Edit,
    Unescaped,
    digits_of,
    in_case_of,
    is_name_part,
    is_phone,
    tokens_of,
)
from evals.authoring.from_conversation.streets import split_street

SHORTEST_PHONE = 7

_DIGIT_RUN = re.compile(r"[0-9](?:[\s().+/\u2010-\u2015-]{0,3}[0-9]){6,}")
_MACHINE_MADE = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\\x[0-9a-f]+|\b(?=\d*[a-f])[0-9a-f]{24,}\b", re.IGNORECASE
)
_BETWEEN_WORDS = re.compile(r"[\s.,'’_+-]{0,3}")
_NOT_A_NAME_HERE = re.compile(
    r"(?<![\w,] )(?:will|may|mark|bill|grant) (?:i|you|we|it|the|my|this|that|them|me|as|an?)\b"
    r"|(?:april|may|june|august) \d|(?<=\d )(?:april|may|june|august)\b",
    re.IGNORECASE,
)
_SQL_PIECE = re.compile(r"""'((?:[^']|'')*)'|"(?:[^"]|"")*"|(--[^\n]*|\$(\w*)\$.*?\$\3\$|\b\d{7,}\b)""", re.DOTALL)


@dataclass(frozen=True)
class Replacement:
    original: str
    stand_in: str
    """The same as `original` for a value that stays."""

    @property
    def is_street(self) -> bool:
        """By its stand-in, because somebody may be called Lane."""
        return split_street(self.stand_in) is not None


class Replacer:
    def __init__(self, replacements: Iterable[Replacement], ordinary_words: Collection[str] = ()) -> None:
        """Alone, and spelt exactly as in `ordinary_words`, a part of a name is taken for that word."""
        self._ordinary = ordinary_words
        self._emails: dict[str, Replacement] = {}
        self._phones: dict[str, list[tuple[str, str]]] = defaultdict(list)
        wholes: dict[tuple[str, ...], Replacement] = {}
        parts: dict[tuple[str, ...], Replacement] = {}
        for each in replacements:
            if EMAIL.fullmatch(each.original):
                self._emails[each.original.lower()] = each
            elif is_phone(each.original):
                digits = digits_of(each.original)
                self._phones[digits[-SHORTEST_PHONE:]].append((digits, digits_of(each.stand_in)))
            elif tokens_of(each.original):
                wholes[tokens_of(each.original)] = each
                parts = {tokens_of(part.original): part for part in _parts_of(each)} | parts
        self._names = parts | wholes
        self._whole_spellings = {each.original for each in wholes.values()}
        self._longest = max(map(len, self._names), default=0)

    def text(self, text: str) -> str:
        plain = Unescaped(text)
        edits: list[Edit] = []
        taken = bytearray(len(plain.text))
        machine_made = ((*match.span(), match.group()) for match in _MACHINE_MADE.finditer(plain.text))
        for found in (self._addresses(plain.text), machine_made, self._numbers(plain.text), self._words(plain.text)):
            for start, end, new in found:
                if not any(taken[start:end]):
                    taken[start:end] = b"\1" * (end - start)
                    edits.append((start, end, new))
        return plain.edited(edits)

    def value(self, value: Any) -> Any:
        """A JSON value."""
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if type(value) is int:
            number = self.text(str(value))
            return int(number) if number.isdecimal() else value
        return self.text(value) if isinstance(value, str) else value

    def sql(self, script: str) -> str:
        """Only its values and comments: somebody may be called Price or Page."""

        def replaced(piece: re.Match[str]) -> str:
            if piece[1] is not None:
                return "'" + self.text(piece[1].replace("''", "'")).replace("'", "''") + "'"
            return self.text(piece[2]) if piece[2] else piece[0]

        return _SQL_PIECE.sub(replaced, script)

    def _addresses(self, text: str) -> Iterator[Edit]:
        for match in EMAIL.finditer(text) if "@" in text else ():
            # In an address bar, "find+dana@…" is two words.
            for start in (match.start(), *(match.start() + mark.end() for mark in re.finditer("[+']", match.group()))):
                written = text[start : match.end()]
                known = self._emails.get(written.lower())
                if known:
                    stays = known.stand_in == known.original
                    yield start, match.end(), written if stays else _respelt(known, written)
                    break

    def _numbers(self, text: str) -> Iterator[Edit]:
        """Digit by digit, so that the punctuation stays. A number may come with or without its country and area."""
        for run in _DIGIT_RUN.finditer(text) if self._phones else ():
            places = [place for place in range(*run.span()) if text[place].isdecimal()]
            digits = digits_of(run.group())
            for end in range(SHORTEST_PHONE, len(digits) + 1):
                known = self._phones.get(digits[end - SHORTEST_PHONE : end])
                if not known or text[places[end - 1] + 1 :][:1].isdecimal():
                    continue
                length, new = max((_shared_ending(digits[:end], old), new) for old, new in known)
                first, last = places[end - length], places[end - 1] + 1
                if length > SHORTEST_PHONE or not text[first - 1 : first].isdecimal():
                    yield first, last, with_digits(text[first:last], new[-length:].rjust(length, "0"))

    def _words(self, text: str) -> Iterator[Edit]:
        found = list(TOKEN.finditer(text)) if self._names else []
        tokens = [token for match in found for token in tokens_of(match.group())[:1] or ("",)]
        for index, first in enumerate(found):
            for count in range(min(self._longest, len(found) - index), 0, -1):
                known = self._names.get(tuple(tokens[index : index + count]))
                run = found[index : index + count]
                if known is None:
                    continue
                gaps = (text[one.end() : other.start()] for one, other in pairwise(run))
                written = text[first.start() : run[-1].end()]
                is_whole = written in self._whole_spellings
                is_a_word = (written in self._ordinary and not is_whole) or _NOT_A_NAME_HERE.match(text, first.start())
                if (is_whole or all(map(_BETWEEN_WORDS.fullmatch, gaps))) and not (count == 1 and is_a_word):
                    yield first.start(), run[-1].end(), _respelt(known, written)
                    break


def with_digits(written: str, digits: str) -> str:
    supply = iter(digits)
    return re.sub("[0-9]", lambda _: next(supply), written)


def _parts_of(name: Replacement) -> Iterator[Replacement]:
    """So that a first name alone, or the whole run together, follows the full name. "High" is not High Street."""
    old, new = NAME_PART.findall(name.original), NAME_PART.findall(name.stand_in)
    if name.original == name.stand_in or name.is_street or not old or not new:
        return
    if len(old) != len(new):
        new = [new[0], *[new[-1]] * (len(old) - 1)]
    yield from (Replacement(*pair) for pair in zip(old, new, strict=True) if is_name_part(pair[0]))
    yield Replacement("".join(old), "".join(new))


def _respelt(known: Replacement, written: str) -> str:
    """The stand-in, in the case and with the punctuation in which the original was written."""
    if written == known.original:
        return known.stand_in
    old, new = TOKEN.findall(written), TOKEN.findall(known.stand_in)
    if len(old) != len(new) or "@" in written:
        return in_case_of(written, known.stand_in)
    supply = iter(new)
    return TOKEN.sub(lambda word: in_case_of(word.group(), next(supply)), written)


def _shared_ending(one: str, other: str) -> int:
    pairs = enumerate(zip(reversed(one), reversed(other), strict=False))
    return next((count for count, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))
