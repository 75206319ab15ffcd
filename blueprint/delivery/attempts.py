"""One attempt at a delivery, and when the next one is due."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F
from django.db.models.functions import Now

from blueprint.delivery.errors import NotYet, Undeliverable
from blueprint.delivery.mail import mail_server, send_mail
from blueprint.delivery.models import Delivery
from blueprint.delivery.queue import offer
from blueprint.delivery.webhooks import send_signal
from blueprint.queue.db_pool import persistently
from blueprint.store.app_secrets import live_secrets

_LONGEST_ATTEMPT = timedelta(minutes=5)
_FIRST_WAIT_SECONDS = 2
_LONGEST_MAIL_WAIT_SECONDS = 300
_LONGEST_SIGNAL_WAIT_SECONDS = 3600
_SIGNAL_ATTEMPTS = 80


def attempt(delivery_id: UUID | str) -> None:
    """It is marked first, so that a second offer finds nothing."""
    this, server = Delivery.objects.filter(pk=delivery_id), mail_server()
    due = (this if server else this.filter(kind="signal")).filter(
        status="waiting", is_under_way=False, due_at__lte=Now()
    )
    if not due.update(attempts=F("attempts") + 1, is_under_way=True, due_at=Now() + _LONGEST_ATTEMPT, offered_at=None):
        return
    delivery = this.select_related("app__workspace", "webhook").get()
    outcome: dict[str, Any]
    try:
        if server and delivery.is_email:
            send_mail(delivery, server)
        else:
            send_signal(delivery)
        outcome = {"status": "sent", "sent_at": Now(), "last_error": "", "content_json": ""}
    except (NotYet, Undeliverable) as error:
        # Mail is never given up on while the server is merely down.
        goes_on = isinstance(error, NotYet) and (delivery.is_email or delivery.attempts < _SIGNAL_ATTEMPTS)
        reason = live_secrets(delivery.app).mask_error(str(error))
        outcome = {
            "status": "waiting" if goes_on else "failed",
            "due_at": Now() + _wait(delivery),
            "last_error": reason,
        }
    persistently(this.update, is_under_way=False, **outcome)


def give_up_on_unfinished_attempts() -> None:
    """Whether it arrived cannot be known, so sending it again is left to a builder."""
    unfinished = Delivery.objects.filter(status="waiting", is_under_way=True, due_at__lte=Now())
    reason = "The worker stopped while sending this. It may have arrived, so it was not sent again."
    unfinished.update(status="failed", is_under_way=False, last_error=reason)


def try_again(delivery: Delivery) -> None:
    """For one that was given up on."""
    stopped = Delivery.objects.filter(pk=delivery.pk, status="failed")
    if stopped.update(status="waiting", attempts=0, due_at=Now()):
        offer([delivery.pk])


def _wait(delivery: Delivery) -> timedelta:
    longest = _LONGEST_MAIL_WAIT_SECONDS if delivery.is_email else _LONGEST_SIGNAL_WAIT_SECONDS
    return timedelta(seconds=min(_FIRST_WAIT_SECONDS * 1.6 ** min(delivery.attempts - 1, 30), longest))
