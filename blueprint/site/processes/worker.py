"""The worker process for one queue: its slots do the work, and Celery listens for wake-up messages."""

import logging
import os
import socket
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from django.db import InterfaceError, OperationalError, connections

from blueprint.common.loading import collector_paused
from blueprint.common.problems import UsageError
from blueprint.queue.celery_app import QUEUES
from blueprint.queue.celery_app import app as celery
from blueprint.queue.workers import running_worker, this_worker
from blueprint.store import extensions

logger = logging.getLogger(__name__)
_RETRY_SECONDS = 2


def concurrency() -> int:
    text = os.environ.get("GREENROOM_CONCURRENCY", "").strip() or "8"
    if not (text.isdecimal() and 0 < int(text) <= 1000):
        raise UsageError(f"GREENROOM_CONCURRENCY is a number of tasks from 1 to 1000, not `{text}`.")
    return int(text)


def serve(queue: str, started: Callable[[], None] = lambda: None) -> None:
    # Django's checks would import every page, which a worker never shows.
    os.environ |= {"C_FORCE_ROOT": "1", "CELERY_SKIP_CHECKS": "1"}
    warnings.filterwarnings("ignore", "You're running the worker")
    warnings.filterwarnings("ignore", r"\s*In Celery 5.1 we introduced")
    # Celery writes its farewells there, around the log.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    worker = celery.Worker(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[QUEUES[queue]],
        # A message only starts a thread in the worker's slots, so Celery needs no pool.
        pool_cls="solo",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with ExitStack() as held:
        with collector_paused():
            for service in extensions.worker_services:
                _enter_once_postgres_answers(held, service)
            # Last, so that it says that it is alive only once it can call the model.
            _enter_once_postgres_answers(held, partial(running_worker, QUEUES[queue], concurrency(), this_worker()))
        connections.close_all()
        logger.info("Working on the %s queue, %s tasks at a time", queue, concurrency())
        started()
        worker.start()
    raise SystemExit(worker.exitcode)


def _enter_once_postgres_answers(held: ExitStack, service: extensions.Service) -> None:
    while True:
        try:
            held.enter_context(service())
            return
        except (OperationalError, InterfaceError) as error:
            logger.warning("Waiting for Postgres: %s", error)
            connections.close_all()
            time.sleep(_RETRY_SECONDS)
