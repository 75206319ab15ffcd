"""The Build page: its list of chats, and one chat."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.common.problems import UsageError
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from chat_agent.agent.refusals import BadMessage, NotNow
from chat_agent.build.chat import extensions
from chat_agent.build.chat.drafts import site_catalog, start_chat
from chat_agent.build.chat.models import BuildChat
from chat_agent.build.chat.queue import queue_request, stop_turn
from chat_agent.build.chat.records import Handover
from chat_agent.build.chat.showing import BULKY, review_context, stored_chat, thread_context

_CHATS_A_PAGE = 20
_EXAMPLES = {
    "feedback": "Let people leave feedback, and add a page that lists it.",
    "tone": "Have the agent answer in two sentences at most, and ask before it changes anything.",
    "case": "Add an eval case which checks that one user cannot see another’s records.",
    "fixtures": "Clear the fixtures at the start of the seed code.",
}


@app_page
def index(request: AppRequest) -> HttpResponse:
    handover = _handover(request)
    suggested = handover.request if handover else _EXAMPLES.get(request.GET.get("example", ""), "")
    form = _form(request, suggested, handover.scope if handover else [])
    if request.method == "POST" and (chat := _ask(request, form, None, handover)):
        return redirect(chat.url)
    chats = request.app.build_chats.select_related("landed_as").defer(*BULKY, "transcript_json", "landed_as__files")
    earlier = Paginator(chats, _CHATS_A_PAGE).get_page(request.GET.get("chats"))
    return _page(request, "build/index.html", form, {"handover": handover, "examples": _EXAMPLES, "earlier": earlier})


@app_page
def detail(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    form = _form(request, "", found.scope)
    if request.method == "POST" and _ask(request, form, found, None):
        return redirect(found.url)
    context = thread_context(found) | review_context(request, found) | {"handover": found.handover}
    return _page(request, "build/chat.html", form, context)


@app_page
def news(request: AppRequest, chat: UUID) -> HttpResponse:
    """Polled during a turn. It leaves the message box alone, so that the next request can be typed meanwhile."""
    found = get_object_or_404(request.app.build_chats.defer(*BULKY), pk=chat)
    if not request.headers.get("HX-Request"):
        return redirect(found.url)
    if not found.is_busy:
        found = stored_chat(request, chat)
    context = thread_context(found)
    if context["stamp"] == request.GET.get("stamp"):
        return HttpResponse(status=204)
    return render(request, "build/news.html", context | review_context(request, found))


@app_page
@require_POST
def stop(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    stop_turn(found)
    return HttpResponse(status=204) if request.headers.get("HX-Request") else redirect(found.url)


def _handover(request: AppRequest) -> Handover | None:
    if not (about := request.GET.get("about")):
        return None
    handover = next(filter(None, (find(request.app, about) for find in extensions.build_handovers)), None)
    if handover is None:
        messages.warning(request, "What this link was about is no longer there, so Build has not been told of it.")
    return handover


def _form(request: AppRequest, text: str, scope: list[str]) -> FormState:
    if request.method == "POST":
        return FormState.from_post(request.POST)
    return FormState({"say": text, "scope": scope or list(site_catalog().parts)})


def _ask(request: AppRequest, form: FormState, chat: BuildChat | None, handover: Handover | None) -> BuildChat | None:
    """None if it was refused. The form then says why."""
    text, catalog = form.form.text("say"), site_catalog()
    try:
        if not (scope := catalog.scope_of(form.form["scope"].field_ticked)):
            raise UsageError("Tick at least one part that Build may change.")
        with transaction.atomic():
            chat = chat or start_chat(request.app, request.user, text, handover)
            return queue_request(chat, text, () if len(scope) == len(catalog.parts) else scope)
    except UsageError as error:
        form.reject("scope", str(error))
    except (BadMessage, NotNow) as error:
        form.reject("say", str(error))
    return None


def _page(request: AppRequest, template: str, form: FormState, context: dict[str, Any]) -> HttpResponse:
    parts = [(part.key, part.label) for part in site_catalog().parts.values()]
    return render(request, template, context | {"form": form.form, "parts": parts}, status=422 if form.errors else 200)
