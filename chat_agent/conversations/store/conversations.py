"""Starting real conversations, and queueing their turns."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from blueprint.accounts.models import User
from blueprint.common.text import clean_text, shorten, unix_newlines
from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.waking import wake_on_commit
from blueprint.runtime.app import Caller
from blueprint.store.app_secrets import live_secrets
from blueprint.store.models import App, Version
from blueprint.store.publishing import unpublished_migrations
from chat_agent.agent.refusals import LONGEST_MESSAGE, MOST_TURNS, BadMessage, NotNow
from chat_agent.agent.transcript import Message
from chat_agent.conversations.models import Channel, StoredConversation


@dataclass(frozen=True)
class Speaker:
    channel: Channel
    owner: str
    caller: Caller
    builder: User | None = None


def version_for(app: App, channel: str) -> Version:
    """Preview as uses the latest version, and everyone else the published one. Raises NotNow."""
    if app.published is None:
        raise NotNow("The app has not been published yet, so it has no live data.")
    if channel != Channel.PREVIEW:
        return app.published
    if waiting := unpublished_migrations(app.latest):
        files = shorten(", ".join(f"`{migration.file}`" for migration in waiting), 300)
        raise NotNow(
            f"{app.latest} has unpublished migrations, which the live data has not had: {files}. Publish it first."
        )
    return app.latest


@transaction.atomic
def start_conversation(app: App, speaker: Speaker, text: str) -> StoredConversation:
    conversation = StoredConversation(
        app=app,
        channel=speaker.channel,
        owner=speaker.owner,
        role=speaker.caller.role,
        email=speaker.caller.email or "",
        started_by=speaker.builder,
    )
    return _queue_turn(conversation, text)


@transaction.atomic
def go_on(conversation: StoredConversation, text: str) -> StoredConversation:
    locked = StoredConversation.objects.select_for_update(no_key=True).get(pk=conversation.pk)
    if locked.is_busy:
        raise NotNow("The last message is still being answered. Send this one when the reply is in.")
    return _queue_turn(locked, text)


def mark_unhelpful(conversation: StoredConversation, turn: str, *, is_marked: bool) -> None:
    if turn in (str(message.turn) for message in conversation.transcript.messages if message.role == "assistant"):
        if is_marked:
            conversation.marks.get_or_create(turn=int(turn))
        else:
            conversation.marks.filter(turn=int(turn)).delete()


def _queue_turn(conversation: StoredConversation, text: str) -> StoredConversation:
    if not text.strip():
        raise BadMessage("Type a message first.")
    if len(text) > LONGEST_MESSAGE:
        raise BadMessage(f"A message may be at most {LONGEST_MESSAGE:,} characters. This one has {len(text):,}.")
    conversation.version = version_for(conversation.app, conversation.channel)
    if conversation.role not in conversation.version.blueprint.app.roles:
        raise NotNow(f"The app no longer has the role `{conversation.role}`.")
    transcript = conversation.transcript
    if transcript.turns == MOST_TURNS:
        raise NotNow(f"A conversation holds at most {MOST_TURNS} messages. Start a new one.")
    text = live_secrets(conversation.app).mask_text(clean_text(unix_newlines(text)))
    transcript.messages.append(Message(turn=transcript.turns + 1, role="user", text=text))
    conversation.title = conversation.title or shorten(" ".join(text.split()), 120)
    conversation.transcript_json, conversation.search_text = transcript.model_dump_json(), transcript.search_text
    conversation.status, conversation.error, conversation.touched_at = "queued", "", timezone.now()
    conversation.effects = []
    conversation.save()
    wake_on_commit(LIVE_QUEUE)
    return conversation
