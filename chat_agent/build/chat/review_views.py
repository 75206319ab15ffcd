"""What a builder does with a draft: tries it, brings it up to date, and lands or discards it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.common.problems import InvalidFiles
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.spec.differences import changed_files
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import ask_first
from blueprint.web.trying.choices import Candidate
from chat_agent.agent.refusals import NotNow
from chat_agent.build.chat import landing
from chat_agent.build.chat.drafts import record_calls, require_idle
from chat_agent.build.chat.views import stored_chat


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
