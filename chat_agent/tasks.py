"""The live worker's tasks. A turn of a real conversation is played on live data, and sends for real."""

import logging
import threading
from typing import Any

from django.db.models.functions import Now

from blueprint.delivery.outbox import sending
from blueprint.health import beating
from blueprint.runtime.app import Caller, ToolOutcome
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable
from blueprint.site.celery import app as celery
from blueprint.site.celery import stopping
from chat_agent.app_agent import AppAgent
from chat_agent.build_chats.queue import BUILD_TASK
from chat_agent.build_chats.working import do_turn
from chat_agent.hosted import site_models
from chat_agent.llm.types import Meter, ModelError
from chat_agent.llm.usage import Usage
from chat_agent.loop import Conversation, OutOfSteps
from chat_agent.models import StoredConversation
from chat_agent.store.conversations import TURN_TASK, NotNow, version_for
from chat_agent.store.tool_errors import record_if_failed
from chat_agent.transcript import ToolCall

logger = logging.getLogger(__name__)
_BEAT_SECONDS = 1


@celery.task(name=BUILD_TASK)
def play_build_turn(chat_id: str) -> None:
    do_turn(chat_id)


@celery.task(name=TURN_TASK)
def play_turn(conversation_id: str) -> None:
    this = StoredConversation.objects.filter(pk=conversation_id)
    if stopping.is_set() or not this.filter(status="queued").update(status="running", touched_at=Now()):
        return
    ours, cancelled, error = this.filter(status="running"), threading.Event(), ""

    def beat() -> None:
        if stopping.is_set() or not ours.update(touched_at=Now()):
            cancelled.set()

    try:
        with beating(beat, _BEAT_SECONDS):
            error = _play(this.select_related("app").get(), cancelled)
    except Cancelled:
        error = "Greenroom was stopped in the middle of this turn."
    except (NotNow, DatabaseUnavailable) as trouble:
        error = str(trouble)
    except Exception:
        logger.exception("A turn of the conversation %s crashed", conversation_id)
        error = "Greenroom itself failed, which is a bug. The log has the details."
    ours.update(status="error" if error else "idle", error=error)


def _play(stored: StoredConversation, cancelled: threading.Event) -> str:
    """Gives the reason if there is no reply."""
    version, caller = version_for(stored.app, stored.channel), Caller(stored.role, stored.email or None)
    if stored.role not in version.blueprint.app.roles:
        raise NotNow(f"The app no longer has the role `{stored.role}`.")
    meter, transcript = Meter(cancelled, Usage(**stored.usage_json)), stored.transcript
    waiting = transcript.messages.pop()

    def save(**more: Any) -> None:
        StoredConversation.objects.filter(pk=stored.pk, status="running").update(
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

    with sending(version, stored.pk, cancelled) as app:
        conversation = Conversation(AppAgent(app, caller), site_models().agent, meter, transcript, stored.memory)
        try:
            conversation.say(waiting.text, after_call)
            if conversation.turn == 1 and not transcript.tool_calls:
                stored.footprint.record_user(app, caller)
                save(footprint_json=stored.footprint.model_dump_json())
        except (ModelError, OutOfSteps) as error:
            return app.secrets.mask_error(str(error))
        finally:
            save()
    return ""
