"""Row changes as checks see them under a pinned clock."""

from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.clock.pinned_clock import AddedFraction
from blueprint.runtime.values import dump_json

_ONE_MILLISECOND = 1000


def without_fraction(changes: list[Change], fraction: AddedFraction) -> list[Change]:
    return changes if fraction.pinned is None else [_without_fraction(change, fraction) for change in changes]


def _without_fraction(change: Change, fraction: AddedFraction) -> Change:
    old, new = fraction.removed(change.old), fraction.removed(change.new)
    if change.old and change.new and dump_json(old) == dump_json(new):
        # Only a time stamp was renewed. The row was still written, so it must not come to look unchanged.
        renewed = {name: value for name, value in change.new.items() if value != change.old.get(name)}
        new |= fraction.removed(renewed, leaving=_ONE_MILLISECOND)
    return change.model_copy(update={"old": old, "new": new})
