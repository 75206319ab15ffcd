"""Works out which item of a changed list was which, in time that grows only with the list's length."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from blueprint.spec.scalars import TypedNumber

Leaves = frozenset[tuple[Any, ...]]
"""Each scalar within a value, with the keys that lead to it."""


def pair_items(before: list[Any], after: list[Any]) -> dict[int, int]:
    """For each new position that continues an item, that item's old position."""
    # A caller that keeps an untouched item as the same object saves comparing it.
    places = {id(item): index for index, item in enumerate(before) if isinstance(item, dict)}
    pairs = {index: places.pop(id(item)) for index, item in enumerate(after) if id(item) in places}
    taken = set(pairs.values())
    old = {index: frozenset(leaves(item)) for index, item in enumerate(before) if index not in taken}
    new = {index: frozenset(leaves(item)) for index, item in enumerate(after) if old and index not in pairs}
    for find in (_at_the_ends, _identical, _alike, _in_turn):
        for new_index, old_index in find(old, new):
            if new_index in new and old_index in old:
                pairs[new_index] = old_index
                del old[old_index], new[new_index]
    return pairs


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """They tell `true` from 1, and `1.10` from `1.1`. A form gives `.5` back as `0.5`, so those are one."""
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield (*path, value.as_json if isinstance(value, TypedNumber) else repr(value))


def _at_the_ends(old: dict[int, Leaves], new: dict[int, Leaves]) -> list[tuple[int, int]]:
    ends = zip(new, old, strict=False), zip(reversed(new), reversed(old), strict=False)
    return [pair for end in ends for pair in takewhile(lambda pair: new[pair[0]] == old[pair[1]], end)]


def _identical(old: dict[int, Leaves], new: dict[int, Leaves]) -> list[tuple[int, int]]:
    waiting = defaultdict[Leaves, list[int]](list)
    for index in reversed(old):
        waiting[old[index]].append(index)
    return [(index, waiting[item].pop()) for index, item in new.items() if waiting[item]]


def _alike(old: dict[int, Leaves], new: dict[int, Leaves]) -> list[tuple[int, int]]:
    """By the values that only one old item and one new item hold, the likeliest pair first."""
    in_old = Counter(leaf for item in old.values() for leaf in item)
    in_new = Counter(leaf for item in new.values() for leaf in item)
    owners = {leaf: index for index, item in old.items() for leaf in item if in_old[leaf] == in_new[leaf] == 1}
    shared = Counter((index, owners[leaf]) for index, item in new.items() for leaf in item if leaf in owners)
    return sorted(shared, key=lambda pair: (-shared[pair], pair))


def _in_turn(old: dict[int, Leaves], new: dict[int, Leaves]) -> list[tuple[int, int]]:
    """What is left was edited past recognition, if the numbers agree or it has kept its position."""
    return list(zip(new, old if len(old) == len(new) else new, strict=True))
