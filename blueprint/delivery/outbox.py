"""The transactional outbox.

A tool's outbound calls are written to the live database in the tool's own transaction, so they exist exactly when its
writes do. They are then moved to the platform's queue, which takes each only once.
"""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db.models.functions import Now
from django.utils import timezone
from pydantic import ValidationError

from blueprint.delivery.queue import Entry, enqueue
from blueprint.runtime import limits
from blueprint.runtime.app import Caller, ToolOutcome
from blueprint.runtime.errors import CodeError
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.tools.outbound import OutboundCall
from blueprint.store.databases import live
from blueprint.store.encryption import WrongKey, decrypt, encrypt
from blueprint.store.models import LiveDatabase, Version

logger = logging.getLogger(__name__)
_BATCH = 200


class SendingApp(LiveApp):
    version: Version
    conversation_id: UUID | None = None

    def call_tool(self, name: str, sent_args: object, caller: Caller) -> ToolOutcome:
        """Run a tool on live data, and really send its outbound calls."""
        outcome = super().call_tool(name, sent_args, caller)
        if outcome.outbound:
            try:
                self.relay()
            except Exception as error:
                # The call has committed, so it must not be reported as failed.
                logger.warning("Outbound calls stay in the outbox, and will be taken later: %s", error)
        return outcome

    def relay(self) -> None:
        while True:
            with self.reading() as connection, connection.guarded():
                oldest = "select position, entry from _greenroom.outbox order by position limit %s"
                rows = connection.raw.execute(oldest, [_BATCH]).fetchall()
            entries = [entry for _, text in rows if (entry := _opened(text))]
            self._add_invited([entry.call for entry in entries if entry.call.kind == "invite"])
            enqueue(self.version.app, entries)
            with self._watchdog.limit(limits.TOOL_SECONDS), self._connection.guarded():
                taken = "delete from _greenroom.outbox where position = any(%s)"
                deleted = self._connection.raw.execute(taken, [[position for position, _ in rows]]).rowcount
            if deleted < _BATCH:
                return

    def _add_invited(self, invites: list[OutboundCall]) -> None:
        for invite in invites:
            try:
                self.add_accounts([Caller(invite.name, invite.args["email"])])
            except CodeError as error:
                # Raising would hold up every other message in the outbox.
                logger.warning(
                    "Could not add an invited user to auth.users: %s", self.secrets.mask_error(error.message)
                )

    def _before_commit(self, outcome: ToolOutcome) -> None:
        if not outcome.outbound:
            return
        # First, so that the sweeper looks here even if this process dies just after the commit.
        LiveDatabase.objects.filter(app=self.version.app).update(outbox_written_at=Now())
        entries = [
            Entry.of(call, self.secrets, uuid.uuid4(), timezone.now(), self.conversation_id)
            for call in outcome.outbound
        ]
        for entry in entries:
            entry.version = self.version.number
        with self._connection.guarded():
            self._connection.raw.execute(
                "insert into _greenroom.outbox (entry) select unnest(%s::text[])",
                [[encrypt(entry.model_dump_json()) for entry in entries]],
            )


@contextmanager
def sending(version: Version) -> Iterator[SendingApp]:
    with live(version, SendingApp) as running:
        running.version = version
        yield running


def _opened(text: str) -> Entry | None:
    """The app's own SQL can write to the table, but cannot encrypt."""
    try:
        return Entry.model_validate_json(decrypt(text))
    except (WrongKey, ValidationError):
        logger.warning("Dropped an outbox row that Greenroom did not write.")
        return None
