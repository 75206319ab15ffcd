"""The Build page: its list of chats, one chat, and what a builder does with its draft."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.common.problems import InvalidFiles, UsageError
from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.workers import worker_is_alive
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.spec.differences import changed_files
from blueprint.spec.folder import is_blueprint_file, parse_blueprint
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import ask_first, page_of
from blueprint.web.trying.choices import Candidate
from chat_agent.agent.refusals import BadMessage, NotNow
from chat_agent.build.catalog import call_in_words
from chat_agent.build.chat import extensions, landing
from chat_agent.build.chat.drafts import changed_since, record_calls, require_idle, site_catalog, start_chat
from chat_agent.build.chat.models import BuildChat, Handover
from chat_agent.build.chat.tasks import queue_request, stop_turn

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


@app_page
@require_POST
def bring_up_to_date(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    with explaining(request):
        record_calls(found)
        return redirect(f"{found.url}#review")
    return redirect(found.url)


@app_page
@require_POST
def land(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    with explaining(request, "Nothing landed. "):
        landing.land(found, request.user, seen=request.POST.get("seen", ""), accepted=request.POST.getlist("accept"))
    return redirect(found.url)


@app_page
@needs(to_look=MemberRole.BUILDER)
def discard(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    if request.method != "POST":
        consequence = "Its changes are dropped and this chat is closed. The app stays as it is."
        return ask_first(request, "Discard this draft?", consequence, button="Discard", back=found.url)
    with explaining(request):
        landing.discard(found)
    return redirect(found.url)


@app_page
def whole_difference(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    if found.review is None or found.review.digest != request.GET.get("seen"):
        return redirect(found.url)
    for file in changed_files(found.start_files, found.review.files):
        if file.name == request.GET.get("file"):
            return HttpResponse("".join(f"{text}\n" for _, text in file.all_lines), "text/plain; charset=utf-8")
    raise Http404


@app_page
@needs(to_look=MemberRole.BUILDER)
def try_draft(request: AppRequest, chat: UUID, name: str, view: Callable[..., HttpResponse]) -> HttpResponse:
    """Try it, on the draft. `view` is the one for a tool or for a page."""
    found = stored_chat(request, chat)
    with explaining(request):
        require_idle(found)
        if found.review is None:
            raise NotNow("There is no draft to try.")
        return view(request, Candidate.of_folder(request.app, "draft", found.review.files, "build/trying.html"), name)
    return redirect(found.url)


@contextmanager
def explaining(request: AppRequest, opening: str = "") -> Iterator[None]:
    """Shows a refusal as an error message, and goes on after the block."""
    try:
        yield
    except (NotNow, InvalidFiles, DatabaseUnavailable) as error:
        messages.error(request, f"{opening}{error}")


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
    context |= {"form": state.form, "parts": parts}
    return render(request, template, context, status=422 if state.errors else 200)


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
