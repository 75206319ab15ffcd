"""Charges one piece of hosted work's model calls to its workspace."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import ParamSpec
from uuid import UUID

from blueprint.credits import ledger
from blueprint.credits.caps import CapReached
from blueprint.credits.models import Activity, Charge
from blueprint.credits.rates import TOKENS_HELD_FOR_AN_ANSWER, Quote, credits_for
from blueprint.queue.db_pool import on_pool_with_retries
from blueprint.queue.workers import this_worker
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable
from blueprint.store.models import App
from chat_agent.llm.settings import LONGEST_ANTHROPIC_ANSWER, ModelChoice
from chat_agent.llm.types import ModelError, Purpose, Settle
from chat_agent.llm.usage import CHARACTERS_A_TOKEN, Usage, price_of

Given = ParamSpec("Given")
_MOST_TOKENS = 10**12
_LONGEST_ANSWER = 128_000
"""In tokens, with thinking, where no cap is sent."""
_WAIT_SECONDS = 0.1
_last_turn: dict[int, float] = {}
_giving_turns = threading.Lock()


@dataclass
class Billing:
    """Pays for model calls: it holds the most that each could cost, and settles once the cost is known."""

    app: App
    activity: Activity
    work: UUID
    subject: str = ""
    on_refusal: Callable[[], None] | None = None
    refusal: str | None = None
    """Set once a cap is met. No further call is made, not even one small enough to fit."""

    def hold(self, choice: ModelChoice, purpose: Purpose, tokens_in: int, cancelled: threading.Event) -> Settle:
        quote = _quote(choice, tokens_in)
        charge = Charge(
            app=self.app.slug,
            activity=self.activity,
            subject=self.subject,
            work=self.work,
            purpose=purpose,
            model=choice.label,
            is_operators=not choice.is_workspaces,
            held_by=this_worker(),
        )
        if self.refusal:
            raise ModelError(self.refusal)
        try:
            self._wait_until_held(charge, quote, cancelled)
        except (ModelError, Cancelled, DatabaseUnavailable):
            _without_fail(ledger.release, charge)
            raise
        return partial(_settle, charge, quote.likely)

    def _wait_until_held(self, charge: Charge, quote: Quote, cancelled: threading.Event) -> None:
        while not self.refusal:
            try:
                if on_pool_with_retries(ledger.hold, self.app.workspace_id, charge, quote):
                    return
            except CapReached as reached:
                self.refusal = str(reached)
                if self.on_refusal:
                    self.on_refusal()
            else:
                if cancelled.wait(_seconds_until_turn(self.app.workspace_id)):
                    raise Cancelled
        raise ModelError(self.refusal)


def _quote(choice: ModelChoice, tokens_in: int) -> Quote:
    usual = Usage(calls=1, input_tokens=tokens_in, output_tokens=TOKENS_HELD_FOR_AN_ANSWER)
    likely = credits_for(price_of(choice, usual), tokens_in + TOKENS_HELD_FOR_AN_ANSWER)
    # At worst, every character of the prompt is a token.
    read = tokens_in * CHARACTERS_A_TOKEN
    written = LONGEST_ANTHROPIC_ANSWER if choice.provider == "anthropic" else _LONGEST_ANSWER
    dearest = price_of(choice, Usage(calls=1, input_tokens=read, output_tokens=written))
    return Quote(likely, credits_for(dearest or None, read + written), read + written)


def _seconds_until_turn(workspace_id: int) -> float:
    """A workspace's waiting calls take turns to ask again. All at once, they would fill the database pool."""
    with _giving_turns:
        now = time.monotonic()
        _last_turn[workspace_id] = max(_last_turn.get(workspace_id, now), now) + _WAIT_SECONDS
        return _last_turn[workspace_id] - now


def _without_fail(step: Callable[Given, None], *args: Given.args, **named: Given.kwargs) -> None:
    """Keeps trying in the background. Nobody else ends a living worker's hold, and other calls may wait for it."""

    def keep_trying() -> None:
        while True:
            with suppress(DatabaseUnavailable):
                return on_pool_with_retries(step, *args, **named)

    try:
        on_pool_with_retries(step, *args, **named)
    except DatabaseUnavailable:
        threading.Thread(target=keep_trying, name="settling", daemon=True).start()
        raise


def _settle(charge: Charge, likely: Decimal, used: Usage | None, abandoned: int = 0) -> None:
    # Were they free, a stranger could spend the operator's key without end by cancelling every call.
    unanswered = likely * abandoned if charge.is_shared else Decimal(0)
    if used is None and not unanswered:
        _without_fail(ledger.release, charge)
    elif used is None:
        _without_fail(ledger.settle, charge, unanswered)
    elif used.input_tokens is None or used.output_tokens is None:
        _without_fail(ledger.settle, charge, likely + unanswered)
    else:
        # A workspace's own server may report any number at all.
        read, written = (min(max(count, 0), _MOST_TOKENS) for count in (used.input_tokens, used.output_tokens))
        # A gateway may report nothing as the cost of a model whose price it does not know.
        cost = None if charge.is_shared and not used.cost_usd else used.cost_usd
        credits = credits_for(cost, read + written) + unanswered
        _without_fail(ledger.settle, charge, credits, input_tokens=read, output_tokens=written, cost_usd=cost)
