"""Turns outbound calls into deliveries, and queues those for the workers."""

import json
import secrets
import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone
from pydantic import BaseModel

from blueprint.accounts.access import digest_of_key
from blueprint.delivery.models import Delivery, EntryLink, InboxItem
from blueprint.delivery.renames import as_published
from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.waking import wake_on_commit
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.tools.outbound import OutboundCall
from blueprint.store.models import App


class OutboxEntry(BaseModel):
    """An outbound call, with what may be shown of it."""

    id: UUID
    made_at: datetime
    conversation_id: UUID | None
    call: OutboundCall
    masked: OutboundCall
    snapshot: str
    version: int | None = None
    """The number of the version that made it, whose names it has."""

    @classmethod
    def of(cls, call: OutboundCall, known: Secrets, conversation_id: UUID | None, version: int) -> Self:
        masked = call.model_copy(update=known.mask(call.model_dump(include={"args", "subject", "body"})))
        return cls(
            id=uuid.uuid4(),
            made_at=timezone.now(),
            version=version,
            conversation_id=conversation_id,
            call=call,
            masked=masked,
            snapshot=call.snapshot(known),
        )


Row = Delivery | InboxItem | EntryLink


@transaction.atomic
def enqueue(app: App, entries: Iterable[OutboxEntry]) -> None:
    """Stores the entries' deliveries. Doing so twice is harmless: their ids follow from the entry's own."""
    _store([row for entry in entries for row in _rows(app, entry)])


def queue_link(app: App, email: str, role: str = "") -> None:
    """An invite that a builder sends; or, with no role, a sign-in link."""
    kind, name = ("invite", role) if role else ("sign_in", "sign-in link")
    delivery = Delivery(id=uuid.uuid4(), app=app, kind=kind, name=name, recipient=email, snapshot=f"email: {email}")
    delivery.created_at = delivery.touched_at = timezone.now()
    _store(list(_with_link(delivery, email, role)))


@transaction.atomic
def _store(rows: list[Row]) -> None:
    deliveries = [row for row in rows if isinstance(row, Delivery)]
    known = set(Delivery.objects.filter(pk__in=[row.pk for row in deliveries]).values_list("pk", flat=True))
    fresh = [row for row in rows if row.pk not in known]
    for model in (Delivery, InboxItem, EntryLink):
        batch: list[Any] = [row for row in fresh if isinstance(row, model)]
        model.objects.bulk_create(batch, ignore_conflicts=True, batch_size=500)
    invites = {row.email.lower(): row for row in fresh if isinstance(row, EntryLink) and row.role}
    for link in invites.values():
        # An invite to the wrong role is put right by sending another.
        link.app.entry_links.filter(email__iexact=link.email).exclude(role__in=("", link.role)).delete()
    if deliveries:
        wake_on_commit(LIVE_QUEUE)


def _rows(app: App, entry: OutboxEntry) -> Iterator[Row]:
    call, masked = entry.call, entry.masked

    def delivery(key: str, recipient: str, content: object = None, **more: Any) -> Delivery:
        return Delivery(
            id=uuid.uuid5(entry.id, key),
            app=app,
            conversation_id=entry.conversation_id,
            kind=call.kind,
            name=call.name,
            recipient=recipient,
            snapshot=entry.snapshot,
            content_json=json.dumps(content),
            created_at=entry.made_at,
            touched_at=Now(),
            **more,
        )

    if call.kind == "invite":
        invite = delivery("invite", masked.args["email"])
        invite.name = _published_name(app, entry, "roles")
        yield from _with_link(invite, call.args["email"], invite.name)
    elif call.kind == "signal":
        event = {"type": call.name, "timestamp": entry.made_at.isoformat(), "data": call.args}
        webhooks = app.webhooks.filter(signal__in=("", _published_name(app, entry, "signals")))
        yield from (delivery(f"webhook {hook.pk}", str(hook), event, webhook=hook) for hook in webhooks)
        if not webhooks:
            yield delivery("nobody", "", status="unaddressed")
    else:
        for address, shown in _recipients(call, masked):
            mail = delivery(address.lower(), shown, {"to": address, "subject": call.subject, "body": call.body})
            yield mail
            yield InboxItem(
                mail.pk,
                app=app,
                email=address.lower(),
                subject=masked.subject or "",
                body=masked.body or "",
                created_at=entry.made_at,
            )


def _published_name(app: App, entry: OutboxEntry, section: str) -> str:
    """The entry may have waited in the outbox while a rename was published, or come from a preview of one."""
    if entry.version is None or not app.versions.exclude(names_json={}).exists():
        return entry.call.name
    # The lock keeps a publication from coming between reading the name and storing it.
    locked = App.objects.select_for_update(no_key=True).get(pk=app.pk)
    return as_published(locked.versions.defer("files").get(number=entry.version), section, entry.call.name)


def _recipients(call: OutboundCall, masked: OutboundCall) -> Iterable[tuple[str, str]]:
    """Each address once, with how it may be shown."""
    real, shown = call.args["to"], masked.args["to"]
    if not isinstance(real, list):
        return [(real, shown)]
    return {address.lower(): (address, name) for address, name in zip(real, shown, strict=True)}.values()


def _with_link(delivery: Delivery, email: str, role: str) -> Iterator[Row]:
    key = secrets.token_hex(24)
    delivery.content_json = json.dumps({"to": email, "key": key})
    yield delivery
    yield EntryLink(delivery.pk, app=delivery.app, email=email, role=role, digest=digest_of_key(key))
