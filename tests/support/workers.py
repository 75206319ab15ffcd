"""The site's workers as threads of the tests' process. They claim real rows, and a call takes the broker's place."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from unittest import mock

from django.db import connections
from django.utils import timezone

from blueprint.delivery import tasks  # noqa: F401
from blueprint.delivery.models import Delivery
from blueprint.queue import celery_app, slots
from blueprint.queue.kinds import work_kinds
from blueprint.queue.waking import WAKE_TASK
from blueprint.queue.workers import this_worker
from blueprint.site.processes.scheduler import do_round
from blueprint.store.models import Worker

PLACES = 8


class Workers:
    def __init__(self, threads):
        self._threads = threads
        self._slots = {queue: slots.Slots(queue, PLACES) for queue in celery_app.QUEUES.values()}
        self._work_ended = threading.Event()
        self._tasks = []

    def until(self, condition):
        """The condition's first true value. It is tried whenever a piece of work ends."""
        deadline = time.monotonic() + 90
        while True:
            self._work_ended.clear()
            if value := condition():
                return value
            assert time.monotonic() < deadline, "It never happened."
            self._work_ended.wait(0.5)

    def finish(self):
        """Waits for all the work that has been offered, and for any that it leads to."""
        while self._tasks:
            self._tasks.pop(0).result(90)

    def keep_house(self):
        """One round of the scheduler, which otherwise does not run."""
        do_round()

    @contextmanager
    def paused(self):
        """Messages are delivered, and work is taken, only when this ends."""
        with ExitStack() as held:
            for each in self._slots.values():
                held.enter_context(each._taking)
            yield

    @contextmanager
    def on_duty(self):
        with ExitStack() as stack:
            stack.enter_context(mock.patch.object(slots, "_BEAT_SECONDS", 0.1))
            stack.enter_context(mock.patch.object(celery_app.app, "send_task", self._send))
            stack.callback(celery_app.stopping.clear)
            for each in self._slots.values():
                stack.enter_context(each.on_duty())
            yield
            celery_app.stopping.set()
            self.finish()

    def _send(self, name, args, queue):
        task = self._slots[queue].answer if name == WAKE_TASK else lambda: celery_app.app.tasks[name].run(*args)
        self._tasks.append(self._threads.submit(self._do, task))

    def _do(self, task):
        try:
            task()
        finally:
            connections.close_all()
            self._work_ended.set()


@contextmanager
def running_workers():
    """They stop as real ones do. Work that is still queued is then dropped, or the next test's model would get it."""
    never_silent = timezone.now() + timedelta(hours=1)
    Worker.objects.bulk_create(
        [
            Worker(name=this_worker(), queue=celery_app.EVALS_QUEUE, seen_at=never_silent),
            Worker(name="live", queue=celery_app.LIVE_QUEUE, seen_at=never_silent),
        ]
    )
    try:
        with ThreadPoolExecutor(4 * PLACES, "worker") as threads:
            workers = Workers(threads)
            with workers.on_duty():
                yield workers
    finally:
        Worker.objects.all().delete()
        Delivery.objects.filter(status="waiting").delete()
        for kind in work_kinds:
            kind.rows.filter(status="queued").update(status="error")
