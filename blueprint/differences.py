"""What changed between two sets of files."""

import difflib
from dataclasses import dataclass

from blueprint.spec.folder import Files, natural_order

_LONGEST_COMPARED = 5_000
_LONGEST_SHOWN = 400
_KINDS = {"+": "added", "-": "removed", "@": "gap", " ": "kept"}


@dataclass(frozen=True)
class ChangedFile:
    name: str
    lines: list[tuple[str, str]]
    """Each line's kind and text."""
    is_cut: bool


def changed_files(before: Files, after: Files) -> list[ChangedFile]:
    changed = []
    for name in sorted({*before, *after}, key=natural_order):
        old, new = (files.get(name, "").splitlines() for files in (before, after))
        if old != new:
            diff = list(difflib.unified_diff(old[:_LONGEST_COMPARED], new[:_LONGEST_COMPARED], n=2, lineterm=""))[3:]
            lines = [(_KINDS[line[0]], "…" if line[0] == "@" else line) for line in diff[:_LONGEST_SHOWN]]
            changed.append(
                ChangedFile(name, lines, len(diff) > len(lines) or max(len(old), len(new)) > _LONGEST_COMPARED)
            )
    return changed
