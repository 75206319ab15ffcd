"""A whole run inside one process: its trials side by side, with no broker."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

from evals.results.outcomes import ended
from evals.results.records import RunResult, SentRequest, Trial
from evals.results.run_setup import setup_of
from evals.runner.sent import reporting_sent, without_repeats
from evals.runner.trial import OnResult, run_trial
from evals.targets.environment import RunPlan

TRIALS_AT_ONCE = 8


def run_set(plan: RunPlan, on_result: OnResult) -> RunResult:
    started_at, repeat = datetime.now(UTC), plan.repeat
    cases = plan.eval_set.spec.cases
    finished: dict[tuple[int, int], Trial] = {}
    notes: list[list[str]] = []
    sent: list[SentRequest] = []
    plan = replace(plan, environment=reporting_sent(plan.environment, sent.append))
    reporting = threading.Lock()

    def keep(position: int, trial: Trial) -> None:
        with reporting:
            finished[position, trial.number] = trial
            on_result(position, trial)

    numbers = range(1, repeat + 1)
    with ThreadPoolExecutor(TRIALS_AT_ONCE) as pool:
        errors = list(pool.map(lambda number: run_trial(plan, number, keep, notes.append), numbers))

    run = RunResult(
        set=plan.eval_set.slug,
        name=plan.eval_set.name,
        status="running",
        error=next(filter(None, errors), None),
        notes=max(notes, key=len, default=[]),
        sent=without_repeats(sent),
        model=plan.environment.models.agent.label,
        judge=plan.environment.models.judge.label if plan.eval_set.needs_judge else None,
        set_digest=plan.eval_set.digest,
        blueprint_digest=plan.blueprint.digest,
        setup=setup_of(plan.eval_set.spec, plan.blueprint.chat_digest),
        repeat=repeat,
        started_at=started_at,
        finished_at=datetime.now(UTC),
    )
    return ended(run, cases, finished, cancelled=plan.environment.cancelled.is_set())
