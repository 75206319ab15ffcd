"""Charges one piece of hosted work's model calls to its workspace."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from uuid import UUID

from blueprint.credits import ledger
from blueprint.credits.caps import CapReached
from blueprint.credits.models import Activity, Charge
from blueprint.credits.rates import TOKENS_HELD_FOR_AN_ANSWER, credits_for
from blueprint.health import this_worker
from blueprint.models import App
from blueprint.runtime.errors import Cancelled
from blueprint.work.desk import persistently
from chat_agent.llm.prices import price_of
from chat_agent.llm.settings import ModelChoice
from chat_agent.llm.types import ModelError, Purpose, Settle
from chat_agent.llm.usage import Usage

_MOST_TOKENS = 10**12
_WAIT_SECONDS = 0.1


@dataclass
class Till:
    app: App
    activity: Activity
    work: UUID
    subject: str = ""
    on_refusal: Callable[[], None] | None = None
    refusal: str | None = None
    """Set once a cap is met. No further call is made, not even one small enough to fit."""

    def hold(self, choice: ModelChoice, purpose: Purpose, tokens_in: int, cancelled: threading.Event) -> Settle:
        usual = Usage(calls=1, input_tokens=tokens_in, output_tokens=TOKENS_HELD_FOR_AN_ANSWER)
        likely = credits_for(price_of(choice, usual), tokens_in + TOKENS_HELD_FOR_AN_ANSWER)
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
        while not self.refusal:
            try:
                if persistently(ledger.hold, self.app.workspace_id, charge, likely):
                    return partial(_settle, charge, likely)
            except CapReached as reached:
                self.refusal = str(reached)
                if self.on_refusal:
                    self.on_refusal()
            else:
                if cancelled.wait(_WAIT_SECONDS):
                    raise Cancelled
        raise ModelError(self.refusal)


def _settle(charge: Charge, likely: Decimal, used: Usage | None) -> None:
    if used is None:
        persistently(ledger.release, charge)
    elif used.input_tokens is None or used.output_tokens is None:
        persistently(ledger.settle, charge, likely)
    else:
        # A workspace's own server may report any number at all.
        read, written = (min(max(count, 0), _MOST_TOKENS) for count in (used.input_tokens, used.output_tokens))
        credits = credits_for(used.cost_usd, read + written)
        persistently(ledger.settle, charge, credits, input_tokens=read, output_tokens=written, cost_usd=used.cost_usd)
