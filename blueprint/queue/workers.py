"""Whether evals can run: the database, the broker, and living workers."""

import functools
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import Error, connection
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, JsonResponse

from blueprint.queue.celery_app import EVALS_QUEUE, LIVE_QUEUE
from blueprint.queue.celery_app import app as celery
from blueprint.store.models import Worker

logger = logging.getLogger(__name__)
_BEAT_SECONDS = 3
_PRESUMED_DEAD = timedelta(seconds=15)
_IMPATIENT = {"socket_connect_timeout": 2, "socket_timeout": 2}


def living_workers(queue: str) -> QuerySet[Worker]:
    return Worker.objects.filter(queue=queue, seen_at__gt=Now() - _PRESUMED_DEAD)


def worker_is_alive(queue: str = EVALS_QUEUE) -> bool:
    return living_workers(queue).exists()


def healthz(request: HttpRequest) -> JsonResponse:
    parts = {"database": False, "worker": False, "broker": False}
    with suppress(Error):
        parts |= {"worker": worker_is_alive() and worker_is_alive(LIVE_QUEUE), "database": True}
    with suppress(Exception), celery.connection_for_write(transport_options=_IMPATIENT) as broker:
        broker.ensure_connection(max_retries=0)
        parts["broker"] = True
    response = JsonResponse(parts, status=200 if all(parts.values()) else 503)
    # Not ready yet is an answer, not an error for the log.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


@contextmanager
def beating(beat: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `beat` now and then every few seconds, on a thread with a database connection of its own."""
    done = threading.Event()

    def keep_beating() -> None:
        while not done.is_set():
            try:
                beat()
            except Exception as error:
                logger.warning("A heartbeat was missed: %s", error, exc_info=not isinstance(error, Error))
                connection.close()
            done.wait(seconds)
        connection.close()

    thread = threading.Thread(target=keep_beating, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@functools.cache
def this_worker() -> str:
    """A container that is started again has the same host name and process id."""
    return f"{socket.gethostname()}:{secrets.token_hex(4)}:{os.getpid()}"


@contextmanager
def worker_heartbeat() -> Iterator[None]:
    name = this_worker()
    Worker.objects.filter(seen_at__lt=Now() - _PRESUMED_DEAD).delete()
    (queue,) = celery.amqp.queues.consume_from
    alive = {"queue": queue, "seen_at": Now()}
    with beating(lambda: Worker.objects.update_or_create(name=name, defaults=alive), _BEAT_SECONDS):
        yield
    Worker.objects.filter(name=name).delete()
