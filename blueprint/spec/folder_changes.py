"""Writes changed files into an app's folder on disk."""

import secrets
import shutil
from pathlib import Path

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
                staged[path].write_bytes(_encoded_like(path.read_bytes() if path.exists() else b"", text))
                if path.exists():
                    shutil.copymode(path, staged[path])
        for path, new in staged.items():
            new.replace(path)
    finally:
        for new in staged.values():
            new.unlink(missing_ok=True)
    for name in before.keys() - after.keys():
        (folder / name).unlink()


def _encoded_like(original: bytes, text: str) -> bytes:
    """The text in the encoding that the original's byte order mark names, or else in UTF-8."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"):
        mark = "\ufeff".encode(encoding)
        if original.startswith(mark):
            return mark + text.removeprefix("\ufeff").encode(encoding)
    return text.encode()
