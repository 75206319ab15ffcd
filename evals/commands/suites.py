"""A folder as a suite: an app's, or a skill's."""

from pathlib import Path

from blueprint.common.console import warn
from blueprint.common.problems import UsageError
from blueprint.spec.folder import read_folder
from evals.improve.skill_suite import is_skill, load_skill
from evals.improve.suites import AppSuite, Suite
from evals.spec.folder import SECTION, parse_folder


def load_suite(folder: Path, slugs: list[str] | None, *, with_roles: bool = False) -> Suite:
    if is_skill(folder):
        if slugs or with_roles:
            raise UsageError(f"{folder} is a skill, which has no sets or roles to name.")
        skill = load_skill(folder)
        for warning in skill.warnings:
            warn(str(warning))
        return skill
    files = read_folder(folder, (SECTION,))
    app = parse_folder(files)
    for warning in app.warnings:
        warn(str(warning))
    return AppSuite(files, app.select(slugs), with_roles)
