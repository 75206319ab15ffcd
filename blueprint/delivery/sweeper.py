"""Finds what is due, and what a dead process left in a live database's outbox."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from blueprint.delivery.mail import mail_server
from blueprint.delivery.models import Delivery, EntryLink
from blueprint.delivery.outbox import sending
from blueprint.delivery.queue import offer
from blueprint.queue.celery_app import LIVE_QUEUE, offer_tasks
from blueprint.queue.workers import worker_is_alive
from blueprint.runtime import limits
from blueprint.store.models import LiveDatabase

RELAY_TASK = "delivery.relay"
_OFFER_AGAIN_AFTER = timedelta(seconds=30)
_EVERY_WRITER_HAS_ENDED = timedelta(seconds=limits.TOOL_SECONDS + 10)


def offer_due_deliveries() -> None:
    due = Delivery.objects.filter(Q(offered_at=None) | Q(offered_at__lt=Now() - _OFFER_AGAIN_AFTER))
    due = due.filter(status="waiting", is_under_way=False, due_at__lte=Now())
    ids = list(
        (due if mail_server() else due.filter(kind="signal")).order_by("due_at").values_list("pk", flat=True)[:500]
    )
    due.filter(pk__in=ids).update(offered_at=Now())
    offer(ids)


def offer_outboxes() -> None:
    if worker_is_alive(LIVE_QUEUE):
        offer_tasks(RELAY_TASK, _unchecked().values_list("pk", flat=True), LIVE_QUEUE)


def empty_outbox(database_id: int) -> None:
    """Moving the mark on claims the work, and brings it round again if this attempt fails."""
    stored = _unchecked().select_related("app").filter(pk=database_id).first()
    if stored is None or stored.outbox_written_at is None:
        return
    this, claimed_at = LiveDatabase.objects.filter(pk=database_id), stored.outbox_written_at + _EVERY_WRITER_HAS_ENDED
    if this.filter(outbox_written_at=stored.outbox_written_at).update(outbox_written_at=claimed_at):
        with sending(stored.app.latest) as running:
            running.relay()
        this.filter(outbox_written_at=claimed_at).update(outbox_written_at=None)


def drop_expired_links() -> None:
    EntryLink.objects.filter(expires_at__lt=Now()).delete()


def _unchecked() -> QuerySet[LiveDatabase]:
    return LiveDatabase.objects.filter(outbox_written_at__lt=Now() - _EVERY_WRITER_HAS_ENDED)
