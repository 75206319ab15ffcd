"""A set's runs on both versions, as one row for each case.

A case that passes only after the draft changed its set is `unproven`, and not `fixed`.
"""

from dataclasses import dataclass

from evals.authoring.draft_comparison.both_versions import SIDES, SetRuns, Side
from evals.results.compare import MOST_PRESSING_FIRST, CaseChange, compare
from evals.results.outcomes import telling_trial
from evals.results.records import Trial

STILL_FAILING = "still failing"
UNPROVEN = "unproven"
ORDER = ("regressed", STILL_FAILING, UNPROVEN, *MOST_PRESSING_FIRST[1:])
_TONES = {STILL_FAILING: "failed", UNPROVEN: "error"}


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
