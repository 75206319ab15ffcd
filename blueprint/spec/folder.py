"""An app as a folder: reading and writing its files, and the blueprint that they hold."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.common.text import clean_text, decode_file
from blueprint.spec import limits
from blueprint.spec.migration_formats.names import MIGRATIONS as MIGRATIONS
from blueprint.spec.migration_formats.names import is_script, is_sql, may_be_dump, packed_dump_advice
from blueprint.spec.migration_formats.names import natural_order as natural_order
from blueprint.spec.migration_formats.reading import read_migrations
from blueprint.spec.misnamed import advice_on_app_file, is_near_miss, misnamed_sets
from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.references import app_mistakes
from blueprint.spec.salvage import Salvage, salvage
from blueprint.spec.yaml.reader import read_past_problems

Files = Mapping[str, str]
"""Text by its path inside the folder, with forward slashes."""

APP_FILE = "app.yaml"
EXAMPLE_FOLDER = Path(__file__).parents[1] / "example"
_YAML_SUFFIXES = (".yaml", ".yml")
_TOO_LARGE = f"A file may be at most {limits.FILE_BYTES:,} bytes."
_NAMED_PARTS = ("roles", "tools", "notifications", "signals")


def read_folder(folder: Path, sections: tuple[str, ...] = ()) -> dict[str, str]:
    """The blueprint's files, and the YAML files in the named subfolders."""
    top = sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
    if not os.path.lexists(folder / APP_FILE):
        cause = "There is no such file" if folder.is_dir() else f"{folder} is not a folder"
        advice = advice_on_app_file(top) or "`greenroom init DIR` writes an app to start from."
        raise InvalidFiles([Problem(str(folder / APP_FILE), None, f"{cause}. {advice}")])
    near_misses = [name for name in top if any(is_near_miss(name, section) for section in sections)]
    near_misses = [name for name in near_misses if name.lower() in top or not (folder / name.lower()).exists()]
    inside = [path for name in (MIGRATIONS, *sections, *near_misses) for path in sorted((folder / name).rglob("*"))]
    paths = {path.relative_to(folder).as_posix(): path for path in (folder / APP_FILE, *inside) if not path.is_dir()}
    links = [path for path in inside if path.is_symlink() and path.is_dir() and not path.name.startswith(".")]
    if links:
        message = "This is a link to a folder, which is not followed. Put the files themselves here."
        raise InvalidFiles(Problem(path.relative_to(folder).as_posix(), None, message) for path in links)

    def read(name: str) -> bytes:
        status = (folder / name).stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("This is a pipe or a device, not a file. Remove it.")
        check_size(status.st_size)
        return paths[name].read_bytes()

    return read_files(str(folder), paths, read, sections)


def read_files(
    place: str, names: Iterable[str], read: Callable[[str], bytes], sections: tuple[str, ...]
) -> dict[str, str]:
    """Of all that a folder or a zip holds, the files that belong to the app."""
    visible = [name for name in names if not any(part.startswith(".") for part in name.split("/"))]
    wanted = [name for name in visible if _belongs(name, sections)]
    _check_totals(place, len(wanted), 0)
    files = {}
    size = 0
    problems = list(misnamed_sets((name for name in visible if not _belongs(name, sections)), read, sections))
    for name in wanted:
        try:
            data = read(name)
            size += len(data)
            _check_totals(place, len(wanted), size)
            advice = packed_dump_advice(name, data) if name.startswith(f"{MIGRATIONS}/") else None
            if advice:
                problems.append(Problem(name, None, advice))
            else:
                files[name] = decode_file(data)
        except (OSError, ValueError) as error:
            if is_sql(name) or is_script(name) or may_be_dump(name):
                problems.append(Problem(name, None, getattr(error, "strerror", None) or str(error)))
    if problems:
        raise InvalidFiles(problems)
    return files


def _check_totals(place: str, count: int, size: int) -> None:
    if count > limits.FOLDER_FILES:
        raise InvalidFiles([Problem(place, None, f"An app may have at most {limits.FOLDER_FILES:,} files.")])
    if size > limits.FOLDER_BYTES:
        raise InvalidFiles([Problem(place, None, f"An app's files may come to at most {limits.FOLDER_BYTES:,} bytes.")])


def check_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise ValueError(_TOO_LARGE)


def write_folder(folder: Path, files: Files) -> None:
    check_files(files)
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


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


def check_files(files: Files) -> None:
    """Applies a folder's limits to files that came over the network. Raises InvalidFiles."""
    _check_totals("The app", len(files), sum(map(len, files.values())))
    problems = []
    for name, text in files.items():
        if re.search(r"[\\:\x00-\x1f\ud800-\udfff]", name) or {"", ".", ".."}.intersection(name.split("/")):
            problems.append(Problem(clean_text(name), None, "This is not a path inside an app's folder."))
        elif clean_text(text) != text:
            problems.append(Problem(name, None, "This is not a text file. Save it as UTF-8."))
        elif len(text) > limits.FILE_BYTES:
            problems.append(Problem(name, None, _TOO_LARGE))
    if problems:
        raise InvalidFiles(problems)


def is_blueprint_file(name: str) -> bool:
    return name == APP_FILE or name.startswith(f"{MIGRATIONS}/")


@dataclass(frozen=True)
class AppReading:
    """What could be read of `app.yaml`, and what is wrong with it."""

    salvaged: Salvage[AppFile] | None
    """None if there is no telling which names the app declares."""
    problems: list[Problem]
    warnings: list[Problem] = field(default_factory=list)


def read_app(files: Files) -> AppReading:
    if APP_FILE not in files:
        message = f"There is no such file. {advice_on_app_file(files) or ''}".strip()
        return AppReading(None, [Problem(APP_FILE, None, message)])
    try:
        document = read_past_problems(APP_FILE, files[APP_FILE])
    except InvalidFiles as invalid:
        return AppReading(None, invalid.problems)
    found = salvage(AppFile, document.data)
    if not found.spec.roles or any((part,) in found.lost for part in _NAMED_PARTS):
        return AppReading(None, document.report(found.mistakes))
    unsure_of_parameters = {
        ("tools", name, "sql")
        for name in found.spec.tools
        if ("tools", name, "parameters") in found.lost or (found.strays and ("tools", name) in found.lost)
    }
    later = [mistake for mistake in app_mistakes(found.spec) if mistake.path not in unsure_of_parameters]
    return AppReading(found, document.report(found.mistakes + found.without_echoes(later)), document.warnings)


def parse_blueprint(files: Files) -> Blueprint:
    return blueprint_of(read_app(files), files)


def blueprint_of(reading: AppReading, files: Files) -> Blueprint:
    try:
        migrations, notes = read_migrations(files)
    except InvalidFiles as invalid:
        raise InvalidFiles([*reading.problems, *invalid.problems]) from None
    if reading.problems or reading.salvaged is None:
        raise InvalidFiles(reading.problems)
    return Blueprint(reading.salvaged.spec, migrations, notes)


def _belongs(name: str, sections: tuple[str, ...]) -> bool:
    return is_blueprint_file(name) or (name.partition("/")[0] in sections and name.lower().endswith(_YAML_SUFFIXES))
