"""The caps that a workspace's spending meets."""

import os
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from django.utils import timezone

from blueprint.credits.models import Budget, Month
from blueprint.credits.rates import MOST_CREDITS, amount_in_words, credits_in_words
from blueprint.spec.problems import UsageError

_SEE_USAGE = "An owner can raise it on the workspace's Usage page."


class CapReached(Exception):
    pass


@dataclass(frozen=True)
class Cap:
    credits: int
    spent: Decimal
    name: str
    remedy: str
    scope: dict[str, object]
    """Which of the month's charges count against it."""

    @property
    def left(self) -> Decimal:
        return max(self.credits - self.spent, Decimal(0))

    def reached(self, needed: Decimal = Decimal(0)) -> CapReached:
        state = "is used up"
        if self.left:
            state = f"leaves {amount_in_words(self.left)}, and the next call may cost {amount_in_words(needed)}"
        return CapReached(f"{self.name} of {credits_in_words(self.credits)} {state}. {self.remedy}")


def this_month() -> date:
    """In UTC."""
    return timezone.now().date().replace(day=1)


def budget_of(workspace_id: int) -> Budget:
    return Budget.objects.filter(workspace=workspace_id).first() or Budget(workspace_id=workspace_id)


def month_of(workspace_id: int) -> Month:
    """This month, which is not stored until something is charged in it."""
    which = {"workspace_id": workspace_id, "first_day": this_month()}
    return Month.objects.filter(**which).first() or Month(**which)


def usual_allowance() -> int | None:
    text = os.environ.get("GREENROOM_MONTHLY_CREDITS", "").strip()
    if text and not (text.isdecimal() and len(text) < 20 and int(text) <= MOST_CREDITS):
        raise UsageError(f"GREENROOM_MONTHLY_CREDITS is a whole number up to {MOST_CREDITS:,}, not `{text}`.")
    return int(text) if text else None


def allowance_cap(budget: Budget, month: Month) -> Cap | None:
    allowance = usual_allowance() if budget.allowance is None else budget.allowance
    if allowance is None:
        return None
    remedy = "Ask the operator for more, or give the workspace a key of its own on its Models page."
    return Cap(allowance, month.operators_credits, "This month's allowance", remedy, {"is_operators": True})


def month_cap(budget: Budget, month: Month) -> Cap | None:
    return (
        None if budget.month_cap is None else Cap(budget.month_cap, month.credits, "This month's cap", _SEE_USAGE, {})
    )


def run_cap(credits: int, spent: Decimal, work: object) -> Cap:
    return Cap(credits, spent, "The cap for one run", _SEE_USAGE, {"work": work})


def tightest_cap(workspace_id: int, *, is_operators: bool) -> Cap | None:
    """The one that a run which started now would meet first."""
    budget, month = budget_of(workspace_id), month_of(workspace_id)
    caps = [
        month_cap(budget, month),
        allowance_cap(budget, month) if is_operators else None,
        None if budget.run_cap is None else run_cap(budget.run_cap, Decimal(0), None),
    ]
    return min(filter(None, caps), key=lambda cap: cap.left, default=None)
