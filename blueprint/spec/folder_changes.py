"""Changes a folder that a builder keeps."""

import secrets
import shutil
from pathlib import Path

from blueprint.common.text import encode_like
from blueprint.spec.folder import Files, check_files


def write_changes(folder: Path, before: Files, after: Files) -> None:
    """Only what differs is touched. Each file is first written beside its place, so a full disk changes nothing."""
    check_files(after)
    staged: dict[Path, Path] = {}
    try:
        for name, text in after.items():
            if before.get(name) != text:
                path = (folder / name).resolve()
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = path.with_name(f".{secrets.token_hex(8)}.new")
                staged[path].write_bytes(encode_like(path.read_bytes() if path.exists() else b"", text))
                if path.exists():
                    shutil.copymode(path, staged[path])
        for path, new in staged.items():
            new.replace(path)
    finally:
        for new in staged.values():
            new.unlink(missing_ok=True)
    for name in before.keys() - after.keys():
        (folder / name).unlink()
