"""Reads `app.yaml` as far as it can be read, with all that is wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.spec.misnamed import advice_on_app_file
from blueprint.spec.models import AppFile
from blueprint.spec.references import app_mistakes
from blueprint.spec.salvage import Salvage, salvage
from blueprint.spec.yaml.reader import read_past_problems

APP_FILE = "app.yaml"
_NAMED_PARTS = ("roles", "tools", "notifications", "signals")


@dataclass(frozen=True)
class AppReading:
    """What could be read of `app.yaml`, and what is wrong with it."""

    salvaged: Salvage[AppFile] | None
    """None if there is no telling which names the app declares."""
    problems: list[Problem]
    warnings: list[Problem] = field(default_factory=list)


def read_app(files: Mapping[str, str]) -> AppReading:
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
