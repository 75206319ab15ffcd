"""Queueing and stopping the turns of a Build chat."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from blueprint.common.text import clean_text, unix_newlines
from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.waking import wake_on_commit
from blueprint.store.app_secrets import eval_secrets
from chat_agent.agent.refusals import MOST_TURNS, BadMessage, NotNow
from chat_agent.agent.transcript import Message
from chat_agent.build.agent import LONGEST_REQUEST
from chat_agent.build.chat.drafts import require_idle
from chat_agent.build.chat.landing import locked
from chat_agent.build.chat.models import BuildChat

STOPPED = "It was stopped."


@transaction.atomic
def queue_request(chat: BuildChat, text: str, scope: Sequence[str] = ()) -> BuildChat:
    """Raises BadMessage or NotNow."""
    if not text.strip():
        raise BadMessage("Say what Build should change.")
    if len(text) > LONGEST_REQUEST:
        raise BadMessage(f"A request may be at most {LONGEST_REQUEST:,} characters. This one has {len(text):,}.")
    chat = locked(chat)
    require_idle(chat)
    transcript = chat.transcript
    if transcript.turns >= MOST_TURNS:
        raise NotNow(f"A chat holds at most {MOST_TURNS} messages. Land or discard its draft, and start a new one.")
    text = eval_secrets(chat.app).mask_text(clean_text(unix_newlines(text)))
    transcript.messages.append(Message(turn=transcript.turns + 1, role="user", text=text))
    chat.transcript_json, chat.scope = transcript.model_dump_json(), list(scope)
    chat.status, chat.error, chat.stop_requested = "queued", "", False
    chat.revision, chat.touched_at = chat.revision + 1, timezone.now()
    chat.save()
    wake_on_commit(LIVE_QUEUE)
    return chat


def stop_turn(chat: BuildChat) -> None:
    this = BuildChat.objects.filter(pk=chat.pk)
    this.filter(status="queued").update(status="idle", error=STOPPED)
    this.filter(status="running").update(stop_requested=True)
