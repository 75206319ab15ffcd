"""Tells workers, through the broker, that a row has been queued.

A message is only a hint. One too many finds nothing to take, and a lost one delays the work until a worker next looks.
"""

import logging
import threading
from functools import partial

from django.db import transaction

from blueprint.queue.celery_app import app as celery
from blueprint.queue.slots import open_slots

logger = logging.getLogger(__name__)
_WAIT_FOR_BROKER_SECONDS = 0.5
_senders = threading.BoundedSemaphore(100)


def wake(queue: str, workers: int = 1) -> None:
    # A broker that neither answers nor refuses must not hold up a page, a turn or the scheduler's round.
    if _senders.acquire(blocking=False):
        sender = threading.Thread(target=_send, args=[queue, workers], name="wake", daemon=True)
        sender.start()
        sender.join(_WAIT_FOR_BROKER_SECONDS)


def wake_on_commit(queue: str, workers: int = 1) -> None:
    transaction.on_commit(partial(wake, queue, workers))


def _send(queue: str, messages: int) -> None:
    try:
        for _ in range(messages):
            take_work.apply_async((queue,), queue=queue)
    except Exception as error:
        logger.warning("The broker is out of reach; workers will find the work by themselves: %s", error)
    finally:
        _senders.release()


@celery.task(name="work.wake")
def take_work(queue: str) -> None:
    if queue in open_slots:
        open_slots[queue].take_announced()


def _ignore(key: object) -> None:
    """A broker may still hold messages from the first release. Their work is in rows, which workers find anyway."""


celery.task(name="delivery.send")(_ignore)
celery.task(name="delivery.relay")(_ignore)
