"""Reading stored sets and runs."""

from collections import defaultdict
from typing import Any

from django.db.models import Prefetch, QuerySet

from blueprint.models import App
from evals.models import StoredRun, StoredSet
from evals.outcomes import case_result, case_status, with_cases
from evals.results import CaseStatus, RunResult, Trial

RECENT_RUNS = 10


def listed(runs: QuerySet[StoredRun]) -> QuerySet[StoredRun]:
    """With what a row shows of the set and version, and without their files."""
    return runs.select_related("revision", "version").defer("revision__source", "revision__spec_json", "version__files")


def sets_with_recent_runs(app: App) -> QuerySet[StoredSet]:
    """Each set has `recent_runs`, newest first."""
    recent = Prefetch("runs", listed(StoredRun.objects.all())[:RECENT_RUNS], to_attr="recent_runs")
    return (
        app.eval_sets.select_related("revision")
        .defer("revision__source", "revision__spec_json")
        .prefetch_related(recent)
    )


def case_statuses(run: StoredRun) -> dict[int, CaseStatus | None]:
    by_position: dict[int, list[Any]] = defaultdict(list)
    for position, status in run.trials.values_list("position", "status"):
        by_position[position].append(status)
    return {position: case_status(statuses, run.repeat) for position, statuses in by_position.items()}


def run_result(run: StoredRun) -> RunResult:
    trials: dict[int, list[Trial]] = defaultdict(list)
    for stored in run.trials.all():
        trials[stored.position].append(stored.trial)
    result = RunResult(
        set=run.revision.slug,
        name=run.revision.name,
        status=run.status,
        error=run.error or None,
        model=run.model,
        set_digest=run.revision.digest,
        blueprint_digest=run.version.digest,
        repeat=run.repeat,
        started_at=run.started_at,
        finished_at=run.finished_at,
    )
    cases = run.revision.eval_set.spec.cases
    return with_cases(result, [case_result(case, trials[position], run.repeat) for position, case in enumerate(cases)])
