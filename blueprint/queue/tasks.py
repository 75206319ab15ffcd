from collections.abc import Iterator
from contextlib import contextmanager

from blueprint.site.celery import app as celery
from blueprint.site.processes.worker import concurrency
from blueprint.work.crew import Crew
from blueprint.work.waking import WAKE_TASK

_crews: dict[str, Crew] = {}


@celery.task(name=WAKE_TASK)
def take_work(queue: str) -> None:
    _crews[queue].answer()


@contextmanager
def crew_on_duty() -> Iterator[None]:
    (queue,) = celery.amqp.queues.consume_from
    _crews[queue] = Crew(queue, concurrency())
    with _crews[queue].on_duty():
        yield
