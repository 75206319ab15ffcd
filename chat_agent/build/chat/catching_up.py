"""Moves a draft's calls onto a newer folder, leaving out any that would undo what somebody did in between."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from blueprint.common.problems import KeyPath
from blueprint.runtime.errors import Rejection
from blueprint.spec.folder import MIGRATIONS, Files
from blueprint.spec.yaml.reader import read_yaml
from chat_agent.build.catalog import ActionCatalog, Call, call_in_words
from chat_agent.build.draft import Draft, Start

Pieces = dict[KeyPath, Counter[str]]
"""By file and key, the lines of each text and the items of each list."""


@dataclass(frozen=True)
class CaughtUp:
    draft: Draft
    calls: list[Call]
    dropped: list[str]


def catch_up(catalog: ActionCatalog, start: Start, earlier: Files, calls: Sequence[Call]) -> CaughtUp:
    """`earlier` is the folder that the calls were made on."""
    names = {name for name in (*earlier, *start.files) if not name.startswith(f"{MIGRATIONS}/")}
    touched = sorted(name for name in names if earlier.get(name) != start.files.get(name)) if calls else []
    theirs = _pieces(earlier, touched), _pieces(start.files, touched)
    draft, kept, dropped = Draft.of(start), [], []
    for call in calls:
        try:
            after, _ = catalog.apply(draft, *call)
        except Rejection as rejection:
            dropped.append(f"`{call_in_words(*call)}` is now refused ({rejection.reason}): {rejection.message}")
            continue
        if touched and (path := _undone(*theirs, _pieces(draft.files, touched), _pieces(after.files, touched))):
            place = " › ".join(map(str, path))
            dropped.append(f"`{call_in_words(*call)}` would have overwritten a newer change to `{place}`.")
        elif after != draft:
            draft = after
            kept.append(call)
    return CaughtUp(draft, kept, dropped)


def _undone(old: Pieces, new: Pieces, before: Pieces, after: Pieces) -> KeyPath | None:
    """Where going from `before` to `after` takes away what `new` added to `old`, or brings back what it removed."""
    for path in old | new:
        was, now, found, left = (pieces.get(path, Counter()) for pieces in (old, new, before, after))
        if (now - was) & (found - left) or (was - now) & (left - found) or (was and not now and left - found):
            return path
    return None


def _pieces(folder: Files, names: list[str]) -> Pieces:
    documents = {name: read_yaml(name, folder[name]).data for name in names if name in folder}
    return dict(_flattened((), documents))


def _flattened(path: KeyPath, value: Any) -> Iterator[tuple[KeyPath, Counter[str]]]:
    if isinstance(value, dict):
        yield path, Counter(["{}"])
        for key, item in value.items():
            yield from _flattened((*path, key), item)
    elif isinstance(value, str):
        yield path, Counter(value.splitlines())
    else:
        yield path, Counter(json.dumps(item, default=str) for item in (value if isinstance(value, list) else [value]))
