"""A job's life: queued, claimed by a conditional update, kept alive, and ended."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from blueprint.accounts.models import User
from blueprint.models import App
from blueprint.site.celery import EVALS_QUEUE, offer_tasks
from blueprint.waiting import abandoned, offer_unclaimed
from evals.jobs.kinds import Input, JobKind
from evals.models import ACTIVE, Job

JOB_TASK = "evals.run_job"


@transaction.atomic
def queue_job(app: App, kind: JobKind[Input, Any], given: Input, user: User | None, subject: str = "") -> Job:
    """The same job, if it has not ended, is given and not a second one: a double click costs nothing."""
    app.lock()
    same = {"kind": kind.name, "subject": subject, "input_json": given.model_dump_json()}
    if active := app.jobs.filter(status__in=ACTIVE, cancel_requested=False, **same).first():
        return active
    job = app.jobs.create(started_by=user, touched_at=Now(), **same)
    transaction.on_commit(partial(offer_tasks, JOB_TASK, [job.pk], EVALS_QUEUE))
    return job


def cancel_job(job: Job) -> None:
    this = Job.objects.filter(pk=job.pk)
    this.filter(status="queued").update(status="cancelled", cancel_requested=True)
    this.filter(status="running").update(cancel_requested=True)


def end_abandoned_jobs() -> None:
    silent = abandoned(Job.objects.filter(status="running"))
    silent.update(status="error", error="The worker stopped in the middle of this. Start it again.")


def offer_jobs_again() -> None:
    offer_unclaimed(Job.objects.filter(status="queued"), JOB_TASK, EVALS_QUEUE)
