"""A few threads that reach the platform's database on behalf of a worker's many.

So a run that waits on a model holds no connection to it, and what a run has to store outlives a restart of Postgres.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

from blueprint.queue.celery_app import stopping
from blueprint.runtime.errors import DatabaseUnavailable

Given = ParamSpec("Given")
Result = TypeVar("Result")
_PATIENCE_SECONDS = 60
_PATIENCE_WHEN_STOPPING = 3
_pool = ThreadPoolExecutor(4, "database")


def on_pool(task: Callable[[], Result]) -> Result:
    def attempt() -> Result:
        try:
            return task()
        except (OperationalError, InterfaceError):
            connection.close()
            raise

    return _pool.submit(attempt).result()


def on_pool_with_retries(task: Callable[Given, Result], *args: Given.args, **named: Given.kwargs) -> Result:
    """Runs the task on the pool, again and again while Postgres is away. In the end it raises DatabaseUnavailable.

    The task must be safe to repeat, because the answer to a commit can be lost.
    """
    started = time.monotonic()
    while True:
        try:
            return on_pool(partial(task, *args, **named))
        except (OperationalError, InterfaceError) as error:
            if time.monotonic() - started > (_PATIENCE_WHEN_STOPPING if stopping.is_set() else _PATIENCE_SECONDS):
                raise DatabaseUnavailable("Greenroom's own database was out of reach.") from error
            time.sleep(0.3)
