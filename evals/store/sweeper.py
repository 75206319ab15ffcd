"""Tidies up after lost messages and dead workers."""

from django.conf import settings

from blueprint.runtime.databases import sweep
from blueprint.site.celery import EVALS_QUEUE
from blueprint.waiting import abandoned, offer_unclaimed
from evals.models import TrialJob
from evals.store.queueing import TRIAL_TASK
from evals.store.runs import end_job


def end_abandoned_trials() -> None:
    for job in abandoned(TrialJob.objects.filter(state="running")):
        end_job(job, "The worker stopped in the middle of this run. Run it again.")


def offer_again() -> None:
    offer_unclaimed(TrialJob.objects.filter(state="queued"), TRIAL_TASK, EVALS_QUEUE)


def drop_leftovers() -> None:
    sweep(settings.TRIAL_DATABASE_URL)
