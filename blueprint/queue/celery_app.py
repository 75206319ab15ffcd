"""The Celery application, and what a worker does around a task and as it stops."""

import logging
import os
import threading
from collections.abc import Iterable
from uuid import UUID

from celery import Celery, signals
from django.db import connections

logger = logging.getLogger(__name__)
EVALS_QUEUE = "greenroom"
LIVE_QUEUE = "greenroom-live"
"""Real conversations and deliveries have a worker of their own, so that they never wait behind a run."""
QUEUES = {"evals": EVALS_QUEUE, "live": LIVE_QUEUE}
"""By the names that operators know."""
_WAIT_FOR_BROKER_SECONDS = 0.5
_senders = threading.BoundedSemaphore(100)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blueprint.site.settings")
app = Celery("greenroom")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["blueprint.queue", "blueprint.delivery"])

stopping = threading.Event()
"""Set when the worker is told to stop, so that tasks can wind up instead of being waited for."""


def offer_tasks(task: str, keys: Iterable[int | str | UUID], queue: str) -> None:
    """A message only hints that a row has work. A second one finds none, and a sweeper makes up for a lost one."""
    arguments = [str(key) if isinstance(key, UUID) else key for key in keys]
    # A broker that neither answers nor refuses must not hold up a page, a turn or the scheduler's round.
    if arguments and _senders.acquire(blocking=False):
        sender = threading.Thread(target=_send, args=[task, arguments, queue], name="offer", daemon=True)
        sender.start()
        sender.join(_WAIT_FOR_BROKER_SECONDS)


def _send(task: str, arguments: list[int | str], queue: str) -> None:
    try:
        for argument in arguments:
            app.send_task(task, args=[argument], queue=queue)
    except Exception as error:
        logger.warning("The broker is out of reach; waiting work will be offered again: %s", error)
    finally:
        _senders.release()


@signals.task_postrun.connect
def _free_the_connection(**_: object) -> None:
    connections.close_all()


@signals.setup_logging.connect
def _leave_logging_alone(**_: object) -> None:
    """Celery adds handlers of its own unless something listens to this."""


@signals.worker_shutting_down.connect
def _wind_up(**_: object) -> None:
    stopping.set()
