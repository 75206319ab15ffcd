"""Row changes in which generated values are left open, and matching them against what really changed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from blueprint.runtime.changes import Change
from blueprint.runtime.values import dump_json
from evals.checks.evidence import CannotCheck
from evals.checks.values import meaning

_MOST_LINKED_ROWS = 300
_MOST_GUESSES = 200_000
Links = dict["Generated", Any]


@dataclass(frozen=True)
class Generated:
    """A value that the database made up. Where one id appears twice, so does one of these."""

    identity: str | None

    def __str__(self) -> str:
        return "(generated)"


@dataclass(frozen=True)
class Clock:
    """When the reference calls ran."""

    start: float
    end: float
    zone: tzinfo

    def could_have_read(self, value: Any) -> bool:
        """Catches `now()` rounded to the second, which two rehearsals may well agree on."""
        at = self.instant(value)
        return at is not None and self.start - 1 <= at <= self.end + 1

    def instant(self, value: Any) -> float | None:
        read = meaning(value, self.zone) if isinstance(value, str) and len(value) > 10 else None
        return read.timestamp() if isinstance(read, datetime) else None


def with_generated_left_open(once: list[Change], again: list[Change], clock: Clock) -> list[Change]:
    """Whatever differs between two rehearsals of the same calls was generated, however it came about."""
    if [(change.table, change.op) for change in once] != [(change.table, change.op) for change in again]:
        raise CannotCheck("the expected calls changed different rows each time that they were tried")

    def merged(one: Any, other: Any) -> Any:
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            return {key: merged(item, other[key]) for key, item in one.items()}
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            return [merged(*pair) for pair in zip(one, other, strict=True)]
        if one == other and not clock.could_have_read(one):
            return one
        return Generated(None if clock.instant(one) else dump_json([one, other]))

    def new_row(first: Change, second: Change) -> dict[str, Any] | None:
        if first.new is None or second.new is None:
            return None
        untouched = {name for name, value in (first.old or {}).items() if first.new.get(name) == value}
        return {
            name: value if name in untouched else merged(value, second.new.get(name))
            for name, value in first.new.items()
        }

    return [first.model_copy(update={"new": new_row(first, second)}) for first, second in zip(once, again, strict=True)]


def without_columns(changes: list[Change], ignored: Collection[str]) -> list[Change]:
    names = {name.removeprefix("public.") for name in ignored}
    kept = []
    for change in changes:
        old, new = (
            row and {column: value for column, value in row.items() if f"{change.table}.{column}" not in names}
            for row in (change.old, change.new)
        )
        if change.op != "update" or old != new:
            kept.append(change.model_copy(update={"old": old, "new": new}))
    return kept


def unmatched(expected: list[Change], actual: list[Change]) -> tuple[list[Change], list[Change]]:
    """The expected changes that did not happen, and the actual ones that were not expected."""
    groups: dict[str, list[int]] = defaultdict(list)
    for index, change in enumerate(actual):
        groups[_group(change)].append(index)
    missing = []
    # The most exact first, so that an open one does not take their rows.
    for wanted in sorted(expected, key=lambda change: len(list(_generated_in(change.new)))):
        group = groups[_group(wanted)]
        found = next((index for index in group if _fits(wanted, actual[index], {}) is not None), None)
        if found is None:
            missing.append(wanted)
        else:
            group.remove(found)
    return missing, [actual[index] for index in sorted(index for group in groups.values() for index in group)]


def links_hold(expected: list[Change], actual: list[Change]) -> bool:
    """Whether rows that share a generated id, such as an order and its lines, share one in reality too."""
    uses = Counter(value for change in expected for value in _generated_in(change.new) if value.identity)
    linked = [change for change in expected if any(uses[value] > 1 for value in _generated_in(change.new))]
    guesses = 0

    def place(done: int, links: Links, taken: frozenset[int]) -> bool:
        nonlocal guesses
        if done == len(linked):
            return True
        for index, change in enumerate(actual):
            guesses += 1
            if guesses > _MOST_GUESSES or len(linked) > _MOST_LINKED_ROWS:
                raise CannotCheck("too many new rows refer to each other to compare them; `ignore` their ids")
            extended = None if index in taken else _fits(linked[done], change, links)
            if extended is not None and place(done + 1, extended, taken | {index}):
                return True
        return False

    return place(0, {}, frozenset())


def differs(expected: Any, actual: Any, before: Any = None) -> bool:
    return not _agrees(expected, actual, before, {})


def _group(change: Change) -> str:
    return dump_json([change.table, change.op, change.old])


def _fits(wanted: Change, change: Change, links: Links) -> Links | None:
    if (wanted.table, wanted.op, wanted.old) != (change.table, change.op, change.old):
        return None
    extended = dict(links)
    return extended if _agrees(wanted.new, change.new, change.old, extended) else None


def _agrees(expected: Any, actual: Any, before: Any, links: Links) -> bool:
    if isinstance(expected, Generated):
        # Any value will do, but one must have been written.
        was_written = actual is not None and actual != before
        return was_written and (expected.identity is None or links.setdefault(expected, actual) == actual)
    if isinstance(expected, dict) and isinstance(actual, dict):
        earlier = before if isinstance(before, dict) else {}
        same_keys = expected.keys() == actual.keys()
        return same_keys and all(_agrees(item, actual[key], earlier.get(key), links) for key, item in expected.items())
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(
            _agrees(e, a, None, links) for e, a in zip(expected, actual, strict=True)
        )
    return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)


def _generated_in(value: Any) -> Iterator[Generated]:
    if isinstance(value, Generated):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _generated_in(item)
