"""Rows that stand for work. Each has `touched_at`: when it was last offered to workers, or its last heartbeat."""

from datetime import timedelta
from typing import TypeVar

from django.db.models import Model, QuerySet
from django.db.models.functions import Now

from blueprint.site.celery import EVALS_QUEUE, LIVE_QUEUE, offer_tasks

Row = TypeVar("Row", bound=Model)
_SILENCE_MEANS_DEAD = timedelta(seconds=45)
_OFFER_AGAIN_AFTER = {EVALS_QUEUE: timedelta(seconds=30), LIVE_QUEUE: timedelta(seconds=15)}
_OFFERED_AT_ONCE = 100


def abandoned(running: QuerySet[Row]) -> QuerySet[Row]:
    """Those whose worker has stopped beating."""
    return running.filter(touched_at__lt=Now() - _SILENCE_MEANS_DEAD)


def offer_unclaimed(queued: QuerySet[Row], task: str, queue: str) -> None:
    """Makes up for messages that the broker lost, oldest first."""
    waiting = queued.filter(touched_at__lt=Now() - _OFFER_AGAIN_AFTER[queue])
    keys = list(waiting.order_by("touched_at", "pk").values_list("pk", flat=True)[:_OFFERED_AT_ONCE])
    waiting.filter(pk__in=keys).update(touched_at=Now())
    offer_tasks(task, keys, queue)
