"""For an edit: is everything that was not asked for as it was?"""

from collections.abc import Iterator
from typing import Any

from blueprint.spec.base import digest_of
from blueprint.spec.folder import MIGRATIONS
from chat_agent.build.tables import Tables
from evals.build_benchmark.built import Built
from evals.build_benchmark.records import RungVerdict
from evals.spec.folder import AppFolder, parse_folder

_ABSENT = object()
_Path = tuple[str, ...]


def untouched(may_change: tuple[str, ...], built: Built) -> RungVerdict:
    """Raises NotBuilt."""
    before, after = _tree(parse_folder(built.start.files), built.start.tables), _tree(built.folder, built.tables)
    wrong = [
        f"{'.'.join(path)} was {verb}"
        for path, verb in _differences(before, after, ())
        if not any(_allows(allowed, path, verb) for allowed in may_change)
    ]
    old_migrations = (name for name in built.start.files if name.startswith(f"{MIGRATIONS}/"))
    wrong += [f"{name} was changed" for name in old_migrations if built.files.get(name) != built.start.files[name]]
    return RungVerdict(holds=not wrong, wrong=wrong)


def _tree(folder: AppFolder, tables: Tables) -> dict[str, Any]:
    """The app as nested data. Defaults are filled in, so that a first hook is a new hook and not a new section."""
    shapes = {
        name: {"(keys)": str(table.rules), **{key: str(column) for key, column in table.columns.items()}}
        for name, table in tables.items()
    }
    sets = {
        slug: each.spec.model_dump(mode="json") | {"cases": {case.title: case.as_data() for case in each.spec.cases}}
        for slug, each in folder.sets.items()
    }
    return folder.blueprint.app.model_dump(mode="json") | {"tables": shapes, "evals": sets}


def _differences(before: Any, after: Any, path: _Path) -> Iterator[tuple[_Path, str]]:
    if before is _ABSENT or after is _ABSENT:
        yield path, "added" if before is _ABSENT else "removed"
    elif isinstance(before, dict) and isinstance(after, dict):
        is_reordered = [key for key in before if key in after] != [key for key in after if key in before]
        if path[-1:] == ("cases",) and is_reordered:
            yield path, "put in another order"
        for key in before | after:
            yield from _differences(before.get(key, _ABSENT), after.get(key, _ABSENT), (*path, key))
    elif digest_of(before) != digest_of(after):
        yield path, "changed"


def _allows(allowed: str, path: _Path, verb: str) -> bool:
    if allowed.endswith(".+"):
        return verb == "added" and ".".join(path[:-1]) == allowed.removesuffix(".+")
    return any(".".join(path[:length]) == allowed for length in range(1, len(path) + 1))
