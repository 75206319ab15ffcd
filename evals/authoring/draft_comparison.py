"""Runs an app's sets with and without Build's draft, and compares the results, which never count as a set's status."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from blueprint.runtime.errors import Cancelled
from blueprint.spec.folder import parse_blueprint
from blueprint.spec.models import Blueprint
from blueprint.spec.renames.names import Renaming, from_rows
from evals.results.compare import MOST_PRESSING_FIRST, CaseChange, compare
from evals.results.outcomes import telling_trial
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
STILL_FAILING = "still failing"
UNPROVEN = "unproven"
"""Of a case that passes only after the draft changed its set."""
ORDER = ("regressed", STILL_FAILING, UNPROVEN, *MOST_PRESSING_FIRST[1:])
_TONES = {STILL_FAILING: "failed", UNPROVEN: "error"}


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
    old = {slug: each for slug, each in sets_in(folders.current).items() if each.spec.cases}
    new = {slug: each for slug, each in sets_in(folders.draft).items() if each.spec.cases}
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
            if played is None:
                continue
            mistake = next(set_mistakes(played.spec, blueprint.app), None)
            if mistake:
                case = played.spec.cases[int(mistake.path[1])]
                found.misfits[side] = f"In the case “{case.title}”: {mistake.message}"
            else:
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


@dataclass(frozen=True)
class ComparisonRow:
    number: int
    case: CaseChange
    as_it_was: CaseChange | None
    """The same case of the set as it was, on both versions."""
    kind: str
    is_unconfirmed: bool

    @property
    def tone(self) -> str:
        return _TONES.get(self.kind, self.kind)

    @property
    def is_quiet(self) -> bool:
        """Whether it passed before and still does, so that the page can fold it away."""
        return self.kind == "same" and not self.is_unconfirmed and _status(self.case) == "passed"


def rows_of(found: SetRuns) -> list[ComparisonRow]:
    current, draft, as_it_was = ([found.runs[side]] if side in found.runs else [] for side in SIDES)
    unedited = {case.name: case for case in compare(current, as_it_was).cases if case.after}
    cases = {case.name: case for case in compare(current, draft).cases}
    for name in [name for name in unedited if name not in cases]:
        cases[name] = unedited[name].model_copy(update={"change": "removed", "after": None})
    unconfirmed = {case.name for run in draft for case in run.cases if any(trial.unconfirmed for trial in case.trials)}
    return [
        ComparisonRow(number, case, unedited.get(name), _kind(found, case, unedited.get(name)), name in unconfirmed)
        for number, (name, case) in enumerate(cases.items(), 1)
    ]


def trials_of(found: SetRuns, name: str) -> dict[Side, Trial]:
    cases = ((side, case) for side, run in found.runs.items() for case in run.cases if case.name == name)
    return {side: trial for side, case in cases if (trial := telling_trial(case))}


def notes_on(found: SetRuns) -> list[str]:
    notes = [f"It could not run {SIDES[side]}, which it does not fit. {why}" for side, why in found.misfits.items()]
    return notes + [f"It broke off {SIDES[side]}. {run.error}" for side, run in found.runs.items() if run.error]


def _kind(found: SetRuns, case: CaseChange, as_it_was: CaseChange | None) -> str:
    if as_it_was and as_it_was.change == "regressed":
        return "regressed"
    if _status(as_it_was) == "failed" and _status(case) != "failed":
        return STILL_FAILING
    if found.misfits.keys() & {"current", "draft"}:
        return "unjudged"
    looks_fixed = _status(case) == "passed" and case.before is not None and case.before.status == "failed"
    if looks_fixed and found.is_changed and _status(as_it_was) != "passed":
        return UNPROVEN
    return STILL_FAILING if case.change == "same" and _status(case) == "failed" else case.change


def _status(case: CaseChange | None) -> str | None:
    return case.after.status if case and case.after else None
