"""`app.yaml` as plain data for editors to change, and the way back to its text."""

from contextlib import suppress
from typing import Any

from yaml import YAMLError

from blueprint.common.problems import InvalidData, InvalidFiles
from blueprint.spec.base import digest_of
from blueprint.spec.folder import APP_FILE
from blueprint.spec.models import AppFile
from blueprint.spec.references import app_mistakes
from blueprint.spec.yaml.patcher import Renames, patch_yaml, rewrite_yaml
from blueprint.spec.yaml.reader import read_yaml

Data = dict[str, Any]


def checked(data: Data) -> AppFile:
    """Raises InvalidData."""
    app = AppFile.parse(data)
    if mistakes := list(app_mistakes(app)):
        raise InvalidData(mistakes)
    return app


def edited_text(text: str, before: AppFile, after: AppFile, renames: Renames) -> str:
    with suppress(InvalidFiles, YAMLError):
        old = _as_written(before)
        patched = patch_yaml(text, old, _keeping_the_agent(old, _as_written(after)), _by_new_paths(renames))
        if digest_of(read_yaml(APP_FILE, patched).parse(AppFile).as_data()) == digest_of(after.as_data()):
            return patched
    return rewrite_yaml(text, {"version": 1} | _as_written(after))


def _by_new_paths(renames: Renames) -> Renames:
    """The patcher comes to a renamed tool's parameters by the tool's new name."""
    return {
        path if len(path) == 2 else (path[0], renames.get(path[:2], path[1]), *path[2:]): new
        for path, new in renames.items()
    }


def _keeping_the_agent(old: Data, new: Data) -> Data:
    """Or emptied instructions would take the whole section with them, with its comments and written defaults."""
    if "agent" in new or "instructions" not in old.get("agent", {}):
        return new
    order = list(AppFile.model_fields)
    return dict(sorted((new | {"agent": {"instructions": ""}}).items(), key=lambda item: order.index(item[0])))


def _as_written(app: AppFile) -> Data:
    data = app.as_data()
    for tool in data.get("tools", {}).values():
        for name, schema in tool.get("parameters", {}).items():
            if list(schema) == ["type"] and isinstance(schema["type"], str):
                tool["parameters"][name] = schema["type"]
    return data
