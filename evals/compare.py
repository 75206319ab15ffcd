"""Before and after: what changed for each case."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, get_args

from pydantic import BaseModel

from evals.outcomes import rate_of, telling_trial
from evals.results import CaseResult, CaseStatus, Rate, RunResult
from evals.stats import chance_of_such_a_fall

ChangeKind = Literal["regressed", "unjudged", "flaky", "fixed", "edited", "new", "removed", "same"]
MOST_PRESSING_FIRST: tuple[ChangeKind, ...] = get_args(ChangeKind)
_SIGNIFICANT = Fraction(1, 20)


class Side(BaseModel):
    status: CaseStatus | None
    rate: Rate
    reason: str | None


class CaseChange(BaseModel):
    set: str
    name: str
    change: ChangeKind
    before: Side | None
    after: Side | None
    p_value: float | None = None
    """The chance of a fall this large if nothing had changed."""


class Comparison(BaseModel):
    version: Literal[1] = 1
    cases: list[CaseChange]
    notes: list[str]

    @property
    def most_pressing_first(self) -> list[CaseChange]:
        return sorted(self.cases, key=lambda case: MOST_PRESSING_FIRST.index(case.change))


def compare(before: Sequence[RunResult], after: Sequence[RunResult]) -> Comparison:
    old, new = ({(run.set, case.name): case for run in runs for case in run.cases} for runs in (before, after))
    cases = [_compare_case(*key, old.get(key), new.get(key)) for key in new | old]
    notes = [note for was in before for now in after if was.set == now.set for note in _notes(was, now)]
    return Comparison(cases=cases, notes=list(dict.fromkeys(notes)))


def _compare_case(slug: str, name: str, old: CaseResult | None, new: CaseResult | None) -> CaseChange:
    before, after = _side(old), _side(new)
    result = CaseChange(set=slug, name=name, change="same", before=before, after=after)
    if not (old and before):
        result.change = "new"
    elif not (new and after):
        result.change = "removed"
    elif old.digest != new.digest:
        result.change = "edited"
    elif not {old.status, new.status} <= {"passed", "failed"}:
        result.change = "unjudged"
    else:
        chance = chance_of_such_a_fall((before.rate.passed, before.rate.judged), (after.rate.passed, after.rate.judged))
        result.p_value = float(chance)
        if (old.status, new.status) == ("passed", "failed") or chance < _SIGNIFICANT:
            result.change = "regressed"
        elif (old.status, new.status) == ("failed", "passed"):
            result.change = "fixed"
        elif old.flaky or new.flaky:
            result.change = "flaky"
    return result


def _side(case: CaseResult | None) -> Side | None:
    if case is None:
        return None
    telling = telling_trial(case)
    rate = rate_of(trial.status for trial in case.trials)
    return Side(status=case.status, rate=rate, reason=telling and (telling.reason or telling.error))


def _notes(before: RunResult, after: RunResult) -> list[str]:
    """Other things that differ, any of which could be the cause."""
    notes = []
    if before.set_digest != after.set_digest:
        notes.append(f"The set `{after.set}` is not the same in the two runs: its seed, settings or cases differ.")
    if before.model != after.model:
        notes.append(f"The model changed from {before.model} to {after.model}.")
    if before.judge and after.judge and before.judge != after.judge:
        notes.append(f"The judge changed from {before.judge} to {after.judge}.")
    return notes
