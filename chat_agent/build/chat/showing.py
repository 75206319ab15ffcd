"""A Build chat, arranged for its page."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404

from blueprint.common.problems import InvalidFiles
from blueprint.queue.celery_app import LIVE_QUEUE
from blueprint.queue.workers import worker_is_alive
from blueprint.spec.differences import changed_files
from blueprint.spec.folder import is_blueprint_file, parse_blueprint
from blueprint.web.page_context import AppRequest
from chat_agent.build.chat import extensions
from chat_agent.build.chat.drafts import changed_since
from chat_agent.build.chat.models import BuildChat
from chat_agent.build.wording import call_in_words

BULKY = ("memory", "start_json", "calls_json", "review_json")


def stored_chat(request: AppRequest, chat: UUID) -> BuildChat:
    return get_object_or_404(request.app.build_chats.defer("memory"), pk=chat)


def thread_context(chat: BuildChat) -> dict[str, Any]:
    no_worker = chat.status == "queued" and not worker_is_alive(LIVE_QUEUE)
    exchanges = [
        turn | {"calls": [(call, call_in_words(call.tool, call.args)) for call in turn["calls"]]}
        for turn in chat.transcript.exchanges
    ]
    stamp = f"{chat.revision}-{chat.status}-{len(chat.transcript_json)}-{chat.stop_requested:d}{no_worker:d}"
    return {"chat": chat, "exchanges": exchanges, "no_worker": no_worker, "stamp": stamp}


def review_context(request: AppRequest, chat: BuildChat) -> dict[str, Any]:
    if chat.is_busy or (review := chat.review) is None:
        return {}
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
