"""One of an app's pages on live data. Its forms send for real."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from blueprint.common.text import plural
from blueprint.delivery.outbox import sending
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.runtime.values import dump_json
from blueprint.web.app_pages.showing import show_page
from blueprint.web.request_slots import share_of_web
from chat_agent.agent.refusals import NotNow
from chat_agent.agent.transcript import ToolCall
from chat_agent.conversations.store.conversations import version_for
from chat_agent.conversations.store.rates import TooMany
from chat_agent.conversations.store.tool_errors import record_if_failed
from chat_agent.conversations.views.room import Room, allow_repeat, is_repeat

_RESULT = "page_result"
_LONGEST_RESULT_SHOWN = 50_000
_STATUS_OF = {NotNow: 409, TooMany: 429, DatabaseUnavailable: 503}


def page(request: HttpRequest, room: Room, name: str) -> HttpResponse:
    caller, tab, here = room.speaker.caller, f"page {name}", room.url("page", name)
    if name not in room.version.blueprint.app.pages_for(caller.role):
        raise Http404
    is_post = request.method == "POST"
    try:
        room.spend("form" if is_post else "look")
        version_for(room.app, room.speaker.channel)
        with share_of_web(room.app.workspace_id), sending(room.version) as running:
            if is_post and is_repeat(request):
                return redirect(here)
            shown = show_page(running, name, caller, request.POST.dict() if is_post else None)
    except (TooMany, NotNow, DatabaseUnavailable) as error:
        is_ours = isinstance(error, DatabaseUnavailable) and not room.for_builder
        context = {"trouble": "This page cannot be shown just now." if is_ours else str(error)}
        return room.render(request, "chat/page.html", tab, context, _STATUS_OF[type(error)])
    if shown.submitted:
        call = ToolCall.of(1, *shown.submitted, running.secrets)
        record_if_failed(room.app, caller, call, page=name)
        if call.error is None:
            if room.for_builder and (sent := len(shown.submitted[1].outbound)):
                messages.success(request, f"That made {plural(sent, 'real outbound call')}. Executions lists them.")
            request.session[_RESULT] = [
                here,
                call.result if len(dump_json(call.result)) <= _LONGEST_RESULT_SHOWN else None,
            ]
            # So that reloading the page does not send the form again.
            return redirect(here)
    if is_post:
        allow_repeat(request)
    done_at, result = request.session.pop(_RESULT, (None, None))
    return room.render(request, "chat/page.html", tab, {"shown": shown, "is_done": done_at == here, "result": result})
