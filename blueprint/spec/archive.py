"""An app's folder as a zip. Nothing is unpacked to disk."""

import io
import re
import stat
import struct
import zipfile
import zlib
from contextlib import suppress
from typing import IO

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.common.text import clean_text, decode_file, shorten
from blueprint.spec import limits
from blueprint.spec.folder import APP_FILE, MIGRATIONS, Files, check_size, natural_order, read_files
from blueprint.spec.misnamed import advice_on_app_file

LARGEST_BYTES = limits.FOLDER_BYTES
"""Of the zip, and of the app's files once they are expanded."""
MOST_ENTRIES = 100_000

_PLACE = "The zip"
_CLUTTER = ("__MACOSX", "node_modules")
_ENTRY_MARK, _END_MARK = b"PK\x01\x02", b"PK\x05\x06"
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
# Python cannot bound what one step of bzip2 or LZMA expands to.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, ValueError, OverflowError)
_DAMAGED = "It is damaged or incomplete. Zip the folder again."


def write_archive(folder_name: str, files: Files) -> bytes:
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(files, key=natural_order):
            # Reading takes one byte order mark off, so text that starts with one is given a second.
            data = files[name].encode("utf-8-sig" if files[name].startswith("\ufeff") else "utf-8")
            archive.writestr(f"{folder_name}/{name}", data)
    return written.getvalue()


def read_archive(upload: IO[bytes], sections: tuple[str, ...] = ()) -> dict[str, str]:
    """What `read_folder` would give for the unpacked folder. Raises InvalidFiles."""
    archive = _open(upload.read(LARGEST_BYTES + 1))
    entries = _entries(archive)
    root = _root(list(entries), sections)
    inside = {path.removeprefix(root): found for path, found in sorted(entries.items()) if path.startswith(root)}
    room = LARGEST_BYTES

    def read(name: str) -> bytes:
        nonlocal room
        entry, *others = inside[name]
        if any(other.CRC != entry.CRC for other in others):
            raise ValueError("The zip holds two different files of this name.")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise ValueError("This is a link to a file. Zip the file itself.")
        check_size(entry.file_size)
        room -= entry.file_size
        if room < 0:
            raise _refusal(f"Its files come to more than {LARGEST_BYTES // 1_000_000} MB when they are expanded.")
        return _expand(archive, entry)

    return read_files(_PLACE, inside, read, sections)


def _open(data: bytes) -> zipfile.ZipFile:
    advice = "Zip only app.yaml and the folders beside it."
    if len(data) > LARGEST_BYTES:
        raise _refusal(f"It is larger than {LARGEST_BYTES // 1_000_000} MB. {advice}")
    if data.count(_ENTRY_MARK) > MOST_ENTRIES:
        raise _refusal(f"It holds more than {MOST_ENTRIES:,} files. {advice}")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_directory(archive.infolist(), data)
    except _DAMAGE:
        is_zip = data.startswith(b"PK")
        raise _refusal(_DAMAGED if is_zip else "This is not a zip file. Zip the folder that holds app.yaml.") from None
    return archive


def _check_directory(entries: list[zipfile.ZipInfo], data: bytes) -> None:
    """No checksum covers the list of names, so damage there would silently drop a migration."""
    (count,) = struct.unpack_from("<H", data, data.rindex(_END_MARK) + 10)
    if count not in (len(entries) & 0xFFFF, 0xFFFF):
        raise zipfile.BadZipFile
    for entry in entries:
        name = entry.orig_filename.encode("utf-8" if entry.flag_bits & _UTF8_NAME else "cp437")
        if struct.unpack_from(f"<26xH2x{len(name)}s", data, entry.header_offset) != (len(name), name):
            raise zipfile.BadZipFile


def _entries(archive: zipfile.ZipFile) -> dict[str, list[zipfile.ZipInfo]]:
    entries: dict[str, list[zipfile.ZipInfo]] = {}
    for entry in archive.infolist():
        path = _name_of(entry).replace("\\", "/")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts or (parts and re.match(r"/|[A-Za-z]:", path)):
            raise _refusal(f"The path `{shorten(clean_text(path), 200)}` leads outside the folder.")
        if parts and not path.endswith("/"):
            entries.setdefault("/".join(parts), []).append(entry)
    return entries


def _name_of(entry: zipfile.ZipInfo) -> str:
    """zipfile reads an unmarked name as cp437, but macOS and Linux write UTF-8 without marking it."""
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(ValueError):
            return decode_file(entry.filename.encode("cp437"), code_page="cp437")
    return entry.filename


def _root(paths: list[str], sections: tuple[str, ...]) -> str:
    """The folder that holds app.yaml: empty, or ending in a slash."""
    found = {
        path.removesuffix(APP_FILE)
        for path in paths
        if path.rpartition("/")[2] == APP_FILE
        and not any(part.startswith(".") or part in _CLUTTER for part in path.split("/"))
    }
    if not found:
        advice = advice_on_app_file(paths) or f"Zip the folder that holds {APP_FILE}."
        raise _refusal(f"There is no {APP_FILE} in it. {shorten(clean_text(advice), 300)}")
    root = min(found, key=len)
    own_folders = tuple(f"{root}{name}/" for name in (MIGRATIONS, *sections))
    apps = sorted(folder + APP_FILE for folder in found if not folder.startswith(own_folders))
    if len(apps) > 1:
        raise _refusal(f"It holds more than one app: {shorten(', '.join(apps), 300)}. Zip only one of them.")
    return root


def _expand(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & _ENCRYPTED:
        raise _refusal("It is encrypted. Zip the folder again with no password.")
    if entry.compress_type not in _METHODS:
        raise _refusal("It uses an unusual kind of compression. Zip the folder again with the standard kind (Deflate).")
    try:
        with archive.open(entry) as file:
            # A bounded read: a file that is larger than it claims stops here, and fails its checksum.
            return file.read(entry.file_size + 1)
    except _DAMAGE:
        raise _refusal(_DAMAGED) from None


def _refusal(message: str) -> InvalidFiles:
    return InvalidFiles([Problem(_PLACE, None, message)])
