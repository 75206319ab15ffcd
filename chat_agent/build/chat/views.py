"""The Build page: its list of chats, and one chat."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.common.problems import InvalidFiles, UsageError
from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.workers import worker_is_alive
from blueprint.spec.differences import changed_files
from blueprint.spec.folder import is_blueprint_file, parse_blueprint
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import page_of
from chat_agent.agent.refusals import BadMessage, NotNow
from chat_agent.build.chat import extensions
from chat_agent.build.chat.drafts import changed_since, site_catalog, start_chat
from chat_agent.build.chat.models import BuildChat, Handover
from chat_agent.build.chat.tasks import queue_request, stop_turn
from chat_agent.build.wording import call_in_words

_CHATS_A_PAGE = 20
_EXAMPLES = {
    "feedback": "Let people leave feedback, and add a page that lists it.",
    "tone": "Have the agent answer in two sentences at most, and ask before it changes anything.",
    "case": "Add an eval case which checks that one user cannot see another’s records.",
    "fixtures": "Clear the fixtures at the start of the seed code.",
}
_BULKY = ("memory", "start_json", "calls_json", "review_json")


@app_page
def index(request: AppRequest) -> HttpResponse:
    handover = _handover(request)
    suggested = handover.request if handover else _EXAMPLES.get(request.GET.get("example", ""), "")
    state = _form_state(request, suggested, handover.scope if handover else [])
    chat = _ask(request, state, None, handover) if request.method == "POST" else None
    if chat:
        return redirect(chat.url)
    chats = request.app.build_chats.select_related("landed_as").defer(*_BULKY, "transcript_json", "landed_as__files")
    earlier = page_of(request, chats, "chats", _CHATS_A_PAGE)
    return _page(request, "build/index.html", state, {"handover": handover, "examples": _EXAMPLES, "earlier": earlier})


@app_page
def detail(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    state = _form_state(request, "", found.scope)
    if request.method == "POST" and _ask(request, state, found, None):
        return redirect(found.url)
    context = _thread_context(found) | _review_context(request, found) | {"handover": found.handover}
    return _page(request, "build/chat.html", state, context)


@app_page
def news(request: AppRequest, chat: UUID) -> HttpResponse:
    """Polled during a turn. It leaves the message box alone, so that the next request can be typed meanwhile."""
    found = get_object_or_404(request.app.build_chats.defer(*_BULKY), pk=chat)
    if not request.headers.get("HX-Request"):
        return redirect(found.url)
    if not found.is_busy:
        found = stored_chat(request, chat)
    context = _thread_context(found)
    if context["stamp"] == request.GET.get("stamp"):
        return HttpResponse(status=204)
    return render(request, "build/news.html", context | _review_context(request, found))


@app_page
@require_POST
def stop(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    stop_turn(found)
    return HttpResponse(status=204) if request.headers.get("HX-Request") else redirect(found.url)


def _handover(request: AppRequest) -> Handover | None:
    about = request.GET.get("about")
    if not about:
        return None
    handover = next(filter(None, (find(request.app, about) for find in extensions.build_handovers)), None)
    if handover is None:
        messages.warning(request, "What this link was about is no longer there, so Build has not been told of it.")
    return handover


def _form_state(request: AppRequest, text: str, scope: list[str]) -> FormState:
    if request.method == "POST":
        return FormState.from_post(request.POST)
    return FormState({"say": text, "scope": scope or list(site_catalog().parts)})


def _ask(request: AppRequest, state: FormState, chat: BuildChat | None, handover: Handover | None) -> BuildChat | None:
    """Queues the typed request, in a new chat if none is given. None if it is refused: the form then says why."""
    text = state.form.text("say")
    catalog = site_catalog()
    try:
        scope = catalog.scope_of(state.form["scope"].field_ticked)
        if not scope:
            raise UsageError("Tick at least one part that Build may change.")
        with transaction.atomic():
            chat = chat or start_chat(request.app, request.user, text, handover)
            return queue_request(chat, text, () if len(scope) == len(catalog.parts) else scope)
    except UsageError as error:
        state.reject("scope", str(error))
    except (BadMessage, NotNow) as error:
        state.reject("say", str(error))
    return None


def _page(request: AppRequest, template: str, state: FormState, context: dict[str, Any]) -> HttpResponse:
    parts = [(part.key, part.label) for part in site_catalog().parts.values()]
    return render(
        request, template, context | {"form": state.form, "parts": parts}, status=422 if state.errors else 200
    )


def stored_chat(request: AppRequest, chat: UUID) -> BuildChat:
    return get_object_or_404(request.app.build_chats.defer("memory"), pk=chat)


def _thread_context(chat: BuildChat) -> dict[str, Any]:
    no_worker = chat.status == "queued" and not worker_is_alive(LIVE_QUEUE)
    exchanges = [
        turn | {"calls": [(call, call_in_words(call.tool, call.args)) for call in turn["calls"]]}
        for turn in chat.transcript.exchanges
    ]
    stamp = f"{chat.revision}-{chat.status}-{len(chat.transcript_json)}-{chat.stop_requested:d}{no_worker:d}"
    return {"chat": chat, "exchanges": exchanges, "no_worker": no_worker, "stamp": stamp}


def _review_context(request: AppRequest, chat: BuildChat) -> dict[str, Any]:
    if chat.is_busy or chat.review is None:
        return {}
    review = chat.review
    files = changed_files(chat.start_files, review.files)
    context: dict[str, Any] = {
        "review": review,
        "blueprint_files": [file for file in files if is_blueprint_file(file.name)],
        "other_files": [file for file in files if not is_blueprint_file(file.name)],
        "whole_url": f"{request.app.url('build:changes', chat.pk)}?seen={review.digest}",
    }
    if chat.is_closed:
        return context | {"panels": [panel(request, chat) for panel in extensions.landed_panels if chat.landed_as]}
    with suppress(InvalidFiles):
        app = parse_blueprint(review.files).app
        context |= {"tools": list(app.tools), "pages": [(name, page.title) for name, page in app.pages.items()]}
    newer = changed_since(chat)
    can_land = not (newer or review.problems)
    panels = [panel(request, chat) for panel in extensions.draft_panels]
    return context | {"newer": newer, "can_land": can_land, "panels": panels}
