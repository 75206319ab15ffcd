"""The caps that a workspace's spending meets."""

import os
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from blueprint.accounts.models import Workspace
from blueprint.common.problems import UsageError
from blueprint.credits.models import Budget, Month
from blueprint.credits.rates import MOST_CREDITS, amount_in_words, credits_in_words

_SEE_USAGE = "An owner can raise it on the workspace's Usage page."
_ASK_THE_OPERATOR = "Ask the operator for more, or give the workspace a key of its own on its Models page."
_ALLOWANCE_OF_A_SIGN_UP = 200
_ALLOWANCES_SHARED = 10


class CapReached(Exception):
    """Says which cap stops a call, and who can raise it."""


@dataclass(frozen=True)
class Cap:
    """A limit on spending, and how much of it is spent."""

    credits: int
    spent: Decimal
    name: str
    remedy: str
    scope: Q
    """Which charges count against it."""
    note: str = ""

    @property
    def left(self) -> Decimal:
        return max(self.credits - self.spent, Decimal(0))

    def has_room_for(self, credits: Decimal) -> bool:
        return self.left > 0 and self.left >= credits

    def reached(self, needed: Decimal = Decimal(0)) -> CapReached:
        state = "is used up"
        if self.left:
            state = f"leaves {amount_in_words(self.left)}, and the next call may cost {amount_in_words(needed)}"
        return CapReached(f"{self.name} of {credits_in_words(self.credits)} {state}. {self.remedy}")


def this_month() -> date:
    """The first day of this month, in UTC."""
    return timezone.now().date().replace(day=1)


def budget_of(workspace_id: int) -> Budget:
    return Budget.objects.filter(workspace=workspace_id).first() or Budget(workspace_id=workspace_id)


def month_of(workspace_id: int) -> Month:
    """This month, which is not stored until something is charged in it."""
    which = {"workspace_id": workspace_id, "first_day": this_month()}
    return Month.objects.filter(**which).first() or Month(**which)


def usual_allowance() -> int | None:
    return _setting("GREENROOM_MONTHLY_CREDITS")


def shared_allowance() -> int:
    """The allowance of all sign-ups together, since one person can sign up many times."""
    chosen = _setting("GREENROOM_SIGN_UP_CREDITS")
    if chosen is not None:
        return chosen
    return _ALLOWANCES_SHARED * max(usual_allowance() or 0, _ALLOWANCE_OF_A_SIGN_UP)


def _setting(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    if text and not (text.isdecimal() and len(text) < 20 and int(text) <= MOST_CREDITS):
        raise UsageError(f"{name} is a whole number up to {MOST_CREDITS:,}, not `{text}`.")
    return int(text) if text else None


def _sharing_workspaces() -> QuerySet[Workspace]:
    """Those from sign-up, until the operator gives one an allowance of its own."""
    with_their_own = Budget.objects.exclude(allowance=None).values("workspace")
    signed_up = Workspace.objects.filter(is_from_sign_up=True).exclude(founder__is_operator=True)
    return signed_up.exclude(pk__in=with_their_own)


def shares_allowance(workspace_id: int) -> bool:
    return _sharing_workspaces().filter(pk=workspace_id).exists()


def allowance_caps(budget: Budget, month: Month, *, is_sharing: bool) -> list[Cap]:
    """The workspace's own allowance, if it has one, and then the one that it shares."""
    allowance = usual_allowance() if budget.allowance is None else budget.allowance
    if allowance is None and is_sharing:
        allowance = _ALLOWANCE_OF_A_SIGN_UP
    if allowance is None:
        return []
    scope = Q(month=month.pk, is_operators=True)
    note = "on the operator’s models"
    own = Cap(allowance, month.operators_credits, "This month's allowance", _ASK_THE_OPERATOR, scope, note)
    if not is_sharing:
        return [own]
    months = Month.objects.filter(first_day=month.first_day, workspace__in=_sharing_workspaces())
    spent = months.aggregate(total=Sum("operators_credits"))["total"] or Decimal(0)
    scope = Q(month__in=months, is_operators=True)
    note = "for everyone who signed up here"
    return [own, Cap(shared_allowance(), spent, "This month's shared allowance", _ASK_THE_OPERATOR, scope, note)]


def month_cap(budget: Budget, month: Month) -> Cap | None:
    if budget.month_cap is None:
        return None
    return Cap(budget.month_cap, month.credits, "This month's cap", _SEE_USAGE, Q(month=month.pk))


def run_cap(credits: int, spent: Decimal, work: object) -> Cap:
    return Cap(credits, spent, "The cap for one run", _SEE_USAGE, Q(work=work))


def tightest_cap(workspace_id: int, *, is_operators: bool) -> Cap | None:
    """The cap that a run which started now would meet first."""
    budget = budget_of(workspace_id)
    month = month_of(workspace_id)
    caps = [month_cap(budget, month)]
    if is_operators:
        caps += allowance_caps(budget, month, is_sharing=shares_allowance(workspace_id))
    if budget.run_cap is not None:
        caps.append(run_cap(budget.run_cap, Decimal(0), None))
    return min(filter(None, caps), key=lambda cap: cap.left, default=None)
