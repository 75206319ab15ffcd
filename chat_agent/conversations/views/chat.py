"""The chat and the inbox of a room."""

from typing import Any
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.workers import worker_is_alive
from blueprint.web.form_state import FormState
from chat_agent.agent.refusals import BadMessage, NotNow
from chat_agent.conversations.models import StoredConversation
from chat_agent.conversations.store.conversations import go_on, mark_unhelpful, start_conversation
from chat_agent.conversations.store.rates import TooMany
from chat_agent.conversations.views.room import Room, allow_repeat, is_repeat
from chat_agent.conversations.views.thread import thread_context

_EARLIER_SHOWN = 8
_STATUS_OF = {BadMessage: 422, NotNow: 409, TooMany: 429}


def chat(request: HttpRequest, room: Room, id: UUID | None = None) -> HttpResponse:
    conversation = get_object_or_404(room.conversations(), pk=id) if id else None
    state, status = FormState.from_post(request.POST), 200
    if request.method == "POST":
        text = state.form.text("say")
        try:
            room.spend("message")
            if is_repeat(request):
                conversation = conversation or room.conversations().first()
            else:
                conversation = (
                    go_on(conversation, text) if conversation else start_conversation(room.app, room.speaker, text)
                )
            return redirect(room.url("conversation", conversation.pk) if conversation else room.url("chat"))
        except (BadMessage, NotNow, TooMany) as error:
            if not isinstance(error, TooMany):
                allow_repeat(request)
            state.reject("say", str(error))
            status = _STATUS_OF[type(error)]
    earlier = _earlier(room, conversation, request.GET.get("conversations"))
    context = {
        "form": state.form,
        "new_url": room.url("chat"),
        "earlier": [(each, room.url("conversation", each.pk)) for each in earlier],
        "earlier_page": earlier,
    }
    return room.render(
        request, "chat/chat.html", "chat", context | (_thread(room, conversation) if conversation else {}), status
    )


def news(request: HttpRequest, room: Room, id: UUID) -> HttpResponse:
    """Polled while a turn is being played. With nothing new, the page is left as it is."""
    context = _thread(room, get_object_or_404(room.conversations().defer("memory", "touched_rows_json"), pk=id))
    if context["stamp"] == request.GET.get("stamp"):
        return HttpResponse(status=204)
    return render(request, "chat/thread.html", context)


def mark(request: HttpRequest, room: Room, id: UUID) -> HttpResponse:
    conversation = get_object_or_404(room.conversations(), pk=id)
    if request.method == "POST":
        mark_unhelpful(conversation, request.POST.get("turn", ""), is_marked="undo" not in request.POST)
    return redirect(room.url("conversation", id))


def inbox(request: HttpRequest, room: Room) -> HttpResponse:
    page = Paginator(room.inbox(), 50).get_page(request.GET.get("inbox"))
    shown = [item.pk for item in page]
    # A builder who looks must not take away the mark that tells the real person what is new.
    if not room.for_builder:
        room.inbox().filter(pk__in=shown).update(is_read=True)
    return room.render(request, "chat/inbox.html", "inbox", {"items": page})


def _earlier(room: Room, opened: StoredConversation | None, asked: str | None) -> "Page[StoredConversation]":
    """The page that was asked for, or else the one that lists the open conversation."""
    conversations = room.conversations().only("app", "title", "started_at")
    newer = conversations.filter(started_at__gt=opened.started_at).count() if opened else 0
    return Paginator(conversations, _EARLIER_SHOWN).get_page(asked or newer // _EARLIER_SHOWN + 1)


def _thread(room: Room, conversation: StoredConversation) -> dict[str, Any]:
    context = thread_context(conversation, for_builder=room.for_builder)
    no_worker = conversation.status == "queued" and not worker_is_alive(LIVE_QUEUE)
    return context | {
        "no_worker": no_worker,
        "stamp": f"{context['stamp']}-{no_worker:d}",
        "news_url": room.url("news", conversation.pk),
        "mark_url": room.url("mark", conversation.pk),
    }
