"""From trials to the outcome of a case, a run and a command."""

from collections import Counter
from collections.abc import Iterable, Sequence

from chat_agent.llm.usage import total_usage
from evals.results import CaseResult, CaseStatus, Counts, RunResult, RunStatus, Trial
from evals.spec.models import Case
from evals.stats import pass_hat_k


def case_status(trials: Sequence[CaseStatus], repeat: int) -> CaseStatus | None:
    if "failed" in trials:
        return "failed"
    if len(trials) < repeat:
        return None
    return trials[0] if len(set(trials)) == 1 else "error"


def count_cases(statuses: Iterable[CaseStatus | None]) -> Counts:
    return Counts.model_validate(Counter(status for status in statuses if status))


def run_status(counts: Counts, *, cancelled: bool) -> RunStatus:
    if cancelled:
        return "cancelled"
    if counts.failed:
        return "failed"
    return "passed" if counts.passed and not (counts.error or counts.skipped) else "error"


def overall_status(runs: Sequence[RunResult]) -> RunStatus:
    worst_first: tuple[RunStatus, ...] = ("failed", "cancelled", "error", "running", "queued", "passed")
    return min((run.status for run in runs), key=worst_first.index)


def case_result(case: Case, trials: Sequence[Trial], repeat: int) -> CaseResult:
    statuses = [trial.status for trial in trials]
    return CaseResult(
        name=case.title,
        role=case.role,
        digest=case.digest,
        status=case_status(statuses, repeat),
        flaky="passed" in statuses and "failed" in statuses,
        trials=sorted(trials, key=lambda trial: trial.number),
    )


def tally(case: CaseResult) -> tuple[int, int]:
    """Trials passed, and trials with a verdict."""
    statuses = [trial.status for trial in case.trials]
    return statuses.count("passed"), statuses.count("passed") + statuses.count("failed")


def with_cases(run: RunResult, cases: list[CaseResult]) -> RunResult:
    """The run with these cases, and the totals that follow from them."""
    totals = {
        "counts": count_cases(case.status for case in cases),
        "pass_hat_k": pass_hat_k([tally(case) for case in cases], run.repeat),
        "usage": total_usage(trial.usage for case in cases for trial in case.trials),
    }
    return run.model_copy(update={"cases": cases, **totals})
