"""One worker's places for one queue: it takes work, keeps it alive, and passes on a request to stop."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import Error, InterfaceError, OperationalError, connection
from django.db.models.functions import Now

from blueprint.queue.celery_app import stopping
from blueprint.queue.db_pool import at_desk, persistently
from blueprint.queue.fairness import claim_fairest
from blueprint.queue.kinds import Claim, work_kinds
from blueprint.queue.waking import wake
from blueprint.queue.workers import beating
from blueprint.runtime.errors import DatabaseUnavailable

logger = logging.getLogger(__name__)
_BEAT_SECONDS = 0.5
_LOOK_SECONDS = 2
_MESSAGE_PRESUMED_LOST = timedelta(seconds=3)
_FEWEST_TO_KEEP_ONE_FREE = 3


class Slots:
    def __init__(self, queue: str, places: int) -> None:
        self._queue, self._places = queue, places
        self._kinds = [kind for kind in work_kinds if kind.queue == queue]
        self._claims: set[Claim] = set()
        self._last_served: dict[int, float] = {}
        self._taking = threading.Lock()

    def answer(self) -> None:
        """What a message from the broker sets off. One too many finds nothing to take."""
        if claim := self._take(timedelta(0)):
            self._do(claim)

    @contextmanager
    def on_duty(self) -> Iterator[None]:
        with beating(self._beat, _BEAT_SECONDS):
            with beating(self._take_overlooked, _LOOK_SECONDS):
                yield
            while self._claims:
                time.sleep(0.05)

    def _take_overlooked(self) -> None:
        """Work goes on when a message is lost, and when the broker is."""
        while claim := self._take(_MESSAGE_PRESUMED_LOST):
            threading.Thread(target=self._do, args=[claim], name=claim.kind.name).start()

    def _take(self, waited: timedelta) -> Claim | None:
        with self._taking:
            held = list(self._claims)
            if stopping.is_set() or len(held) >= self._places:
                return None
            # The last place is kept for a workspace that has none, so that it need not wait for a long run to end.
            is_last = len(held) == self._places - 1 and self._places >= _FEWEST_TO_KEEP_ONE_FREE
            barred = {claim.workspace_id for claim in held if is_last}
            try:
                claim = at_desk(lambda: claim_fairest(self._kinds, self._last_served, barred, waited))
            except Error as error:
                logger.warning("Could not look for work: %s", error)
                return None
            if claim:
                self._claims.add(claim)
                self._last_served[claim.workspace_id] = time.monotonic()
            return claim

    def _do(self, claim: Claim) -> None:
        try:
            _see_through(claim)
            is_more = persistently(lambda: any(kind.rows.filter(status="queued").exists() for kind in self._kinds))
        except DatabaseUnavailable as error:
            logger.warning("%s The scheduler will end the %s %s.", error, claim.kind.name, claim.key)
            is_more = False
        finally:
            self._claims.remove(claim)
            connection.close()
        if is_more:
            wake(self._queue)

    def _beat(self) -> None:
        held = list(self._claims)
        for claim in held if stopping.is_set() else ():
            claim.cancelled.set()
        for kind in self._kinds:
            if ours := [claim for claim in held if claim.kind is kind]:
                rows = kind.rows.filter(pk__in=[claim.key for claim in ours], status="running")
                rows = rows.filter(claim__in=[claim.token for claim in ours])
                rows.update(touched_at=Now())
                wanted = set(rows.exclude(kind.stop_asked).values_list("claim", flat=True))
                for claim in ours:
                    if claim.token not in wanted:
                        claim.cancelled.set()
                    elif claim.news:
                        claim.row.update(**claim.news())


def _see_through(claim: Claim) -> None:
    try:
        claim.kind.do(claim)
    except (OperationalError, InterfaceError, DatabaseUnavailable):
        logger.exception("The %s %s lost its database", claim.kind.name, claim.key)
        persistently(claim.kind.break_off, claim.row, "Greenroom lost its database")
    except Exception:
        logger.exception("The %s %s crashed", claim.kind.name, claim.key)
        persistently(claim.kind.break_off, claim.row, "Greenroom itself failed, which is a bug,")
