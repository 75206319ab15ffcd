"""A stored run's life: queued, claimed a trial at a time, filled in, and ended."""

import logging
from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.db.models import Max
from django.db.models.functions import Now
from django.utils import timezone

from blueprint.accounts.models import User
from blueprint.site.celery import app as celery
from chat_agent.hosted import site_settings
from chat_agent.llm.usage import Usage, total_usage
from evals.models import ACTIVE, StoredRun, StoredSet, StoredTrial, TrialJob
from evals.outcomes import count_cases, run_status
from evals.results import Trial
from evals.spec.references import set_mistakes
from evals.store.reading import case_statuses

logger = logging.getLogger(__name__)
TRIAL_TASK = "evals.run_trial"


class CannotRun(Exception):
    """The set does not fit the app's latest version."""


@transaction.atomic
def queue_run(
    stored: StoredSet, user: User | None, *, repeat: int | None = None, join_active: bool = False
) -> StoredRun:
    """With `join_active`, an identical run that has not ended is given instead of a second one."""
    app = stored.app
    app.lock()
    if mistake := next(set_mistakes(stored.spec, app.latest.blueprint.app), None):
        case = f"In the case “{stored.spec.cases[int(mistake.path[1])].title}”: " if len(mistake.path) > 1 else ""
        raise CannotRun(f"“{stored}” cannot run. {case}{mistake.message}")
    same = {"revision": stored.revision, "version": app.latest, "repeat": repeat or stored.spec.repeat}
    if join_active and (active := stored.runs.filter(status__in=ACTIVE, cancel_requested=False, **same).first()):
        return active
    number = (app.runs.aggregate(last=Max("number"))["last"] or 0) + 1
    run = stored.runs.create(app=app, number=number, model=site_settings().agent.label, started_by=user, **same)
    jobs = TrialJob.objects.bulk_create(TrialJob(run=run, number=n + 1, touched_at=Now()) for n in range(run.repeat))
    transaction.on_commit(partial(offer, [job.pk for job in jobs]))
    return run


def offer(job_ids: Iterable[int]) -> None:
    """Offering a job twice is harmless, and one that is lost is offered again by the sweeper."""
    try:
        for job_id in job_ids:
            celery.send_task(TRIAL_TASK, args=[job_id])
    except Exception as error:
        logger.warning("The broker is out of reach; queued trials will be offered again: %s", error)


@transaction.atomic
def claim(job_id: int) -> TrialJob | None:
    job = TrialJob.objects.filter(pk=job_id).first()
    if job is None or (run := _locked(job)) is None:
        return None
    if not run.jobs.filter(pk=job_id, state="queued").update(state="running", touched_at=Now()):
        return None
    run.status, run.started_at = "running", run.started_at or timezone.now()
    run.save(update_fields=["status", "started_at"])
    job.run = run
    return job


def still_wanted(job: TrialJob) -> bool:
    """Also the job's heartbeat."""
    return bool(
        TrialJob.objects.filter(pk=job.pk, state="running", run__cancel_requested=False).update(touched_at=Now())
    )


@transaction.atomic
def record(job: TrialJob, position: int, trial: Trial) -> None:
    # The lock also makes results commit in the order of their ids, which the live page relies on.
    if _locked(job) and TrialJob.objects.filter(pk=job.pk, state="running").exists():
        _stored(job.run, position, trial).save()


@transaction.atomic
def end_job(job: TrialJob, error: str | None) -> None:
    run = _locked(job)
    if run and run.jobs.filter(pk=job.pk).exclude(state="done").update(state="done"):
        run.error = run.error or error or ""
        _save_and_end_if_done(run)


@transaction.atomic
def cancel_run(run: StoredRun) -> StoredRun:
    run = StoredRun.objects.select_for_update(no_key=True).get(pk=run.pk)
    if run.is_active:
        run.cancel_requested = True
        run.jobs.filter(state="queued").update(state="done")
        _save_and_end_if_done(run)
    return run


def _locked(job: TrialJob) -> StoredRun | None:
    """None if the run has been deleted with its set."""
    return StoredRun.objects.select_for_update(no_key=True).filter(pk=job.run_id).first()


def _save_and_end_if_done(run: StoredRun) -> None:
    if not run.jobs.exclude(state="done").exists():
        reached = set(run.trials.values_list("position", "number"))
        StoredTrial.objects.bulk_create(
            _stored(run, position, Trial(number=number, status="skipped"))
            for position in range(run.revision.case_count)
            for number in range(1, run.repeat + 1)
            if (position, number) not in reached
        )
        counts = count_cases(case_statuses(run).values())
        run.status = run_status(counts, cancelled=run.cancel_requested)
        run.counts_json = counts.model_dump()
        run.usage_json = total_usage(
            Usage(**used) for used in run.trials.values_list("usage_json", flat=True)
        ).model_dump()
        run.finished_at = timezone.now()
    run.save()


def _stored(run: StoredRun, position: int, trial: Trial) -> StoredTrial:
    return StoredTrial(
        run=run,
        position=position,
        number=trial.number,
        status=trial.status,
        reason=trial.reason or "",
        usage_json=trial.usage.model_dump(),
        trial_json=trial.model_dump_json(),
    )
