"""Plays a queued turn of a real conversation, in a worker. It runs on live data, and sends for real."""

from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.db_pool import persistently
from blueprint.queue.kinds import STOPPED_BY_OPERATOR, Claim, WorkKind
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable
from blueprint.services import logs
from chat_agent.agent.refusals import NotNow
from chat_agent.conversations.live_turn import LiveTurn
from chat_agent.conversations.models import StoredConversation
from chat_agent.conversations.store.broken_turns import break_off_turns, break_off_with, recover, take_calls
from chat_agent.conversations.store.call_records import recording
from chat_agent.conversations.store.conversations import version_to_play


def do_turn(claim: Claim) -> None:
    stored = claim.row.select_related("app").first()
    if stored is None:
        return
    with logs.about(conversation=stored.pk):
        try:
            error = _play(stored, claim)
        except NotNow as trouble:
            error = str(trouble)
        except Cancelled:
            persistently(break_off_turns, claim.row, STOPPED_BY_OPERATOR)
            recover(stored.pk)
            return
        except DatabaseUnavailable as trouble:
            # The scheduler recovers it, since this thread's connection may have been lost too.
            persistently(break_off_with, claim.row, str(trouble))
            return
        persistently(claim.row.update, status="error" if error else "idle", error=error)


def _play(stored: StoredConversation, claim: Claim) -> str:
    """Plays the turn. Returns why it has no reply, or "" if it has one."""
    version = version_to_play(stored)
    with recording(version, stored.pk, claim.cancelled) as app:
        if stored.broken_claim:
            # The live data was out of reach when an earlier turn was ended.
            take_calls(stored, claim.row, app)
            taken = claim.row.select_related("app").first()
            if taken is None:
                raise Cancelled
            stored = taken
        return LiveTurn(stored, claim, version, app).play()


TURNS = WorkKind("conversation", StoredConversation, LIVE_QUEUE, "app__workspace", do_turn, break_off_turns)
