"""Runs an app's sets on its current folder and on a draft. The results never count as a set's status."""

from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from blueprint.runtime.errors import Cancelled
from blueprint.spec.folder import parse_blueprint
from blueprint.spec.models import Blueprint
from blueprint.spec.renames.names import Renaming, from_rows
from evals.results.records import RunResult, Trial
from evals.results.renames import renamed_result, renamed_spec
from evals.runner.progress import Progress
from evals.runner.run import run_set
from evals.spec.folder import sets_in
from evals.spec.models import EvalSet, SetSpec
from evals.spec.references import set_mistakes
from evals.targets.agent import AgentTarget
from evals.targets.environment import RunEnvironment

Side = Literal["current", "draft", "as_it_was"]
SIDES: dict[Side, str] = {
    "current": "on the current version",
    "draft": "on the draft",
    "as_it_was": "on the draft, with the set as it was",
}


class Folders(BaseModel):
    """The app's files without the draft and with it."""

    current: dict[str, str]
    draft: dict[str, str]
    renames: list[list[str]] = []


class SetRuns(BaseModel):
    """One set's run on each side."""

    name: str
    is_changed: bool
    """The draft changed or deleted it, in a way that could change a verdict."""
    runs: dict[Side, RunResult] = {}
    misfits: dict[Side, str] = {}
    """Why it could not run there."""


class BothVersions(BaseModel):
    sets: list[SetRuns]


def run_on_both(folders: Folders, environment: RunEnvironment, progress: Progress) -> BothVersions:
    """Raises Cancelled."""
    current, draft = parse_blueprint(folders.current), parse_blueprint(folders.draft)
    old, new = (_with_cases(sets_in(folder)) for folder in (folders.current, folders.draft))
    renaming = Renaming(current.app, draft.app, from_rows(folders.renames))
    sets: list[SetRuns] = []
    targets: list[tuple[SetRuns, Side, AgentTarget]] = []
    for slug, eval_set in (old | new).items():
        was = _with_its_users(old[slug], renaming) if slug in old else None
        now = new.get(slug)
        kept = replace(was, spec=renamed_spec(was.spec, renaming)) if was else None
        is_changed = kept is not None and (
            now is None or (kept.digest, kept.spec.repeat) != (now.digest, now.spec.repeat)
        )
        found = SetRuns(name=eval_set.name, is_changed=is_changed)
        sets.append(found)
        pairs: dict[Side, tuple[Blueprint, EvalSet | None]] = {
            "current": (current, was),
            "draft": (draft, now),
            "as_it_was": (draft, kept if is_changed else None),
        }
        for side, (blueprint, played) in pairs.items():
            mistake = next(set_mistakes(played.spec, blueprint.app), None) if played else None
            if played and mistake:
                found.misfits[side] = (
                    f"In the case “{played.spec.cases[int(mistake.path[1])].title}”: {mistake.message}"
                )
            elif played:
                targets.append((found, side, AgentTarget(blueprint, played)))
    _play(targets, environment, progress)
    for found, side, target in targets:
        if side == "current":
            found.runs[side] = renamed_result(found.runs[side], target.eval_set, renaming)
    return BothVersions(sets=sets)


def _play(targets: list[tuple[SetRuns, Side, AgentTarget]], environment: RunEnvironment, progress: Progress) -> None:
    in_all = sum(len(target.cases) * target.repeat for _, _, target in targets)
    done = 0
    doing = ""

    def count(_position: int, _trial: Trial) -> None:
        nonlocal done
        done += 1
        progress(done, in_all, doing)

    for found, side, target in targets:
        doing = f"“{found.name}” {SIDES[side]}"
        progress(done, in_all, doing)
        found.runs[side] = run_set(target, environment, on_result=count)
        if environment.cancelled.is_set():
            raise Cancelled


def _with_its_users(eval_set: EvalSet, renaming: Renaming) -> EvalSet:
    """The set, with a role's old user written into its cases if the draft gives the role another."""
    replaced = {}
    for name, role in renaming.before.roles.items():
        new = renaming.after.roles.get(renaming.name("roles", name))
        if new and new.user != role.user:
            replaced[name] = role.user
    if not replaced:
        return eval_set
    data = eval_set.spec.as_data()
    for case in data["cases"]:
        user = replaced.get(case["role"])
        if user and "user" not in case:
            case["user"] = user.as_data()
    return replace(eval_set, spec=SetSpec.parse(data))


def _with_cases(sets: dict[str, EvalSet]) -> dict[str, EvalSet]:
    return {slug: eval_set for slug, eval_set in sets.items() if eval_set.spec.cases}
