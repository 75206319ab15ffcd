"""Makes this process a worker, tells which workers are alive, and ends the work of those that are gone."""

import functools
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta

from django.db import Error, connection
from django.db.models import DateTimeField, Func, QuerySet
from django.db.models.functions import Now
from django.db.models.lookups import LessThan

from blueprint.queue import waits
from blueprint.queue.celery_app import EVALS_QUEUE
from blueprint.queue.kinds import work_kinds
from blueprint.queue.slots import Slots, open_slots
from blueprint.store.models import Worker

logger = logging.getLogger(__name__)


@contextmanager
def running_worker(queue: str, size: int, name: str) -> Iterator[Slots]:
    """Does the queue's work on other threads until the block ends. It needs no broker."""
    Worker.objects.filter(seen_at__lt=Now() - timedelta(seconds=waits.WORKER_DEAD)).delete()
    alive = {"queue": queue, "seen_at": Now()}
    slots = open_slots[queue] = Slots(queue, size)
    with (
        _repeating(lambda: Worker.objects.update_or_create(name=name, defaults=alive), waits.SIGN_OF_LIFE),
        _repeating(slots.beat, waits.HEARTBEAT),
        closing(slots),
        _repeating(slots.take_all, waits.LOOK_AGAIN),
    ):
        yield slots
    Worker.objects.filter(name=name).delete()


@functools.cache
def this_worker() -> str:
    """This process's name. It is partly random: a container that is started again has the same host and process id."""
    return f"{socket.gethostname()}:{secrets.token_hex(4)}:{os.getpid()}"


def living_workers(queue: str) -> QuerySet[Worker]:
    return Worker.objects.filter(queue=queue, seen_at__gt=Now() - timedelta(seconds=waits.WORKER_DEAD))


def worker_is_alive(queue: str = EVALS_QUEUE) -> bool:
    return living_workers(queue).exists()


@contextmanager
def _repeating(step: Callable[[], object], seconds: float) -> Iterator[None]:
    """Calls `step` now and then every few seconds, on a thread with a database connection of its own."""
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            try:
                step()
            except Exception as error:
                logger.warning("A heartbeat was missed: %s", error, exc_info=not isinstance(error, Error))
                connection.close()
            done.wait(seconds)
        connection.close()

    thread = threading.Thread(target=repeat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def end_abandoned_work() -> None:
    """It is never done again: its tools may already have written and sent."""
    # While Postgres was down, living workers were silent too.
    postgres_started = Func(function="pg_postmaster_start_time", output_field=DateTimeField())
    has_been_up: LessThan[object] = LessThan(postgres_started, Now() - timedelta(seconds=waits.RECONNECT))
    long_ago = Now() - timedelta(seconds=waits.WORK_ABANDONED)
    for kind in work_kinds:
        silent = kind.rows.filter(has_been_up, status="running", touched_at__lt=long_ago)
        kind.break_off(silent, "The worker stopped")
