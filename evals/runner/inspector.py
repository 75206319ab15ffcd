"""Runs a case's checks that need the database, at the moments when they need it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.changes.net_effect import Change, net_changes
from blueprint.runtime.changes.vocabulary import Vocabulary
from blueprint.runtime.errors import CodeError
from blueprint.runtime.postgres.databases import Database
from chat_agent.agent.app_agent import AppAgent
from chat_agent.agent.loop import Conversation
from evals.checks.database.pinned_changes import without_fraction
from evals.checks.database.reading import require_columns
from evals.checks.evidence import CannotCheck, Finding
from evals.checks.kinds import ends_like
from evals.checks.kinds.grounded import grounded
from evals.checks.kinds.query import query
from evals.checks.rehearsing.rehearsal import Rehearsal, rehearse
from evals.results.records import CheckResult
from evals.runner.accidents import has_usual_user, policy_lacked_a_uid
from evals.runner.scorer import decide
from evals.spec.checks import NEEDS_DATABASE, EndsLike
from evals.spec.models import Case, PlacedCheck
from evals.targets.environment import RunPlan
from evals.targets.seeding import open_app


def vocabulary_for(cases: Iterable[Case], app: RunningApp) -> Vocabulary | None:
    """Read now, if a check will need it. If it cannot be, that check tries again and says why."""
    if any(placed.check.grounded for case in cases for placed in case.checks):
        with suppress(CodeError):
            return app.vocabulary()
    return None


class Inspector:
    """`turn` is None for the whole conversation."""

    def __init__(
        self, plan: RunPlan, app: RunningApp, case: Case, caller: Caller, conversation: Conversation[AppAgent]
    ) -> None:
        self.decided: dict[str, CheckResult] = {}
        self._started = time.time()
        self._plan = plan
        self._app = app
        self._case = case
        self._caller = caller
        self._conversation = conversation
        self._checks = [placed for placed in case.checks if placed.check.kind in NEEDS_DATABASE]
        self._rehearsals: dict[str, Rehearsal | Database] = {}

    def before(self, turn: int | None) -> None:
        if turn is None:
            # Now, so that it holds the values which the case goes on to overwrite.
            vocabulary_for([self._case], self._app)
        for placed in self._checks:
            if placed.turn == turn and placed.check.ends_like and placed.key not in self._rehearsals:
                rehearsal = rehearse(placed.check.ends_like, self._app, self._caller)
                # Calls that use the web wait, on a copy, for the answers that the case itself will get.
                self._rehearsals[placed.key] = self._app.copy_database() if rehearsal.wanted_the_web else rehearsal

    def after(self, turn: int | None) -> None:
        for placed in self._checks:
            if placed.turn == turn and placed.key not in self.decided:
                self.decided[placed.key] = decide(placed, partial(self._look, placed), self._app.secrets)

    def changes(self, turn: int | None) -> list[Change]:
        outcomes = self._conversation.outcomes
        events = (event for made_in, outcome in outcomes if turn in (None, made_in) for event in outcome.events)
        return without_fraction(net_changes(events), self._app.database.clock.fraction)

    def _look(self, placed: PlacedCheck) -> Finding:
        if placed.check.query:
            return query(placed.check.query, self._app, self._caller)
        if placed.check.grounded:
            try:
                return grounded(self._conversation, self._app.vocabulary(), placed.turn)
            except CodeError as error:
                raise CannotCheck(f"the database's values could not be read: {error.message}") from error
        check = placed.check.expected
        require_columns(check.ignore, self._app)
        rehearsal = self._rehearsal(check, placed.key)
        tables = [table for outcome in rehearsal.once for table in outcome.tables_needing_uid]
        if tables and has_usual_user(self._case, self._app.spec):
            is_supabase = bool(self._app.blueprint.supabase)
            raise CannotCheck(policy_lacked_a_uid(tables[0], self._caller.email, is_supabase=is_supabase))
        return ends_like.ends_like(check, rehearsal, self.changes(placed.turn), self._started)

    def _rehearsal(self, check: EndsLike, key: str) -> Rehearsal:
        waiting = self._rehearsals[key]
        if isinstance(waiting, Rehearsal):
            return waiting
        answers = [
            made.answer for _, outcome in self._conversation.outcomes for made in outcome.requests if made.answer
        ]
        self._app.disconnect()
        with open_app(self._plan, waiting) as copy:
            copy.resume()
            rehearsal = rehearse(check, copy, self._caller, answers)
        waiting.lease.drop(waiting)
        return rehearsal
