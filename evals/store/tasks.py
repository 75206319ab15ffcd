"""What the evals worker does: a trial of a run, or a job."""

import logging
from contextlib import suppress

from django.db.models import Q

from blueprint.credits.models import Activity
from blueprint.queue.celery_app import EVALS_QUEUE, stopping
from blueprint.queue.db_pool import persistently
from blueprint.queue.kinds import STOPPED_BY_OPERATOR, Claim, WorkKind
from blueprint.runtime.errors import Cancelled
from blueprint.services import logs
from chat_agent.billing.charging import Billing
from chat_agent.billing.model_source import ModelSource
from evals.results.records import Trial
from evals.runner.rescore import rescore_trial
from evals.runner.trial import run_trial
from evals.store import runs
from evals.store.jobs.working import break_off_jobs, do_job
from evals.store.models import Job, StoredRun, TrialJob
from evals.store.reading import run_result
from evals.store.run_environment import environment_for
from evals.store.sent import keeping_sent
from evals.targets.environment import RunPlan

logger = logging.getLogger(__name__)


def do_trial(claim: Claim) -> None:
    if (job := persistently(runs.begin, claim.key)) is None:
        return
    with logs.about(run=job.run_id, trial=job.number):
        logger.info("A trial started")
        plan, billing = persistently(_prepare, job.run, claim)
        error = _play(job, plan) or billing.refusal
        if stopping.is_set() and persistently(job.run.trials.filter(number=job.number).count) < job.run.case_count:
            persistently(runs.break_off, claim.row, STOPPED_BY_OPERATOR)
        persistently(runs.end_job, job, error, met_a_cap=bool(billing.refusal))


def _prepare(run: StoredRun, claim: Claim) -> tuple[RunPlan, Billing]:
    source, billing = ModelSource.of(claim.workspace_id), Billing(run.app, Activity.RUN, run.pk, run.revision.slug)
    environment = keeping_sent(environment_for(source, billing, claim.cancelled), run=run)
    plan = RunPlan(run.version.blueprint, run.eval_set, environment, run.repeat)
    StoredRun.objects.filter(pk=run.pk).update(
        model=run.model if run.rescored_from else plan.environment.models.agent.label,
        model_server=run.rescored_from.model_server if run.rescored_from else source.labels().server,
        judge=plan.environment.models.judge.label if plan.eval_set.needs_judge else "",
    )
    return plan, billing


def _play(job: TrialJob, plan: RunPlan) -> str | None:
    def record(position: int, trial: Trial) -> None:
        persistently(runs.record, job, position, trial)

    def record_notes(notes: list[str]) -> None:
        persistently(runs.record_notes, job, notes)

    if job.run.rescored_from is None:
        return run_trial(plan, job.number, record, record_notes)
    stored = persistently(run_result, job.run.rescored_from)
    record_notes(stored.notes)
    with suppress(Cancelled):
        for position, trial in rescore_trial(stored, job.number, plan.blueprint, plan.eval_set, plan.environment.judge):
            record(position, trial)
    return stored.error


TRIALS = WorkKind(
    "trial", TrialJob, EVALS_QUEUE, "run__app__workspace", do_trial, runs.break_off, Q(run__cancel_requested=True)
)
JOBS = WorkKind("job", Job, EVALS_QUEUE, "app__workspace", do_job, break_off_jobs, Q(cancel_requested=True))
