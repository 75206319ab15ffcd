"""Ends the turns that nobody will finish, with exactly the calls whose writes stand.

The claim is taken away first, so that its worker can begin no commit. Then the call that it had under way is ended.
Only then is the live database's record read, since it can no longer change.
"""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

from django.db import OperationalError, connection
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from blueprint.queue.models import ACTIVE
from blueprint.runtime.errors import CodeError, DatabaseUnavailable
from blueprint.store.models import App, LiveDatabase
from blueprint.store.site_facts import is_backing_up
from chat_agent.conversations.models import NEEDS_RECOVERY, StoredConversation
from chat_agent.conversations.store.call_records import CallRecord, RecordingApp, end_calls, recording
from chat_agent.conversations.store.conversations import update_with_call

logger = logging.getLogger(__name__)
_RETRY_SECONDS = 10
_BEING_ENDED = Q(status="running", broken_claim__isnull=False) & ~Q(error="")
_RESTORED = "The site was restored from a backup in the middle of this turn."
# Not in the scheduler's own thread: one app's database could keep it waiting.
_recoveries = ThreadPoolExecutor(4, "recovery")
_not_before: dict[UUID, float] = {}


def break_off_turns(running: QuerySet[StoredConversation], what_happened: str) -> None:
    break_off_with(running, f"{what_happened} in the middle of this turn.")


def break_off_with(running: QuerySet[StoredConversation], error: str) -> None:
    """They stay `running` until `recover` has found out what they did."""
    # An earlier turn's claim comes first: while that is open, a later turn makes no call. A queued turn has none.
    broken_claim = Coalesce(F("broken_claim"), F("claim"), F("id"))
    running.filter(error="").update(error=error, broken_claim=broken_claim, claim=None)


def start_recoveries() -> None:
    waiting = StoredConversation.objects.filter(NEEDS_RECOVERY).filter(_BEING_ENDED | ~Q(status__in=ACTIVE))
    if is_backing_up():
        waiting = waiting.filter(broken_claim__isnull=False)
    found = set(waiting.values_list("pk", flat=True))
    for conversation_id in set(_not_before) - found:
        _not_before.pop(conversation_id, None)
    for conversation_id in found:
        if _not_before.get(conversation_id, 0) <= time.monotonic():
            _not_before[conversation_id] = float("inf")
            _recoveries.submit(_recover_in_background, conversation_id)


def recover_after_restore() -> None:
    """A live database was copied later than the platform's, so it can hold calls that the platform never heard of."""
    for app in App.objects.filter(published__isnull=False, live_database__is_made=True):
        try:
            with recording(app.latest) as running:
                for conversation_id, calls in running.recorded_conversations().items():
                    if not app.conversations.filter(pk=conversation_id).update(has_live_record=True):
                        running.drop_record(conversation_id, calls)
        except (CodeError, DatabaseUnavailable) as error:
            logger.warning("The calls of %s could not be read: %s", app, error)
    for conversation_id in StoredConversation.objects.filter(NEEDS_RECOVERY).values_list("pk", flat=True):
        recover(conversation_id)


def recover(conversation_id: UUID) -> None:
    """For a conversation that no worker is playing. If the live data is out of reach, it ends the turn all the same."""
    rows = StoredConversation.objects.filter(_BEING_ENDED | ~Q(status__in=ACTIVE), pk=conversation_id)
    stored = rows.select_related("app", "version").first()
    if stored is None:
        return
    # Empty once another turn has been queued, whose worker then does this itself.
    rows = rows.filter(claim=stored.claim, broken_claim=stored.broken_claim)
    database = LiveDatabase.objects.filter(app=stored.app).values_list("name", flat=True).first()
    try:
        if database and stored.has_live_record:
            with recording(stored.version) as app:
                take_calls(stored, rows, app)
                _drop_record(conversation_id, app)
        else:
            if database and stored.broken_claim:
                end_calls(database, stored.broken_claim)
            _store(stored, rows, _unfinished_call(stored), has_live_record=False)
    except (CodeError, DatabaseUnavailable) as error:
        logger.warning("The calls of conversation %s will be read later: %s", conversation_id, error)
        rows.filter(_BEING_ENDED).update(status="error")


def take_calls(stored: StoredConversation, rows: QuerySet[StoredConversation], app: RecordingApp) -> None:
    """Stores the call that an ended turn had not stored, if `rows` still holds the conversation."""
    if stored.broken_claim:
        end_calls(app.database.name, stored.broken_claim)
    record = app.read_record(stored.pk)
    if record and len(record.transcript.tool_calls) > len(stored.transcript.tool_calls):
        record.complete_touched_rows(app)
    else:
        record = _unfinished_call(stored)
    try:
        app.relay()
    except (CodeError, OperationalError) as error:
        logger.warning("Outbound calls stay in the outbox, and will be taken later: %s", error)
    _store(stored, rows, record)


def _unfinished_call(stored: StoredConversation) -> CallRecord | None:
    return CallRecord.model_validate_json(stored.unfinished_call_json) if stored.unfinished_call_json else None


def _store(
    stored: StoredConversation, rows: QuerySet[StoredConversation], record: CallRecord | None, **more: object
) -> None:
    changes = {"broken_claim": None, "unfinished_call_json": "", **more}
    if stored.error and stored.status == "running":
        changes["status"] = "error"
    rows = rows.filter(transcript_json=stored.transcript_json)
    if record:
        update_with_call(rows, changes | _with_record(stored, record), stored, record.transcript.tool_calls[-1])
        return
    if stored.transcript.messages[-1].role == "assistant":
        changes |= {"status": "idle", "error": ""}
    rows.update(**changes)


def _with_record(stored: StoredConversation, record: CallRecord) -> dict[str, object]:
    transcript = record.transcript
    later = [message for message in stored.transcript.messages if message.turn > transcript.turns]
    transcript.messages += later
    changes: dict[str, object] = {
        "transcript_json": transcript.model_dump_json(),
        "search_text": transcript.search_text,
        "memory": record.memory,
        "touched_rows_json": record.touched_rows.model_dump_json(),
        "usage_json": record.usage,
    }
    if not later:
        # It has no error only if its last turn began after a backup had copied it.
        changes |= {"effects": record.effects, "status": "error", "error": stored.error or _RESTORED}
    return changes


def _drop_record(conversation_id: UUID, app: RecordingApp) -> None:
    ended = StoredConversation.objects.filter(pk=conversation_id, broken_claim=None).exclude(status__in=ACTIVE)
    stored = ended.first()
    if stored and not is_backing_up():
        app.drop_record(conversation_id, len(stored.transcript.tool_calls))
        ended.filter(claim=stored.claim, transcript_json=stored.transcript_json).update(has_live_record=False)


def _recover_in_background(conversation_id: UUID) -> None:
    try:
        with connection.cursor() as cursor:
            # A frozen worker may be half way through queueing the same messages.
            cursor.execute("set lock_timeout = '3s'")
        recover(conversation_id)
    except Exception:
        logger.exception("The calls of conversation %s could not be recovered", conversation_id)
    finally:
        connection.close()
        _not_before[conversation_id] = time.monotonic() + _RETRY_SECONDS
