"""Which item of a changed list was which, in time that grows only with the list's length."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

from blueprint.spec.scalars import TypedNumber


def pair_items(before: list[Any], after: list[Any], is_same: Callable[[Any, Any], bool]) -> dict[int, int]:
    """For each new position that continues an item, that item's old position."""
    pairs: dict[int, int] = {}
    old, new = deque(range(len(before))), deque(range(len(after)))
    while old and new and is_same(before[old[0]], after[new[0]]):
        pairs[new.popleft()] = old.popleft()
    while old and new and is_same(before[old[-1]], after[new[-1]]):
        pairs[new.pop()] = old.pop()
    if not (old and new):
        return pairs
    old_leaves = {index: frozenset(_leaves(before[index], ())) for index in old}
    new_leaves = {index: frozenset(_leaves(after[index], ())) for index in new}
    for find in (_identical, _alike, _in_turn):
        for new_index, old_index in list(find(old_leaves, new_leaves)):
            pairs[new_index] = old_index
            del old_leaves[old_index], new_leaves[new_index]
    return pairs


def longest_in_order(positions: list[int]) -> set[int]:
    """The most of these that can stay where they are while the others move."""
    ends: list[int] = []
    earlier: dict[int, int | None] = {}
    for position in positions:
        length = bisect_left(ends, position)
        earlier[position] = ends[length - 1] if length else None
        ends[length : length + 1] = [position]
    staying, last = set(), ends[-1] if ends else None
    while last is not None:
        staying.add(last)
        last = earlier[last]
    return staying


def spelling(scalar: Any) -> str:
    """Tells `true` from 1, and `1.10` from `1.1`. A form gives `.5` back as `0.5`, so those are one."""
    return scalar.as_json if isinstance(scalar, TypedNumber) else repr(scalar)


_Items = dict[int, frozenset[tuple[Any, ...]]]


def _leaves(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield (*path, spelling(value))


def _identical(old: _Items, new: _Items) -> Iterator[tuple[int, int]]:
    waiting = defaultdict[object, deque[int]](deque)
    for index, leaves in old.items():
        waiting[leaves].append(index)
    for index, leaves in new.items():
        if waiting[leaves]:
            yield index, waiting[leaves].popleft()


def _alike(old: _Items, new: _Items) -> Iterator[tuple[int, int]]:
    """By the values that only one old item and one new item hold."""
    old_counts, new_counts = (Counter(leaf for leaves in side.values() for leaf in leaves) for side in (old, new))
    owners = {leaf: index for index, leaves in old.items() for leaf in leaves if old_counts[leaf] == 1}
    shared = Counter(
        (index, owners[leaf])
        for index, leaves in new.items()
        for leaf in leaves
        if leaf in owners and new_counts[leaf] == 1
    )
    taken_new, taken_old = set(), set()
    for new_index, old_index in sorted(shared, key=lambda pair: (-shared[pair], pair)):
        if new_index not in taken_new and old_index not in taken_old:
            taken_new.add(new_index)
            taken_old.add(old_index)
            yield new_index, old_index


def _in_turn(old: _Items, new: _Items) -> Iterator[tuple[int, int]]:
    """What is left was edited past recognition, if the numbers agree or it has kept its position."""
    if len(old) == len(new):
        return zip(new, old, strict=True)
    return ((index, index) for index in new if index in old)
