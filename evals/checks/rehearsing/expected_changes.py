"""Matches expected row changes, whose generated values are left open, against what really changed."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.values import dump_json
from evals.checks.database import plain_name
from evals.checks.evidence import CannotCheck
from evals.checks.rehearsing.generated import Generated, GeneratedMoment, generated_in

_MOST_LINKED_ROWS = 300
_MOST_GUESSES = 200_000
Links = dict[Generated, Any]


def without_columns(changes: list[Change], ignored: Collection[str]) -> list[Change]:
    names = set(map(plain_name, ignored))
    kept = []
    for change in changes:
        old, new = (
            row and {column: value for column, value in row.items() if f"{change.table}.{column}" not in names}
            for row in (change.old, change.new)
        )
        # To Python, true is 1.
        if change.op != "update" or old != new or differs(new, old):
            kept.append(change.model_copy(update={"old": old, "new": new}))
    return kept


def unmatched(expected: list[Change], actual: list[Change]) -> tuple[list[Change], list[Change]]:
    """The expected changes that did not happen, and the actual ones that were not expected."""
    groups: dict[str, list[int]] = defaultdict(list)
    for index, change in enumerate(actual):
        groups[_group(change)].append(index)
    missing = []
    # The most exact first, so that an open one does not take their rows.
    for wanted in sorted(expected, key=lambda change: len(generated_in(change.new))):
        group = groups[_group(wanted)]
        found = next((index for index in group if _fits(wanted, actual[index], {}) is not None), None)
        if found is None:
            missing.append(wanted)
        else:
            group.remove(found)
    return missing, [actual[index] for index in sorted(index for group in groups.values() for index in group)]


def paired_like(expected: list[Change], actual: list[Change]) -> list[Change]:
    """`actual`, with updates split or joined as in `expected`. One that changes a key equals a delete and an insert."""
    if len(actual) > _MOST_LINKED_ROWS:
        return actual
    paired: list[Change] = []
    removed: dict[str, list[Change]] = defaultdict(list)
    added: list[Change] = []
    for change in actual:
        if _keeps_its_key(change) or change.op not in ("insert", "update", "delete"):
            paired.append(change)
            continue
        if change.old is not None:
            deletion = change.model_copy(update={"op": "delete", "new": None})
            removed[dump_json([change.table, change.old])].append(deletion)
        if change.new is not None:
            added.append(change.model_copy(update={"op": "insert", "old": None}))
    for wanted in expected:
        gone = removed[dump_json([wanted.table, wanted.old])]
        if wanted.op == "update" and gone:
            fitting = (c for c in added if c.table == wanted.table and not differs(wanted.new, c.new, wanted.old))
            found = next(fitting, None)
            if found:
                added[:] = [change for change in added if change is not found]
                paired.append(gone.pop().model_copy(update={"op": "update", "new": found.new}))
    return [*paired, *(change for group in removed.values() for change in group), *added]


def _keeps_its_key(change: Change) -> bool:
    if not change.key or change.old is None or change.new is None:
        return False
    return all(change.old.get(column) == change.new.get(column) for column in change.key)


def links_hold(expected: list[Change], actual: list[Change]) -> bool:
    """Whether rows that share a generated id, such as an order and its lines, share one in reality too."""
    uses = Counter(value for change in expected for value in generated_in(change.new) if value.identity)
    linked = [change for change in expected if any(uses[value] > 1 for value in generated_in(change.new))]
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
    return dump_json([change.table, change.op, change.old, change.detail])


def _fits(wanted: Change, change: Change, links: Links) -> Links | None:
    if (wanted.table, wanted.op, wanted.old) != (change.table, change.op, change.old):
        return None
    extended = dict(links)
    return extended if _agrees(wanted.new, change.new, change.old, extended) else None


def _agrees(expected: Any, actual: Any, before: Any, links: Links) -> bool:
    if isinstance(expected, Generated):
        # Rounded to the second, a new reading of the clock can equal the old one.
        was_written = expected.allows(actual) and (actual != before or isinstance(expected, GeneratedMoment))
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
