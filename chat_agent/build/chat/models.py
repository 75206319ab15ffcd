"""A stored Build chat, and the review that it keeps so that its page needs no throwaway database."""

import json
from functools import cached_property
from typing import Any

from django.db import models
from pydantic import BaseModel

from blueprint.queue.models import ACTIVE
from blueprint.store.models import App, Version
from chat_agent.stored_chat import StoredChat


class CalloutGroup(BaseModel):
    part: str
    label: str
    risks: list[str]
    """The draft lands only if the builder accepts these."""
    notes: list[str]


class DraftReview(BaseModel):
    """A draft as the builder is shown it, and as it lands."""

    files: dict[str, str]
    problems: list[str]
    callouts: list[CalloutGroup]
    digest: str
    """Covers the folder that it started from too."""
    renames: list[list[str]] = []
    """Each is a path, and then the new name."""

    @property
    def risky(self) -> list[CalloutGroup]:
        return [group for group in self.callouts if group.risks]


class Handover(BaseModel):
    """Something that another page gives Build to work on."""

    heading: str
    facts: list[str]
    url: str
    link: str
    request: str
    """A suggestion, which the builder can edit."""
    scope: list[str]
    background: str
    """For the model, in every turn."""
    key: str
    """For whoever handed it over, to know it again."""


class BuildChat(StoredChat):
    """A chat with Build, and its one draft: a folder, and the calls that change it."""

    app = models.ForeignKey(App, models.CASCADE, related_name="build_chats")
    status = models.CharField(max_length=10, default="idle", help_text="queued, running, idle, landed or discarded")
    revision = models.PositiveIntegerField(default=0, help_text="Counts work begun, so that late work stores nothing.")
    stop_requested = models.BooleanField(default=False)
    error = models.TextField(blank=True, help_text="Why its last turn did not finish.")
    is_unfinished = models.BooleanField(default=False, help_text="The last turn that changed the draft did not finish.")
    landed_as = models.ForeignKey(Version, models.RESTRICT, null=True, related_name="+")
    scope = models.JSONField(default=list, help_text="Of its last request.")
    handover_json = models.TextField(blank=True)
    start_json = models.TextField(default="{}")
    calls_json = models.TextField(default="[]")
    review_json = models.TextField(blank=True, help_text="Blank while the calls have not been checked.")
    dropped = models.JSONField(default=list, help_text="In words, the calls that did not survive a newer folder.")
    turns_in_memory = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-started_at"]
        indexes = [
            models.Index(fields=["app", "-started_at"], name="build_chats_of_an_app"),
            models.Index(fields=["touched_at"], condition=models.Q(status__in=ACTIVE), name="busy_build_chats"),
        ]

    @property
    def url(self) -> str:
        return self.app.url("build:chat", self.pk)

    @property
    def is_closed(self) -> bool:
        return self.status in ("landed", "discarded")

    @cached_property
    def handover(self) -> Handover | None:
        return Handover.model_validate_json(self.handover_json) if self.handover_json else None

    @cached_property
    def start_files(self) -> dict[str, str]:
        return dict(json.loads(self.start_json))

    @cached_property
    def calls(self) -> list[tuple[str, dict[str, Any]]]:
        return [(name, args) for name, args in json.loads(self.calls_json)]

    @cached_property
    def review(self) -> DraftReview | None:
        """None too for a draft that changes nothing."""
        return DraftReview.model_validate_json(self.review_json) if self.review_json else None
