"""Credits are set aside before a call and settled after it, so calls side by side cannot pass a cap together.

A call starts only if it would fit even were every call under way to cost its most. So only the last can pass a cap.
Each step is safe to repeat.
"""

from datetime import timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, QuerySet, Sum
from django.db.models.functions import Now

from blueprint.credits import caps
from blueprint.credits.models import ALIKE_IN, Activity, Charge, Month
from blueprint.credits.rates import MOST_CREDITS, Quote
from blueprint.queue import waits
from blueprint.store.models import Worker

_CALLS_REMEMBERED = 50
_SOMEONE_IS_WAITING = (Activity.CONVERSATION, Activity.BUILD)


@transaction.atomic
def hold(workspace_id: int, charge: Charge, quote: Quote) -> bool:
    """Sets credits aside for a call. False if it has to wait for calls under way.

    Raises CapReached if even its likely cost does not fit. A call that waits may keep its place with a hold, so one
    that is given up must be released.
    """
    locking = Month.objects.select_for_update(no_key=True)
    charge.month, _ = locking.get_or_create(workspace_id=workspace_id, first_day=caps.this_month())
    charge.is_shared = charge.is_operators and caps.shares_allowance(workspace_id)
    _lock_if_shared(charge)
    limits = _caps_on(charge)
    for cap in limits:
        if not cap.has_room_for(quote.likely):
            raise cap.reached(quote.likely)
    charge.credits = _at_worst(charge, quote) if limits else quote.most
    held = Charge.objects.exclude(held_by="").exclude(pk=charge.pk)
    since = _held(charge).values_list("created_at", flat=True).first() if limits else None
    if since:
        # Later ones have left room for it, or are waiting for it.
        held = held.filter(created_at__lt=since)
    # So near a cap, calls go one at a time.
    must_wait = any(_total(held.filter(cap.scope)) + quote.likely > cap.left for cap in limits)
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
    _lock_if_shared(charge)
    settled = {"held_by": "", "credits": credits, **measured}
    is_new = _held(charge).update(**settled)
    if not is_new:
        # A worker that was only silent has had its holds released, but its answer is still paid for.
        Charge.objects.bulk_create([charge], ignore_conflicts=True)
        is_new = _held(charge).update(**settled)
    if is_new:
        operators = credits if charge.is_operators else 0
        month.update(credits=F("credits") + credits, operators_credits=F("operators_credits") + operators)


def release(charge: Charge) -> None:
    _held(charge).delete()


def release_dead_workers_holds() -> None:
    long_ago = Now() - timedelta(seconds=waits.WORK_ABANDONED)
    living = Worker.objects.filter(seen_at__gt=long_ago).values("name")
    Charge.objects.exclude(held_by="").filter(created_at__lt=long_ago).exclude(held_by__in=living).delete()


def spent_on(work: UUID) -> Decimal:
    return _total(Charge.objects.filter(work=work, held_by=""))


def _lock_if_shared(charge: Charge) -> None:
    """Always after the month's lock."""
    if charge.is_shared:
        with connection.cursor() as cursor:
            cursor.execute("select pg_advisory_xact_lock(hashtext('the shared allowance'))")


def _caps_on(charge: Charge) -> list[caps.Cap]:
    budget = caps.budget_of(charge.month.workspace_id)
    found: list[caps.Cap | None] = []
    if charge.is_operators:
        found += caps.allowance_caps(budget, charge.month, is_sharing=charge.is_shared)
    # An owner's caps are on building. A burst of evals must not silence the published app.
    if charge.activity != Activity.CONVERSATION:
        found.append(caps.month_cap(budget, charge.month))
        if budget.run_cap is not None:
            found.append(caps.run_cap(budget.run_cap, spent_on(charge.work), charge.work))
    return list(filter(None, found))


def _at_worst(charge: Charge, quote: Quote) -> Decimal:
    """The most that the call may cost. A server may name a price of its own, which only its earlier answers show."""
    kind = {name: getattr(charge, name) for name in ALIKE_IN}
    alike = charge.month.charges.filter(held_by="", **kind).exclude(input_tokens=None).order_by("-created_at")
    worst = quote.most
    for credits, read, written in alike.values_list("credits", "input_tokens", "output_tokens")[:_CALLS_REMEMBERED]:
        tokens = max((read or 0) + (written or 0), 1)
        worst = max(worst, credits, credits / tokens * quote.most_tokens)
    return min(worst, Decimal(MOST_CREDITS))


def _held(charge: Charge) -> QuerySet[Charge]:
    return Charge.objects.filter(pk=charge.pk).exclude(held_by="")


def _total(charges: QuerySet[Charge]) -> Decimal:
    return charges.aggregate(total=Sum("credits"))["total"] or Decimal(0)
