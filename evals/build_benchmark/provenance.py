"""Which commit of Greenroom is being measured."""

import subprocess
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def commit_and_cleanness(root: Path = _ROOT) -> tuple[str | None, bool | None]:
    """The commit, and whether nothing is uncommitted. Both are None unless Greenroom runs from its own checkout."""
    if not (root / ".git").exists():
        return None, None
    try:
        commit, changes = (
            subprocess.run(["git", "-C", root, *words], capture_output=True, text=True, check=True).stdout.strip()
            for words in (["rev-parse", "HEAD"], ["status", "--porcelain"])
        )
    except (OSError, subprocess.CalledProcessError):
        return None, None
    return commit, not changes
