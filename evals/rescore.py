"""Scores stored conversations against today's checks. Neither the agent nor a tool runs."""

from collections.abc import Iterator
from datetime import UTC, datetime

from blueprint.spec.models import AppFile
from evals.checks.judged import Judge
from evals.outcomes import case_result, run_status, with_cases
from evals.results import CaseResult, CheckResult, RunResult, Trial
from evals.scorer import Scorer
from evals.spec.checks import JUDGED, NEEDS_DATABASE
from evals.spec.models import Case, EvalSet


def rescore_run(stored: RunResult, app: AppFile, eval_set: EvalSet, judge: Judge) -> RunResult:
    repeat = max([stored.repeat, *(len(case.trials) for case in stored.cases)])
    trials = [dict(rescore_trial(stored, number, app, eval_set, judge)) for number in range(1, repeat + 1)]
    cases = [
        case_result(case, [trial[position] for trial in trials], repeat)
        for position, case in enumerate(eval_set.spec.cases)
    ]
    renewed = {"kind": "rescore", "name": eval_set.name, "set_digest": eval_set.digest, "repeat": repeat}
    run = with_cases(stored.model_copy(update=renewed), cases)
    run.original_status = stored.original_status or stored.status
    run.status = run_status(run.counts, cancelled=stored.status == "cancelled")
    run.finished_at = stored.finished_at or datetime.now(UTC)
    return run


def rescore_trial(
    stored: RunResult, number: int, app: AppFile, eval_set: EvalSet, judge: Judge
) -> Iterator[tuple[int, Trial]]:
    """Gives each of today's cases its position and result."""
    scorer, cases = Scorer(app, eval_set.spec, number, judge), eval_set.spec.cases
    titles = {case.title for case in cases}
    by_name = {result.name: result for result in stored.cases}
    renamed = {result.script_digest: result for result in stored.cases if result.name not in titles}
    found = [by_name.get(case.title) or renamed.pop(case.script_digest, None) for case in cases]
    # In the order in which they ran, and with an outage remembered even if its case has since been removed.
    position_of = {result.name: position for position, result in enumerate(found) if result}
    for result in stored.cases:
        old = result.trials[number - 1] if number <= len(result.trials) else Trial(status="skipped")
        position = position_of.get(result.name)
        if (
            position is not None
            and has_same_conversation(cases[position], result, old)
            and _has_same_user_and_clock(cases[position], old, app, eval_set)
        ):
            trial = old.model_copy(update={"number": number})
            if old.status != "skipped":
                trial = scorer.score(cases[position], _as_recorded(old), _reusable(old))
            trial.original_status = old.original_status or old.status
            yield position, trial
            continue
        if old.cut_short:
            scorer.note_cut_short(result.name)
        if position is not None:
            yield position, _needs_a_run(number, "Its role, user, messages or clock have changed")
    yield from ((position, _needs_a_run(number, "This case is new")) for position, r in enumerate(found) if r is None)


def has_same_conversation(case: Case, result: CaseResult, old: Trial) -> bool:
    if old.status != "skipped" and not (old.messages or old.cut_short):
        return False
    if result.script_digest:
        return result.script_digest == case.script_digest
    return result.role == case.role and case.messages == [said.text for said in old.messages if said.role == "user"]


def _has_same_user_and_clock(case: Case, old: Trial, app: AppFile, eval_set: EvalSet) -> bool:
    """A case's digest does not cover what it takes from its role and its set."""
    role = app.roles.get(case.role)
    user = case.user or (role.user if role else None)
    if old.user and user and old.user.casefold() != user.email.casefold():
        return False
    pinned = case.now or eval_set.spec.now
    if not (pinned and old.now):
        return True
    return old.now.timestamp() == pinned.replace(tzinfo=pinned.tzinfo or app.zone).timestamp()


def _as_recorded(old: Trial) -> Trial:
    """A conversation that was never checked stays unchecked, even in a file without `cut_short`."""
    if old.status == "error" and not old.checks:
        return old.model_copy(update={"cut_short": old.cut_short or old.error or "It was cut short."})
    return old


def _reusable(old: Trial) -> dict[str, CheckResult]:
    """A judge that gave no answer is asked again."""
    return {
        check.key: check
        for check in old.checks
        if check.check in NEEDS_DATABASE or (check.check in JUDGED and check.status != "error")
    }


def _needs_a_run(number: int, why: str) -> Trial:
    reason = f"{why}, so there is no stored conversation to score. It needs a run."
    return Trial(number=number, status="error", error=reason, reason=reason)
