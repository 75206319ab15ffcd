"""What the live worker does. A turn of a real conversation is played on live data, and sends for real."""

from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from blueprint.credits.models import Activity
from blueprint.delivery.outbox import sending
from blueprint.runtime.app import Caller, ToolOutcome
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable
from blueprint.site import logs
from blueprint.site.celery import LIVE_QUEUE
from blueprint.work.desk import persistently
from blueprint.work.kinds import STOPPED_BY_OPERATOR, Claim, WorkKind
from chat_agent.app_agent import AppAgent
from chat_agent.build_chats import working
from chat_agent.hosted import ModelSource
from chat_agent.llm.types import Meter, ModelError
from chat_agent.llm.usage import Usage
from chat_agent.loop import Conversation, OutOfSteps
from chat_agent.missing_replies import tools_of, why_no_reply
from chat_agent.models import BuildChat, StoredConversation
from chat_agent.store.conversations import NotNow, version_for
from chat_agent.store.tool_errors import record_if_failed
from chat_agent.till import Till
from chat_agent.transcript import ToolCall


def do_turn(claim: Claim) -> None:
    if (stored := claim.row.select_related("app").first()) is None:
        return
    try:
        with logs.about(conversation=stored.pk):
            error = _play(stored, claim)
    except Cancelled:
        persistently(break_off_turns, claim.row, STOPPED_BY_OPERATOR)
        return
    except (NotNow, DatabaseUnavailable) as trouble:
        error = str(trouble)
    persistently(claim.row.update, status="error" if error else "idle", error=error)


def break_off_turns(running: QuerySet[StoredConversation], what_happened: str) -> None:
    running.update(status="error", error=f"{what_happened} in the middle of this turn.")


def _play(stored: StoredConversation, claim: Claim) -> str:
    """Gives the reason if there is no reply."""
    version, caller = version_for(stored.app, stored.channel), Caller(stored.role, stored.email or None)
    if stored.role not in version.blueprint.app.roles:
        raise NotNow(f"The app no longer has the role `{stored.role}`.")
    meter = Meter(claim.cancelled, Usage(**stored.usage_json), payer=Till(stored.app, Activity.CONVERSATION, stored.pk))
    model, transcript = ModelSource.of(claim.workspace_id).open().agent, stored.transcript
    waiting = transcript.messages.pop()

    def save(**more: Any) -> None:
        persistently(
            claim.row.update,
            version=version,
            transcript_json=transcript.model_dump_json(),
            search_text=transcript.search_text,
            memory=conversation.memory(),
            usage_json=meter.usage.model_dump(),
            **more,
        )

    def after_call(call: ToolCall, outcome: ToolOutcome) -> None:
        record_if_failed(stored.app, caller, call, conversation=stored)
        stored.footprint.record(app, call.turn, call.tool, outcome)
        save(footprint_json=stored.footprint.model_dump_json())

    def confirm() -> None:
        # A worker that was frozen or cut off must not write or send for a turn that its user was told had failed.
        if not persistently(claim.row.update, touched_at=Now()):
            raise Cancelled

    with sending(version, stored.pk, claim.cancelled) as app:
        app.confirm = confirm
        conversation = Conversation(AppAgent(app, caller), model, meter, transcript, stored.memory)
        try:
            reply = conversation.say(waiting.text, after_call)
            if conversation.turn == 1 and not transcript.tool_calls:
                stored.footprint.record_user(app, caller)
                save(footprint_json=stored.footprint.model_dump_json())
            why = why_no_reply(reply, tools_of(app.spec), transcript.tool_calls)
            if why:
                transcript.messages.pop()
                return f"The agent's reply {why}"
        except (ModelError, OutOfSteps) as error:
            return app.secrets.mask_error(str(error))
        finally:
            save()
    return ""


TURNS = WorkKind("conversation", StoredConversation, LIVE_QUEUE, "app__workspace", do_turn, break_off_turns)
BUILD_TURNS = WorkKind(
    "build", BuildChat, LIVE_QUEUE, "app__workspace", working.do_turn, working.break_off_turns, Q(stop_requested=True)
)
