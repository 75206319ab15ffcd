"""Tidies up after lost messages and dead workers."""

from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from blueprint.runtime.databases import sweep
from evals.models import TrialJob
from evals.store.queueing import offer
from evals.store.runs import end_job

_SILENCE_MEANS_DEAD = timedelta(seconds=45)
_OFFER_AGAIN_AFTER = timedelta(seconds=30)


def end_abandoned_trials() -> None:
    for job in TrialJob.objects.filter(state="running", touched_at__lt=Now() - _SILENCE_MEANS_DEAD):
        end_job(job, "The worker stopped in the middle of this run. Run it again.")


def offer_again() -> None:
    waiting = TrialJob.objects.filter(state="queued", touched_at__lt=Now() - _OFFER_AGAIN_AFTER)
    job_ids = list(waiting.order_by("id").values_list("id", flat=True)[:100])
    waiting.filter(pk__in=job_ids).update(touched_at=Now())
    offer(job_ids)


def drop_leftovers() -> None:
    sweep(settings.DATABASE_URL)
