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
from evals.runner.run import run_trial
from evals.store import runs
from evals.store.jobs.working import break_off_jobs, do_job
from evals.store.models import Job, StoredRun, TrialJob
from evals.store.reading import run_result
from evals.store.run_environment import environment_for
from evals.targets.agent import AgentTarget
from evals.targets.environment import RunEnvironment

logger = logging.getLogger(__name__)


def do_trial(claim: Claim) -> None:
    """Play one trial of a queued run, storing each case's result as it ends."""
    job = persistently(runs.begin, claim.key)
    if job is None:
        return
    with logs.about(run=job.run_id, trial=job.number):
        logger.info("A trial started")
        target, environment, billing = persistently(_prepare, job.run, claim)
        error = _play(job, target, environment) or billing.refusal
        if stopping.is_set() and persistently(job.run.trials.filter(number=job.number).count) < job.run.case_count:
            persistently(runs.break_off, claim.row, STOPPED_BY_OPERATOR)
        persistently(runs.end_job, job, error, met_a_cap=bool(billing.refusal))


def _prepare(run: StoredRun, claim: Claim) -> tuple[AgentTarget, RunEnvironment, Billing]:
    source = ModelSource.of(claim.workspace_id)
    billing = Billing(run.app, Activity.RUN, run.pk, run.revision.slug)
    environment = environment_for(source, billing, claim.cancelled, run=run)
    target = AgentTarget(run.version.blueprint, run.eval_set)
    StoredRun.objects.filter(pk=run.pk).update(
        model=run.model if run.rescored_from else environment.models.agent.label,
        model_server=run.rescored_from.model_server if run.rescored_from else source.labels().server,
        judge=environment.models.judge.label if target.needs_judge else "",
    )
    return target, environment, billing


def _play(job: TrialJob, target: AgentTarget, environment: RunEnvironment) -> str | None:
    """Gives the reason if the trial broke off."""

    def record(position: int, trial: Trial) -> None:
        persistently(runs.record, job, position, trial)

    def record_notes(notes: list[str]) -> None:
        persistently(runs.record_notes, job, notes)

    if job.run.rescored_from is None:
        return run_trial(target, environment, job.number, job.run.repeat, record, record_notes)
    stored = persistently(run_result, job.run.rescored_from)
    record_notes(stored.notes)
    with suppress(Cancelled):
        for position, trial in rescore_trial(stored, job.number, target.blueprint, target.eval_set, environment.judge):
            record(position, trial)
    return stored.error


TRIALS = WorkKind(
    "trial", TrialJob, EVALS_QUEUE, "run__app__workspace", do_trial, runs.break_off, Q(run__cancel_requested=True)
)
JOBS = WorkKind("job", Job, EVALS_QUEUE, "app__workspace", do_job, break_off_jobs, Q(cancel_requested=True))
