"""`database: per_case`: each case on a copy of the seeded database, several at once."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import Cancelled
from evals.checks.database.reading import vocabulary_for
from evals.results.records import Trial
from evals.spec.models import Case
from evals.targets.environment import RunPlan
from evals.targets.seeding import open_app

_CASES_AT_ONCE = 8
_ASK_AGAIN_SECONDS = 0.5

Play = Callable[[RunningApp, Case], Trial]


def play_side_by_side(plan: RunPlan, seeded: RunningApp, play: Play) -> Generator[tuple[int, Trial]]:
    """Gives each case's position and result as it ends."""
    lanes = _Lanes(plan, seeded, play)
    # Trials run side by side too, and all of them share the model.
    width = min(max(2, _CASES_AT_ONCE // plan.repeat), len(lanes.waiting))
    with ThreadPoolExecutor(width) as pool:
        for number in range(width):
            pool.submit(lanes.run_spare if number else lanes.run).add_done_callback(lanes.ended.put)
        try:
            while width:
                ended = lanes.ended.get()
                if isinstance(ended, Future):
                    width -= 1
                    if not isinstance(ended.exception(), Cancelled):
                        ended.result()
                else:
                    yield ended
        finally:
            lanes.no_more.set()


class _Lanes:
    """One lane always runs, on the trial's own connection. The others do while the server has connections to spare."""

    def __init__(self, plan: RunPlan, seeded: RunningApp, play: Play) -> None:
        self.waiting = deque(enumerate(plan.eval_set.spec.cases))
        self.ended: SimpleQueue[tuple[int, Trial] | Future[None]] = SimpleQueue()
        """Cases, and then each lane."""
        self.no_more = threading.Event()
        self._plan = plan
        self._seeded = seeded
        self._play = play
        self._lease = seeded.database.lease
        self._vocabulary = vocabulary_for(
            (placed.check for case in plan.eval_set.spec.cases for placed in case.checks), seeded
        )
        self._positions = seeded.sequence_positions()
        seeded.disconnect()

    def run_spare(self) -> None:
        while not self.no_more.is_set():
            with self._lease.connection.spare_connection() as is_granted:
                if is_granted:
                    self.run(must_give_way=self._lease.connection.is_crowded)
            self.no_more.wait(_ASK_AGAIN_SECONDS)

    def run(self, must_give_way: Callable[[], bool] = lambda: False) -> None:
        """Copying costs far more than a case, so a copy that a case left untouched is used again."""
        while not must_give_way() and (taken := self._take()):
            with open_app(self._plan, self._seeded.copy_database()) as app:
                app.resume(self._vocabulary)
                while taken:
                    position, case = taken
                    self.ended.put((position, self._play(app, case)))
                    is_untouched = not app.has_written and app.sequence_positions() == self._positions
                    taken = self._take() if is_untouched and not must_give_way() else None
            self._lease.drop(app.database)

    def _take(self) -> tuple[int, Case] | None:
        try:
            if not (self.no_more.is_set() or self._plan.environment.cancelled.is_set()):
                return self.waiting.popleft()
        except IndexError:
            pass
        self.no_more.set()
        return None
