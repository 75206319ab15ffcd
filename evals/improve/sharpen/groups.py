"""Finds which of many changes can be made together, in few tries when most of them can."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def accept_in_groups(items: Sequence[Item], accept: Callable[[Sequence[Item]], bool]) -> None:
    """`accept` tries a group on top of all that it has accepted so far, and keeps it if it can.

    A group that is turned down is halved. Items that were turned down alone are tried again once others have been
    accepted, because a line may be needed only to correct another.
    """
    left = _halving(items, accept) if items else []
    while left:
        again = [item for item in left if not accept([item])]
        if again == left:
            return
        left = again


def _halving(items: Sequence[Item], accept: Callable[[Sequence[Item]], bool]) -> list[Item]:
    if accept(items):
        return []
    if len(items) == 1:
        return list(items)
    middle = len(items) // 2
    return _halving(items[:middle], accept) + _halving(items[middle:], accept)
