"""Does the housekeeping every few seconds. Of several schedulers, one at a time has a round."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import close_old_connections

from blueprint.queue import waits
from blueprint.runtime.postgres.connecting import connect
from blueprint.store import extensions, site_facts

logger = logging.getLogger(__name__)
_ROUND_LOCK = 0x726F756E64
_failing: set[str] = set()


def serve(started: Callable[[], None] = lambda: None) -> None:
    logger.info("Keeping house every %g seconds", waits.SCHEDULER_ROUND)
    started()
    while True:
        with _carrying_on("The scheduler's round"):
            do_round()
        time.sleep(waits.SCHEDULER_ROUND)


def do_round() -> None:
    with connect(settings.DATABASE_URL) as lock_holder:
        # A scheduler that freezes, or whose machine vanishes, must not keep the lock.
        lock_holder.execute("set idle_session_timeout = '30s'")
        if lock_holder.execute("select pg_try_advisory_lock(%s)", [_ROUND_LOCK]).fetchone() != (True,):
            return
        for chore in extensions.housekeeping:
            with _carrying_on(f"{chore.__module__}.{chore.__name__}"):
                close_old_connections()
                chore()
        site_facts.write(site_facts.LAST_ROUND, str(time.time()))


@contextmanager
def _carrying_on(name: str) -> Iterator[None]:
    """Logs when something starts to fail and when it works again, and not each time in between."""
    try:
        yield
    except Exception as error:
        if name not in _failing:
            logger.warning("%s failed, and will be tried again: %s", name, error)
        _failing.add(name)
    else:
        if name in _failing:
            logger.warning("%s works again.", name)
        _failing.discard(name)
