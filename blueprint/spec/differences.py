"""What changed between two sets of files. Every change is found, however long the file."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from blueprint.common.text import unix_newlines
from blueprint.spec.folder import Files, natural_order

Line = tuple[str, str]
"""Its kind and its text."""

_LONGEST_SHOWN = 400
_CONTEXT = 2
_SHORT = 50
_MOST_PAIRS = 250_000
_MOST_HALVINGS = 16


@dataclass(frozen=True)
class ChangedFile:
    """One file's changed lines, with a little context around them."""

    name: str
    all_lines: list[Line]
    note: str
    """A change that the lines do not show."""

    @property
    def lines(self) -> list[Line]:
        return self.all_lines[:_LONGEST_SHOWN]

    @property
    def is_cut(self) -> bool:
        return len(self.all_lines) > _LONGEST_SHOWN

    @property
    def counts(self) -> dict[str, int]:
        kinds = Counter(kind for kind, _ in self.all_lines)
        return {kind: kinds[kind] for kind in ("added", "removed")}


def changed_files(before: Files, after: Files) -> list[ChangedFile]:
    names = sorted({*before, *after}, key=natural_order)
    return [_changed(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


def _changed(name: str, before: str | None, after: str | None) -> ChangedFile:
    old, new = (unix_newlines(text).removesuffix("\n").split("\n") if text else [] for text in (before, after))
    lines = list(_near_changes(list(_compare(old, new))))
    if before is None or after is None:
        return ChangedFile(name, lines, "new file" if before is None else "file removed")
    endings = [(set(re.findall(r"\r\n?|\n", text)), text.endswith(("\n", "\r"))) for text in (before, after)]
    return ChangedFile(name, lines, "line endings changed" if not lines or endings[0] != endings[1] else "")


def _compare(old: list[str], new: list[str], halvings: int = 0) -> Iterator[Line]:
    """difflib's time grows with the square of the length, so long files are first cut at lines that both have."""
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    head, tail = old[:start], old[len(old) - end :]
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    yield from _marked("kept", head)
    shared = _middle_shared_line(old, new) if len(old) > _SHORT and halvings < _MOST_HALVINGS else None
    if shared is not None:
        in_old, in_new = old.index(shared), new.index(shared)
        yield from _compare(old[:in_old], new[:in_new], halvings + 1)
        yield from _compare(old[in_old:], new[in_new:], halvings + 1)
    elif len(old) * len(new) <= _MOST_PAIRS:
        for verb, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
            yield from _marked("kept" if verb == "equal" else "removed", old[old_from:old_to])
            yield from _marked("added", [] if verb == "equal" else new[new_from:new_to])
    else:
        yield from _marked("removed", old) + _marked("added", new)
    yield from _marked("kept", tail)


def _shared_length(old: list[str], new: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _middle_shared_line(old: list[str], new: list[str]) -> str | None:
    in_old, in_new = Counter(old), Counter(new)
    unique = [line for line in old if in_old[line] == in_new[line] == 1]
    return unique[len(unique) // 2] if unique else None


def _marked(kind: str, lines: list[str]) -> list[Line]:
    sign = {"added": "+", "removed": "-", "kept": " "}[kind]
    return [(kind, sign + line) for line in lines]


def _near_changes(lines: list[Line]) -> Iterator[Line]:
    changed = [index for index, (kind, _) in enumerate(lines) if kind != "kept"]
    near = {index + step for index in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
    number = 1
    for index, line in enumerate(lines):
        if index in near:
            if index and index - 1 not in near:
                yield "gap", f"… line {number:,}"
            yield line
        number += line[0] != "removed"
