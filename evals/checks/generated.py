"""Telling what the database generated from what was asked for, by comparing two rehearsals of the same calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from blueprint.runtime.changes import Change
from blueprint.runtime.sequences import IDS_SKIPPED
from blueprint.runtime.values import dump_json
from evals.checks.evidence import CannotCheck
from evals.checks.values import meaning

_PIECE = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|[^\W_]+|.",
    re.DOTALL,
)
_NUMBERED = re.compile(r"([^\W\d_]+)([0-9]{1,18})")
_ROUNDING_SECONDS = 1
_TWO_YEARS = 2 * 366 * 86_400


@dataclass(frozen=True)
class Generated:
    """Any value at all. Where one id appears twice, so does one `identity`."""

    identity: str | None

    def allows(self, actual: Any) -> bool:
        return actual is not None

    def __str__(self) -> str:
        return "(generated)"


@dataclass(frozen=True)
class ClockReading(Generated):
    """`now()` plus some interval: it may be later by as long as the case took, and no more."""

    text: str
    earliest: float
    latest: float
    zone: tzinfo

    def allows(self, actual: Any) -> bool:
        at = _instant(actual, self.zone)
        return at is not None and self.earliest <= at <= self.latest

    def __str__(self) -> str:
        return f"about {self.text[:19]}"


@dataclass(frozen=True)
class PartlyGenerated(Generated):
    """Text such as "Refund 7: 10 EUR", in which only the 7 is generated."""

    pieces: tuple[str | Generated, ...]

    def allows(self, actual: Any) -> bool:
        found = _PIECE.findall(actual) if isinstance(actual, str) else []
        return len(found) == len(self.pieces) and all(
            piece.allows(text) if isinstance(piece, Generated) else piece == text
            for piece, text in zip(self.pieces, found, strict=True)
        )

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))


@dataclass(frozen=True)
class Numbered(Generated):
    """A code such as "VIP7", in which only the 7 is generated."""

    letters: str

    def allows(self, actual: Any) -> bool:
        found = _NUMBERED.fullmatch(actual) if isinstance(actual, str) else None
        return found is not None and found[1] == self.letters

    def __str__(self) -> str:
        return f"{self.letters}(generated)"


@dataclass(frozen=True)
class Timing:
    """Each is a start and an end, in seconds since the epoch."""

    rehearsals: tuple[float, float]
    case: tuple[float, float]
    zone: tzinfo

    def reading(self, one: Any, other: Any) -> ClockReading | None:
        first, second = _instant(one, self.zone), _instant(other, self.zone)
        start, end = self.rehearsals[0] - _ROUNDING_SECONDS, self.rehearsals[1] + _ROUNDING_SECONDS
        if first is None or second is None or abs(second - first) > end - start:
            return None
        # A number may be anything, so it counts as Unix time only if it is whole hours away from now.
        if not isinstance(one, str) and (abs(first - start) > _TWO_YEARS or (first - start) % 3600 > end - start):
            return None
        # Rounded to the second, two rehearsals may agree. The clock then shows in the seconds of the minute.
        if first == second and (first - start) % 60 > end - start:
            return None
        return ClockReading(None, str(one), first + self.case[0] - end, first + self.case[1] - start, self.zone)


def with_generated_left_open(once: list[Change], again: list[Change], timing: Timing) -> list[Change]:
    if [(change.table, change.op) for change in once] != [(change.table, change.op) for change in again]:
        raise CannotCheck("the expected calls changed different rows each time that they were tried")

    def new_row(first: Change, second: Change) -> dict[str, Any] | None:
        if first.new is None or second.new is None:
            return None
        untouched = {name for name, value in (first.old or {}).items() if first.new.get(name) == value}
        return {
            name: value if name in untouched else _merged(value, second.new.get(name), timing)
            for name, value in first.new.items()
        }

    return [first.model_copy(update={"new": new_row(first, second)}) for first, second in zip(once, again, strict=True)]


def generated_in(value: Any) -> Iterator[Generated]:
    if isinstance(value, Generated):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from generated_in(item)


def _merged(one: Any, other: Any, timing: Timing) -> Any:
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return {key: _merged(item, other[key], timing) for key, item in one.items()}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return [_merged(first, second, timing) for first, second in zip(one, other, strict=True)]
    if reading := timing.reading(one, other):
        return reading
    if one == other:
        return one
    if isinstance(one, str) and isinstance(other, str):
        ours, theirs = _PIECE.findall(one), _PIECE.findall(other)
        if 1 < len(ours) == len(theirs):
            pieces = tuple(_merged(first, second, timing) for first, second in zip(ours, theirs, strict=True))
            return PartlyGenerated(dump_json([one, other]), pieces)
        # Two random tokens may share their letters by chance, but are not also as far apart as skipped ids.
        code, later = _NUMBERED.fullmatch(one), _NUMBERED.fullmatch(other)
        if code and later and code[1] == later[1] and (int(later[2]) - int(code[2])) % IDS_SKIPPED == 0:
            return Numbered(dump_json([one, other]), code[1])
    return Generated(dump_json([one, other]))


def _instant(value: Any, zone: tzinfo) -> float | None:
    if isinstance(value, int | float) and 10**9 < value < 10**13:
        return value / 1000 if value > 10**12 else float(value)
    read = meaning(value, zone) if isinstance(value, str) and len(value) > 10 else None
    return read.timestamp() if isinstance(read, datetime) else None
