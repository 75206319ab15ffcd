"""Using an app for real. Preview as and an app's own users get the same chat, pages and inbox, in different frames."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from blueprint.delivery.models import InboxItem
from blueprint.spec.base import digest_of
from blueprint.store.models import App, Version
from chat_agent.conversations.models import Channel, StoredConversation
from chat_agent.conversations.store.conversations import Speaker
from chat_agent.conversations.store.rates import RateLimit, TooMany

Action = Literal["message", "form", "look"]
_ONCE = RateLimit("once", 1, 3600)


@dataclass(frozen=True)
class Visit:
    """Who is using the app, in which role and on which version."""

    app: App
    version: Version
    speaker: Speaker
    spend: Callable[[Action], None] = lambda action: None
    """Counts an action against this person's rate limits. Raises TooMany."""
    query: Mapping[str, str] = field(default_factory=dict)
    """What its links carry, to stay in this role."""
    frame_context: Mapping[str, Any] = field(default_factory=dict)

    @property
    def for_builder(self) -> bool:
        return self.speaker.channel == Channel.PREVIEW

    def url(self, name: str, *args: object) -> str:
        path = self.app.url(f"{'preview' if self.for_builder else 'portal'}:{name}", *args)
        return f"{path}?{urlencode(self.query)}" if self.query else path

    def conversations(self) -> QuerySet[StoredConversation]:
        caller = self.speaker.caller
        theirs = self.app.conversations.filter(
            channel=self.speaker.channel, role=caller.role, email__iexact=caller.email or ""
        )
        # A user has proved their address, and it stays the same when they are removed and invited again.
        return theirs if self.speaker.channel == Channel.USER else theirs.filter(owner=self.speaker.owner)

    def inbox(self) -> QuerySet[InboxItem]:
        return self.app.inbox_items.filter(email=(self.speaker.caller.email or "").lower())

    def render(
        self, request: HttpRequest, template: str, tab: str, context: dict[str, Any], status: int = 200
    ) -> HttpResponse:
        pages = self.version.blueprint.app.pages_for(self.speaker.caller.role)
        tabs = [("chat", "Chat", self.url("chat"), 0)]
        tabs += [(f"page {name}", page.title, self.url("page", name), 0) for name, page in pages.items()]
        if self.speaker.caller.email:
            tabs.append(("inbox", "Inbox", self.url("inbox"), self.inbox().filter(is_read=False).count()))
        shared = {
            "visit": self,
            "for_builder": self.for_builder,
            "frame": "chat/preview_frame.html" if self.for_builder else "chat/portal_frame.html",
            "tabs": [
                {"label": label, "url": url, "count": count, "current": key == tab} for key, label, url, count in tabs
            ],
            "hidden_fields": [("once", secrets.token_hex(16))],
        }
        return render(request, template, {**self.frame_context, **shared, **context}, status=status)


def is_repeat(request: HttpRequest) -> bool:
    """Whether this very form was posted before, as by a double click. Doing it twice would send twice."""
    if "once" not in request.POST:
        return False
    try:
        _ONCE.spend(_digest(request))
    except TooMany:
        return True
    return False


def allow_repeat(request: HttpRequest) -> None:
    """For a form that did nothing, so that posting it again is a new try."""
    _ONCE.forget(_digest(request))


def _digest(request: HttpRequest) -> str:
    return digest_of([request.path, list(request.POST.lists())])
