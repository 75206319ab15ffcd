"""The eval sets in an app's folder."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from blueprint.spec.folder import Files, natural_order, parse_blueprint, read_folder
from blueprint.spec.models import Blueprint
from blueprint.spec.problems import InvalidFiles, Problem, UsageError
from blueprint.spec.text import suggest
from blueprint.spec.yaml_reader import Document, read_yaml
from evals.spec.models import EvalSet, SetSpec
from evals.spec.references import set_mistakes, set_warnings

SECTION = "evals"


@dataclass(frozen=True)
class AppFolder:
    blueprint: Blueprint
    sets: dict[str, EvalSet]
    warnings: list[Problem]

    def select(self, slugs: list[str] | None) -> list[EvalSet]:
        return [self.sets[slug] for slug in selected_slugs(slugs, list(self.sets))]


def selected_slugs(asked: list[str] | None, known: list[str]) -> list[str]:
    """The named sets, or all of them. A set can also be named by its file."""
    if not known:
        raise UsageError(f"The app has no eval sets. Add one as {file_of('SLUG')}.")
    wanted = [slug if slug in known else re.sub(r"^.*/|\.ya?ml$", "", slug) for slug in asked or known]
    for slug in wanted:
        if slug not in known:
            raise UsageError(f"There is no eval set `{slug}`. {suggest(slug, known)}")
    return list(dict.fromkeys(wanted))


def file_of(slug: str) -> str:
    return f"{SECTION}/{slug}.yaml"


def load_folder(folder: Path) -> AppFolder:
    return parse_folder(read_folder(folder, (SECTION,)))


def parse_folder(files: Files) -> AppFolder:
    """Raises InvalidFiles with the problems of every file at once."""
    problems: list[Problem] = []
    warnings: list[Problem] = []
    sets: dict[str, EvalSet] = {}
    blueprint = None
    try:
        blueprint = parse_blueprint(files)
    except InvalidFiles as invalid:
        problems += invalid.problems
    for file in sorted((name for name in files if name.startswith(f"{SECTION}/")), key=natural_order):
        try:
            slug = _slug(file, sets)
            document = read_yaml(file, files[file])
            spec = document.parse(SetSpec)
        except InvalidFiles as invalid:
            problems += invalid.problems
            continue
        sets[slug] = EvalSet(slug, spec, file, seed_lines_of(document))
        if blueprint:
            problems += document.locate(set_mistakes(spec, blueprint.app))
            warnings += document.locate(set_warnings(spec, blueprint))
    if problems or blueprint is None:
        raise InvalidFiles(problems)
    return AppFolder(blueprint, sets, warnings)


def seed_lines_of(document: Document) -> dict[str, int]:
    return {part: line for part in ("sql", "python") if (line := document.text_lines.get(("seed", part)))}


def _slug(file: str, taken: dict[str, EvalSet]) -> str:
    slug = PurePosixPath(file).stem
    if slug in taken:
        raise InvalidFiles([Problem(file, None, f"{taken[slug].file} is also the set `{slug}`. Rename one.")])
    if len(slug) > 100:
        raise InvalidFiles([Problem(file, None, "A set's file name may be at most 100 characters.")])
    return slug
