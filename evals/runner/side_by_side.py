"""`database: per_case`: each case on a copy of the seeded database, several at once."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager

from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import Cancelled
from evals.results import Trial
from evals.runner.plan import Plan
from evals.runner.setup import open_app
from evals.spec.models import Case

_CASES_AT_ONCE = 8


def play_side_by_side(
    plan: Plan, seeded: RunningApp, play: Callable[[RunningApp, Case], Trial]
) -> Generator[tuple[int, Trial]]:
    """Gives each case's position and result as it ends."""
    copies = _Copies(plan, seeded)

    def play_on_a_copy(case: Case) -> Trial:
        if plan.bench.cancelled.is_set():
            raise Cancelled
        with copies.borrow() as app:
            return play(app, case)

    # Trials run side by side too, and all of them share the server's connections.
    with copies.opened, ThreadPoolExecutor(max(2, _CASES_AT_ONCE // plan.repeat)) as pool:
        futures = {pool.submit(play_on_a_copy, case): index for index, case in enumerate(plan.eval_set.spec.cases)}
        try:
            for future in as_completed(futures):
                if not isinstance(future.exception(), Cancelled):
                    yield futures[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)


class _Copies:
    """Copying costs far more than a case, so a copy that a case left untouched is used again."""

    def __init__(self, plan: Plan, seeded: RunningApp) -> None:
        self.opened = ExitStack()
        self._plan = plan
        self._seeded = seeded
        self._positions = seeded.sequence_positions()
        self._untouched: list[RunningApp] = []

    @contextmanager
    def borrow(self) -> Iterator[RunningApp]:
        try:
            app = self._untouched.pop()
        except IndexError:
            app = self.opened.enter_context(open_app(self._plan, self._seeded.copy_database()))
            app.resume()
        yield app
        if not app.has_written and app.sequence_positions() == self._positions:
            self._untouched.append(app)
        else:
            app.close()
            app.database.lease.drop(app.database)
