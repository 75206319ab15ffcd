"""An app as a folder: reading and writing its files, and the blueprint that they hold."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath

from blueprint.spec import limits
from blueprint.spec.models import AppFile, Blueprint, Migration
from blueprint.spec.problems import InvalidFiles, Problem
from blueprint.spec.references import app_mistakes
from blueprint.spec.text import clean_text, decode_file, unix_newlines
from blueprint.spec.yaml_reader import read_yaml

Files = Mapping[str, str]
"""Text by its path inside the folder, with forward slashes."""

APP_FILE = "app.yaml"
MIGRATIONS = "migrations"
EXAMPLE_FOLDER = Path(__file__).parents[1] / "example"
_YAML_SUFFIXES = (".yaml", ".yml")


def read_folder(folder: Path, sections: tuple[str, ...] = ()) -> dict[str, str]:
    """The blueprint's files, and the YAML files in the named subfolders."""
    if not (folder / APP_FILE).is_file():
        cause = "There is no such file" if folder.is_dir() else f"{folder} is not a folder"
        advice = "`greenroom init DIR` writes an app to start from."
        raise InvalidFiles([Problem(str(folder / APP_FILE), None, f"{cause}. {advice}")])
    inside = [path for name in (MIGRATIONS, *sections) for path in sorted((folder / name).rglob("*"))]
    paths = {path.relative_to(folder).as_posix(): path for path in (folder / APP_FILE, *inside) if not path.is_dir()}

    def read(name: str) -> bytes:
        check_size(paths[name].stat().st_size)
        return paths[name].read_bytes()

    return read_files(str(folder), paths, read, sections)


def read_files(
    place: str, names: Iterable[str], read: Callable[[str], bytes], sections: tuple[str, ...]
) -> dict[str, str]:
    """Of all that a folder or a zip holds, the files that belong to the app."""
    wanted = [name for name in names if _belongs(name, sections)]
    if len(wanted) > limits.FOLDER_FILES:
        raise InvalidFiles([Problem(place, None, f"An app may have at most {limits.FOLDER_FILES:,} files.")])
    files, problems = {}, []
    for name in wanted:
        try:
            files[name] = decode_file(read(name))
        except (OSError, ValueError) as error:
            if name.lower().endswith((".sql", *_YAML_SUFFIXES)):
                problems.append(Problem(name, None, getattr(error, "strerror", None) or str(error)))
    if problems:
        raise InvalidFiles(problems)
    return files


def check_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise ValueError(f"A file may be at most {limits.FILE_BYTES:,} bytes.")


def write_folder(folder: Path, files: Files) -> None:
    check_files(files)
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def check_files(files: Files) -> None:
    """For files that came over the network, and not from a folder."""
    problems = []
    for name, text in files.items():
        if re.search(r"[\\:\x00-\x1f\ud800-\udfff]", name) or {"", ".", ".."}.intersection(name.split("/")):
            problems.append(Problem(clean_text(name), None, "This is not a path inside an app's folder."))
        elif clean_text(text) != text:
            problems.append(Problem(name, None, "This is not a text file. Save it as UTF-8."))
    if problems:
        raise InvalidFiles(problems)


def is_blueprint_file(name: str) -> bool:
    return name == APP_FILE or name.startswith(f"{MIGRATIONS}/")


def parse_blueprint(files: Files) -> Blueprint:
    if APP_FILE not in files:
        raise InvalidFiles([Problem(APP_FILE, None, "There is no such file.")])
    document = read_yaml(APP_FILE, files[APP_FILE])
    app = document.parse(AppFile)
    if problems := document.locate(app_mistakes(app)):
        raise InvalidFiles(problems)
    return Blueprint(app, migrations_in(files))


def migrations_in(files: Files) -> tuple[Migration, ...]:
    names = [name for name in files if name.startswith(f"{MIGRATIONS}/") and name.lower().endswith(".sql")]
    return tuple(Migration(name, unix_newlines(files[name])) for name in sorted(names, key=natural_order))


def natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", str(PurePosixPath(name).with_suffix("")).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _belongs(name: str, sections: tuple[str, ...]) -> bool:
    parts = name.split("/")
    if any(part.startswith(".") for part in parts):
        return False
    return is_blueprint_file(name) or (parts[0] in sections and name.lower().endswith(_YAML_SUFFIXES))
