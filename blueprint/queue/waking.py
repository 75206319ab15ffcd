"""Telling workers that a row has been queued."""

from functools import partial

from django.db import transaction

from blueprint.queue.celery_app import offer_tasks

WAKE_TASK = "work.wake"


def wake(queue: str, workers: int = 1) -> None:
    offer_tasks(WAKE_TASK, [queue] * workers, queue)


def wake_on_commit(queue: str, workers: int = 1) -> None:
    transaction.on_commit(partial(wake, queue, workers))
