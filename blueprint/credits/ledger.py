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
from blueprint.credits.models import ALIKE_IN, Activity, Charge, Month
from blueprint.models import Worker
from blueprint.work.sweeper import SILENCE_MEANS_DEAD

_CALLS_REMEMBERED = 50
_MARGIN_FOR_FIRST_CALLS = 20
_SOMEONE_IS_WAITING = (Activity.CONVERSATION, Activity.BUILD)


@transaction.atomic
def hold(workspace_id: int, charge: Charge, likely: Decimal) -> bool:
    """False if it has to wait for calls under way. Raises CapReached if even its likely cost does not fit.

    A call that waits may keep its place with a hold, so one that is given up must be released.
    """
    locking = Month.objects.select_for_update(no_key=True)
    charge.month, _ = locking.get_or_create(workspace_id=workspace_id, first_day=caps.this_month())
    meets = _caps_on(charge)
    for cap in meets:
        if likely > cap.left or not cap.left:
            raise cap.reached(likely)
    charge.credits = _at_worst(charge, likely) if meets else likely
    held = charge.month.charges.exclude(held_by="").exclude(pk=charge.pk)
    if meets and (since := _held(charge).values_list("created_at", flat=True).first()):
        # Later ones have left room for it, or are waiting for it.
        held = held.filter(created_at__lt=since)
    # So near a cap, calls go one at a time.
    must_wait = any(
        (others := _total(held.filter(**cap.scope))) and others + charge.credits > cap.left for cap in meets
    )
    # A trial asks again the moment that it has settled, so a person with no place in line would never be next.
    if not must_wait or charge.activity in _SOMEONE_IS_WAITING:
        Charge.objects.bulk_create(
            [charge], update_conflicts=True, unique_fields=["id"], update_fields=["month", "credits"]
        )
    return not must_wait


@transaction.atomic
def settle(charge: Charge, credits: Decimal, **measured: Any) -> None:
    month = Month.objects.filter(pk=charge.month_id)
    # The month first, as `hold` takes it: it must never see a charge as neither held nor spent.
    if month.select_for_update(no_key=True).first() is None:
        return
    settled = {"held_by": "", "credits": credits, **measured}
    if not (is_new := _held(charge).update(**settled)):
        # A worker that was only silent has had its holds released, but its answer is still paid for.
        Charge.objects.bulk_create([charge], ignore_conflicts=True)
        is_new = _held(charge).update(**settled)
    if is_new:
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
    """How long an answer will be cannot be known, some models think at length, and one set says nothing of another."""
    kind = {name: getattr(charge, name) for name in ALIKE_IN}
    alike = charge.month.charges.filter(held_by="", **kind).order_by("-created_at")
    lately = list(alike.values_list("credits", flat=True)[:_CALLS_REMEMBERED])
    # A few short answers may only mean that the trials have yet to reach the set's long one.
    margin = _MARGIN_FOR_FIRST_CALLS if len(lately) < _CALLS_REMEMBERED else 1
    return max([likely * margin, *lately])


def _held(charge: Charge) -> QuerySet[Charge]:
    return Charge.objects.filter(pk=charge.pk).exclude(held_by="")


def _total(charges: QuerySet[Charge]) -> Decimal:
    return charges.aggregate(total=Sum("credits"))["total"] or Decimal(0)
