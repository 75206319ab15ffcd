"""Trying a tool or a page on a throwaway database. Its outbound calls are shown, and not sent."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import render

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.runtime.errors import DatabaseUnavailable, SetupError
from blueprint.store.app_secrets import eval_secrets
from blueprint.web.app_pages.forms import ToolForm
from blueprint.web.app_pages.showing import show_page
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.trying.choices import Candidate, TryChoices
from blueprint.web.trying.effects import Effects


@app_page
@needs(to_look=MemberRole.BUILDER)
def try_tool(request: AppRequest, name: str) -> HttpResponse:
    return tool_tried(request, Candidate.latest(request.app), name)


@app_page
@needs(to_look=MemberRole.BUILDER)
def try_page(request: AppRequest, name: str) -> HttpResponse:
    return page_tried(request, Candidate.latest(request.app), name)


def tool_tried(request: AppRequest, candidate: Candidate, name: str) -> HttpResponse:
    spec = candidate.blueprint.app
    tool = spec.tools.get(name)
    if tool is None:
        raise Http404
    post = _posted(request)
    secrets = eval_secrets(request.app)
    choices = TryChoices(candidate, spec.roles_of(tool), post or request.GET.dict())
    form = ToolForm(spec, name, secrets, post)
    context: dict[str, Any] = {"name": name, "tool": tool, "choices": choices, "form": form}
    arguments = form.arguments
    if choices.is_valid and arguments is not None:
        try:
            with choices.start() as running:
                outcome = running.call_tool(name, arguments, running.as_known(choices.caller))
                context["effects"] = Effects.of(outcome, tool, running.secrets)
        except (SetupError, DatabaseUnavailable) as error:
            context["setup_error"] = secrets.mask_text(str(error))
    return render(request, "trying/tool.html", context)


def page_tried(request: AppRequest, candidate: Candidate, name: str) -> HttpResponse:
    spec = candidate.blueprint.app
    page = spec.pages.get(name)
    if page is None:
        raise Http404
    post = _posted(request)
    choices = TryChoices(candidate, spec.roles_of(page), post or request.GET.dict())
    context: dict[str, Any] = {"title": page.title, "choices": choices}
    if choices.is_valid:
        try:
            with choices.start() as running:
                shown = show_page(running, name, running.as_known(choices.caller), post)
                context |= {"shown": shown, "hidden_fields": choices.values.items(), "for_builder": True}
                if shown.submitted:
                    tool, outcome = shown.submitted
                    context["effects"] = Effects.of(outcome, spec.tools[tool], running.secrets)
        except (SetupError, DatabaseUnavailable) as error:
            context["setup_error"] = eval_secrets(request.app).mask_text(str(error))
    return render(request, "trying/page.html", context)


def _posted(request: AppRequest) -> dict[str, Any] | None:
    return request.POST.dict() if request.method == "POST" else None
