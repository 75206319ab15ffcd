from collections.abc import Iterator
from contextlib import contextmanager

from blueprint.queue.celery_app import app as celery
from blueprint.queue.slots import Slots
from blueprint.queue.waking import WAKE_TASK
from blueprint.site.processes.worker import concurrency

_crews: dict[str, Slots] = {}


@celery.task(name=WAKE_TASK)
def take_work(queue: str) -> None:
    _crews[queue].answer()


@contextmanager
def crew_on_duty() -> Iterator[None]:
    (queue,) = celery.amqp.queues.consume_from
    _crews[queue] = Slots(queue, concurrency())
    with _crews[queue].on_duty():
        yield
