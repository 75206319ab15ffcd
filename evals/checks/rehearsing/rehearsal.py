"""Tries the calls of an `ends_like` and undoes them, to learn what they change and which values are generated."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.http.web_settings import CannedAnswer
from blueprint.runtime.schema.sequences import Position, skipped
from evals.checks.evidence import without_fraction
from evals.checks.rehearsing import chance
from evals.checks.rehearsing.expected_changes import without_columns
from evals.checks.rehearsing.named_ids import (
    CallList,
    before_wasted_ids,
    effect_of,
    outline,
    rows_of,
    with_ids_followed,
)


@dataclass(frozen=True)
class Rehearsal:
    """What the expected calls did when they were tried."""

    once: list[ToolOutcome]
    """The outcomes of the first try."""
    effect: list[Change]
    """Of `once`, less the ignored columns."""
    again: list[list[Change]]
    """What other tries changed. Each is one way to tell which of the values are generated."""
    left_to_chance: str | None
    """Why the calls have no one right result, if they have none."""
    span: tuple[float, float]
    """When the tries began and ended."""
    zone: tzinfo

    @property
    def wanted_the_web(self) -> bool:
        return any(request.invented for outcome in self.once for request in outcome.requests)


def rehearse(
    calls: CallList, ignore: Sequence[str], app: RunningApp, caller: Caller, answers: Sequence[CannedAnswer] = ()
) -> Rehearsal:
    """Tries them on the database as it is now: at least twice, with different ids, if they write."""
    attempt = partial(app.rehearse, caller=caller, answers=answers)
    began = time.time()
    once = attempt(calls)
    again = [once]
    start: list[Position] = []
    if any(outcome.events for outcome in once):
        start, once = before_wasted_ids(app, attempt, calls, once)
        further_on = partial(attempt, start=skipped(start))
        with_other_ids = further_on(calls)
        followed = with_ids_followed(further_on, calls, once, with_other_ids)
        if outline(with_other_ids) != outline(once):
            # A later call names an id that an earlier one made, so as the calls are written the ids have to stay.
            with_other_ids = attempt(calls, start=start)
        again = [with_other_ids, followed] if followed else [with_other_ids]

    def compared(outcomes: list[ToolOutcome]) -> list[Change]:
        return without_columns(without_fraction(effect_of(outcomes), app.database.clock.fraction), ignore)

    first = compared(once)
    others = [compared(outcomes) for outcomes in again]
    repeats = chance.repeats(app, calls, lambda: compared(attempt(calls, start=start)))
    if any(rows_of(other) != rows_of(first) for other in others + repeats):
        reason: str | None = "the expected calls changed different rows from one try to the next, as if at random"
    else:
        reason = chance.picked_value(app, calls, [first, *repeats])
        others = [chance.with_all_that_varies(first, other, repeats) for other in others]
    return Rehearsal(once, first, others, reason, (began, time.time()), app.spec.zone)
