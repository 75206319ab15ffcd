"""For an edit: is all that was not asked for as it was, and do the page and the command make the same of it?"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from blueprint.spec.base import digest_of
from blueprint.spec.folder import MIGRATIONS, read_folder, write_changes, write_folder
from chat_agent.build.chat.catching_up import catch_up
from chat_agent.build.proof import prove
from chat_agent.build.tables import Tables
from evals.authoring.build_actions.part import CATALOG
from evals.build_benchmark.built import Built
from evals.build_benchmark.prompts import Prompt
from evals.build_benchmark.records import Blank, RungVerdict
from evals.spec.folder import SECTION, AppFolder, parse_folder

_ABSENT = object()
_Path = tuple[str, ...]


def untouched(prompt: Prompt, built: Built) -> RungVerdict:
    """Raises NotBuilt."""
    before, after = _tree(parse_folder(built.start.files), built.start.tables), _tree(built.folder, built.tables)
    wrong = [
        f"{'.'.join(path)} was {verb}"
        for path, verb in _differences(before, after, ())
        if not any(_allows(allowed, path, verb) for allowed in prompt.may_change or ())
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


def same_on_the_page(built: Built) -> RungVerdict | Blank:
    """The command writes the draft that the model left, and the page rebuilds it from the calls. Raises NotBuilt."""
    built.require_valid()
    if prove(built.draft, CATALOG, built.throwaways).problems:
        return Blank(blank="The draft cannot land.")
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch), built.start.files)
        write_changes(Path(scratch), built.start.files, built.files)
        by_command = read_folder(Path(scratch), (SECTION,))
    by_page = catch_up(CATALOG, built.start, built.start.files, built.accepted_calls).draft.files
    differing = [name for name in {**by_command, **by_page} if by_command.get(name) != by_page.get(name)]
    return RungVerdict(holds=not differing, wrong=[f"{name} differs" for name in differing])
