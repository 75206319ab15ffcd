"""Loads a folder, an app's or a skill's, as the suite that `sharpen` and `models` work on."""

from pathlib import Path

from blueprint.common.console import warn
from blueprint.common.problems import UsageError
from blueprint.spec.folder import read_folder
from evals.improve.suites import AppSuite, SkillSuite, Suite
from evals.spec.folder import SECTION, parse_folder
from evals.spec.skills.folder import is_skill, load_skill


def load_suite(folder: Path, slugs: list[str] | None, *, with_roles: bool = False) -> Suite:
    if is_skill(folder):
        if slugs or with_roles:
            raise UsageError(f"{folder} is a skill, which has no sets or roles to name.")
        skill = load_skill(folder)
        for warning in skill.warnings:
            warn(str(warning))
        return SkillSuite(skill)
    files = read_folder(folder, (SECTION,))
    app = parse_folder(files)
    for warning in app.warnings:
        warn(str(warning))
    return AppSuite(files, app.select(slugs), with_roles)
