"""Preview as: a builder in any role, on the latest version and live data."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.delivery.mail import mail_server
from blueprint.web.page_context import AppRequest, app_page
from chat_agent.agent.refusals import BadMessage, NotNow
from chat_agent.conversations.models import Channel
from chat_agent.conversations.store.conversations import people_in, preview_speaker, version_for
from chat_agent.conversations.views.visit import Visit


def as_preview(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @app_page
    @needs(to_look=MemberRole.BUILDER)
    def previewed(request: AppRequest, **arguments: Any) -> HttpResponse:
        app = request.app
        roles = app.latest.blueprint.app.roles
        role = request.GET.get("role", next(iter(roles)))
        try:
            speaker = preview_speaker(app, request.user, role, request.GET.get("email"))
        except BadMessage as error:
            messages.error(request, str(error))
            return redirect(app.url("preview:chat"))
        frame = {
            "roles": roles,
            "is_public": roles[role].public,
            "people": people_in(app, role),
            "has_mail_server": mail_server() is not None,
            "obstacle": _obstacle(request),
        }
        query = {"role": role} | ({"email": speaker.caller.email} if speaker.caller.email else {})
        return view(request, Visit(app, app.latest, speaker, query=query, frame_context=frame), **arguments)

    return previewed


def _obstacle(request: AppRequest) -> str | None:
    try:
        version_for(request.app, Channel.PREVIEW)
    except NotNow as error:
        return str(error)
    return None
