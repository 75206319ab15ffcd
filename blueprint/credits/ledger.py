"""Credits are set aside before a call and settled after it, so calls side by side cannot pass a cap together.

Each step is safe to repeat.
"""

from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet, Sum
from django.db.models.functions import Now

from blueprint.credits import caps
from blueprint.credits.models import Activity, Charge, Month
from blueprint.models import Worker
from blueprint.work.sweeper import SILENCE_MEANS_DEAD

_CALLS_REMEMBERED = 50
_MARGIN_FOR_A_FIRST_CALL = 20


@transaction.atomic
def hold(workspace_id: int, charge: Charge, likely: Decimal) -> bool:
    """False if it has to wait for calls under way. Raises CapReached if even its likely cost does not fit."""
    locking = Month.objects.select_for_update(no_key=True)
    charge.month, _ = locking.get_or_create(workspace_id=workspace_id, first_day=caps.this_month())
    meets = _caps_on(charge)
    for cap in meets:
        if likely > cap.left or not cap.left:
            raise cap.reached(likely)
    charge.credits = _at_worst(charge, likely) if meets else likely
    held = charge.month.charges.exclude(held_by="").exclude(pk=charge.pk)
    for cap in meets:
        # So near a cap, calls go one at a time.
        if (others := _total(held.filter(**cap.scope))) and others + charge.credits > cap.left:
            return False
    Charge.objects.bulk_create([charge], ignore_conflicts=True)
    return True


@transaction.atomic
def settle(charge: Charge, credits: Decimal, **measured: Any) -> None:
    month = Month.objects.filter(pk=charge.month_id)
    # The month first, as `hold` takes it: it must never see a charge as neither held nor spent.
    month.select_for_update(no_key=True).first()
    if _held(charge).update(held_by="", credits=credits, **measured):
        operators = credits if charge.is_operators else 0
        month.update(credits=F("credits") + credits, operators_credits=F("operators_credits") + operators)


def release(charge: Charge) -> None:
    _held(charge).delete()


def release_dead_workers_holds() -> None:
    living = Worker.objects.filter(seen_at__gt=Now() - SILENCE_MEANS_DEAD).values("name")
    Charge.objects.exclude(held_by="").filter(created_at__lt=Now() - SILENCE_MEANS_DEAD).exclude(
        held_by__in=living
    ).delete()


def spent_on(work: UUID) -> Decimal:
    return _total(Charge.objects.filter(work=work, held_by=""))


def _caps_on(charge: Charge) -> list[caps.Cap]:
    budget = caps.budget_of(charge.month.workspace_id)
    found = [caps.allowance_cap(budget, charge.month)] if charge.is_operators else []
    # An owner's caps are on building. A burst of evals must not silence the published app.
    if charge.activity != Activity.CONVERSATION:
        found.append(caps.month_cap(budget, charge.month))
        if budget.run_cap is not None:
            found.append(caps.run_cap(budget.run_cap, spent_on(charge.work), charge.work))
    return list(filter(None, found))


def _at_worst(charge: Charge, likely: Decimal) -> Decimal:
    """How long an answer will be cannot be known, and some models think at length."""
    alike = charge.month.charges.filter(held_by="", model=charge.model).order_by("-created_at")
    lately = list(alike.values_list("credits", flat=True)[:_CALLS_REMEMBERED])
    return max(likely, *lately) if lately else likely * _MARGIN_FOR_A_FIRST_CALL


def _held(charge: Charge) -> QuerySet[Charge]:
    return Charge.objects.filter(pk=charge.pk).exclude(held_by="")


def _total(charges: QuerySet[Charge]) -> Decimal:
    return charges.aggregate(total=Sum("credits"))["total"] or Decimal(0)
