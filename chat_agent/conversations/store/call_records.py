"""The record of a live call, which is written to the live database in the call's own transaction.

It holds the whole conversation as it is once the call has ended. So a conversation needs only its newest record, and
takes that only if it holds more calls than are stored: taking one twice, or an old one, changes nothing.
"""

import dataclasses
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Protocol
from uuid import UUID

from django.conf import settings
from pydantic import BaseModel, Field, ValidationError

from blueprint.delivery.outbox import SendingApp
from blueprint.runtime.app import Caller, ToolOutcome
from blueprint.runtime.changes.capture import RowEvent
from blueprint.runtime.errors import CodeError, DatabaseUnavailable
from blueprint.runtime.http.web_settings import READING_METHODS
from blueprint.runtime.live.live_data import LiveServer
from blueprint.runtime.tools.outbound import OutboundCall
from blueprint.store.databases import live
from blueprint.store.encryption import WrongKey, decrypt, encrypt
from blueprint.store.models import Version
from chat_agent.agent.transcript import Transcript
from chat_agent.conversations.touched_rows import TouchedRows

logger = logging.getLogger(__name__)
# Made on first use, so that a database whose upgrade failed, or that a backup has just brought back, has it too.
_MAKE_TABLE = """select pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('greenroom calls'));
create table if not exists _greenroom.calls (conversation uuid primary key, calls integer, entry text not null)"""
_WRITE = """insert into _greenroom.calls values (%s, %s, %s)
on conflict (conversation) do update set calls = excluded.calls, entry = excluded.entry"""


class RowWritten(BaseModel):
    table: str
    op: Literal["insert", "update", "delete", "truncate", "create", "alter", "drop"]
    old: str | None
    new: str | None


class CallRecord(BaseModel, validate_by_name=True, serialize_by_alias=True):
    conversation_id: UUID
    transcript: Transcript
    memory: str
    effects: list[str]
    usage: dict[str, Any]
    touched_rows: TouchedRows = Field(alias="footprint")
    """It lacks the last call's rows, which are read after the commit. The next three fields lead to them."""
    written: list[RowWritten] = []
    outbound: list[OutboundCall] = []
    me: dict[str, Any] = {}

    def complete_touched_rows(self, app: "RecordingApp") -> None:
        call = self.transcript.tool_calls[-1]
        tables = {table.name: table for table in app.tables}
        events = [RowEvent(tables[row.table], row.op, row.old, row.new) for row in self.written if row.table in tables]
        outcome = ToolOutcome(call.args, call.defaults, call.result, outbound=self.outbound, events=events, me=self.me)
        self.touched_rows.record_late(app, call.turn, call.tool, outcome)


class Recorder(Protocol):
    """What a `RecordingApp` needs from the turn that it is playing."""

    token: UUID
    """The claim on the turn."""

    def record_of(self, tool: str, outcome: ToolOutcome) -> CallRecord: ...

    def before_commit(self) -> None:
        """It stops the commit by raising."""

    def before_sending(self, tool: str, sent_args: object, method: str, url: str) -> None:
        """It stops the web request by raising."""


class RecordingApp(SendingApp):
    """An app on live data that writes a `CallRecord` in the transaction of each call that writes or sends."""

    recorder: Recorder
    _tool_name = ""
    _committing: tuple[ToolOutcome, CallRecord] | None = None

    @property
    def was_recorded(self) -> bool:
        """Whether the last call got as far as writing its record. One that only reads never does."""
        return self._committing is not None

    def call_tool(self, name: str, sent_args: object, caller: Caller) -> ToolOutcome:
        def before_sending(method: str, url: str) -> None:
            self.recorder.before_sending(name, sent_args, method, url)

        self._web = dataclasses.replace(self._web, before_sending=before_sending)
        self._tool_name = name
        self._committing = None
        self.has_written = False
        return super().call_tool(name, sent_args, caller)

    def read_record(self, conversation_id: UUID) -> CallRecord | None:
        """The app's own SQL can write to the table, but cannot encrypt."""
        rows = self._on_table("select entry from _greenroom.calls where conversation = %s", conversation_id)
        if not rows:
            return None
        try:
            record = CallRecord.model_validate_json(decrypt(rows[0][0]))
        except (WrongKey, ValidationError):
            logger.warning("Ignored a call's record that Greenroom did not write.")
            return None
        return record if record.conversation_id == conversation_id else None

    def drop_record(self, conversation_id: UUID, calls_stored: int) -> None:
        """Unless a later turn has replaced it."""
        dropping = "delete from _greenroom.calls where conversation = %s and calls <= %s"
        self._on_table(dropping, conversation_id, calls_stored)

    def recorded_conversations(self) -> dict[UUID, int]:
        """With the number of calls in each record."""
        return dict(self._on_table("select conversation, calls from _greenroom.calls"))

    def make_table(self) -> None:
        self._on_table(_MAKE_TABLE)

    def _on_table(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        # In no transaction, in which a worker that froze would keep the row locked.
        try:
            return self._connection.fetch(query, values or None)
        except CodeError as error:
            raise DatabaseUnavailable("The record of calls in the app's data could not be reached.") from error

    def _attempt(self, *arguments: Any) -> ToolOutcome:
        outcome = super()._attempt(*arguments)
        if outcome.error is None or self._committing is None:
            return outcome
        # A time-out or a lost connection may have cut off only the answer to the commit.
        done, written = self._committing
        end_calls(self.database.name, self.recorder.token)
        found = self.read_record(written.conversation_id)
        if found and len(found.transcript.tool_calls) == len(written.transcript.tool_calls):
            return done
        return outcome

    def _after_begin(self) -> None:
        first, second = _lock_of(self.recorder.token)
        self._connection.command(f"select pg_catalog.pg_advisory_xact_lock_shared({first}, {second})")

    def _before_commit(self, outcome: ToolOutcome) -> None:
        made_a_request = any(request.method not in READING_METHODS for request in outcome.requests)
        if not (self.has_written or outcome.outbound or made_a_request):
            return
        super()._before_commit(outcome)
        record = self.recorder.record_of(self._tool_name, outcome)
        row = [record.conversation_id, len(record.transcript.tool_calls), encrypt(record.model_dump_json())]
        self._connection.fetch(_WRITE, row)
        self.recorder.before_commit()
        self._committing = outcome, record


@contextmanager
def recording(
    version: Version, conversation_id: UUID | None = None, cancelled: threading.Event | None = None
) -> Iterator[RecordingApp]:
    """Raises DatabaseUnavailable."""
    with live(version, RecordingApp, cancelled) as running:
        running.version = version
        running.conversation_id = conversation_id
        running.make_table()
        yield running


def end_calls(database_name: str, token: UUID) -> None:
    """Afterwards the call that was under way for this claim has committed, or never will."""
    LiveServer(settings.DATABASE_URL).end_lock_holders(database_name, _lock_of(token))


def _lock_of(token: UUID) -> tuple[int, int]:
    """Each call's transaction holds it, so that its connection can be found."""
    return token.int % 2**31, (token.int >> 96) % 2**31
