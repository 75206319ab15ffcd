"""Queueing and cancelling jobs."""

from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from blueprint.accounts.models import User
from blueprint.queue.celery_app import EVALS_QUEUE
from blueprint.queue.models import ACTIVE
from blueprint.queue.waking import wake_on_commit
from blueprint.store.models import App
from evals.store.jobs.kinds import Input, JobKind
from evals.store.models import Job


@transaction.atomic
def queue_job(app: App, kind: JobKind[Input, Any], given: Input, user: User | None, subject: str = "") -> Job:
    """If the same job is already queued or running, that one is returned: a double click costs nothing."""
    app.lock()
    same = {"kind": kind.name, "subject": subject, "input_json": given.model_dump_json()}
    active = app.jobs.filter(status__in=ACTIVE, cancel_requested=False, **same).first()
    if active:
        return active
    job = app.jobs.create(started_by=user, touched_at=Now(), **same)
    wake_on_commit(EVALS_QUEUE)
    return job


def cancel_job(job: Job) -> None:
    this = Job.objects.filter(pk=job.pk)
    this.filter(status="queued").update(status="cancelled", cancel_requested=True)
    this.filter(status="running").update(cancel_requested=True)
