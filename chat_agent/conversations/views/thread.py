"""A real conversation, as its pages show it."""

from typing import Any

from blueprint.delivery.mail import mail_server
from chat_agent.conversations import extensions
from chat_agent.conversations.models import StoredConversation

_DELIVERIES_SHOWN = 50


def thread_context(conversation: StoredConversation, *, for_builder: bool) -> dict[str, Any]:
    """An app's users see messages only: no tool call, delivery or error text."""
    transcript = conversation.transcript
    app = conversation.app
    context = {
        "conversation": conversation,
        "exchanges": transcript.exchanges,
        "marked": set(conversation.marks.values_list("turn", flat=True)),
        "for_builder": for_builder,
        "is_live": conversation.is_busy,
        "stamp": f"{conversation.status}-{len(transcript.messages)}",
    }
    if not for_builder:
        return context
    deliveries = list(app.deliveries.filter(conversation_id=conversation.pk).defer("content_json")[:_DELIVERIES_SHOWN])
    has_mail_server = mail_server() is not None
    under_way = [
        each
        for each in deliveries
        if each.is_waiting and not each.last_error and (has_mail_server or not each.is_email)
    ]
    return context | {
        "deliveries": deliveries[::-1],
        "has_mail_server": has_mail_server,
        "is_live": conversation.is_busy or bool(under_way),
        "stamp": f"{context['stamp']}-{len(transcript.tool_calls)}-{len(deliveries)}-{len(under_way)}",
        "actions": [(action, app.url(action.url_name, conversation.pk)) for action in extensions.conversation_actions],
    }
