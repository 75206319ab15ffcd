import json
import uuid
from collections import Counter
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models

from blueprint.accounts.models import Workspace
from blueprint.encryption import EncryptedTextField
from blueprint.models import App, Version
from blueprint.work.models import ACTIVE, Work
from chat_agent.build_chats.records import Handover, Review
from chat_agent.footprint import Footprint
from chat_agent.llm.usage import Usage
from chat_agent.transcript import Transcript


class Channel(models.TextChoices):
    PREVIEW = "preview", "Preview as"
    USER = "user", "App user"
    PUBLIC = "public", "Public"


NEEDS_RECOVERY = models.Q(has_live_record=True) | models.Q(broken_claim__isnull=False)


class StoredConversation(Work):
    """A real conversation, on live data. A turn ends as `idle` or `error`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    app = models.ForeignKey(App, models.CASCADE, related_name="conversations")
    version = models.ForeignKey(Version, models.RESTRICT, related_name="+", help_text="Of its latest turn.")
    channel = models.CharField(max_length=10, choices=Channel)
    owner = models.CharField(max_length=100, help_text="Who may go on with it: a builder, an app user or a visitor.")
    role = models.TextField()
    email = models.CharField(max_length=254, blank=True)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    error = models.TextField(blank=True)
    title = models.CharField(max_length=200)
    # Text, because jsonb would reorder keys.
    transcript_json = models.TextField(default="{}")
    footprint_json = models.TextField(default="{}")
    memory = models.TextField(blank=True, help_text="The exchange so far, as the model's provider wants it back.")
    search_text = models.TextField(blank=True)
    usage_json = models.JSONField(default=dict)
    effects = models.JSONField(null=True, help_text="What its latest turn did, in words. Null if that was not kept.")
    has_live_record = models.BooleanField(default=False, help_text="The live database may hold a call's record.")
    unfinished_call_json = models.TextField(
        blank=True, help_text="The record to take if the call under way never ends."
    )
    broken_claim = models.UUIDField(null=True, help_text="Of a turn that was broken off, until its calls are known.")
    started_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-started_at"]
        indexes = [
            models.Index(fields=["app", "-started_at"], name="conversations_of_an_app"),
            models.Index(fields=["id"], condition=NEEDS_RECOVERY, name="conversations_to_recover"),
            models.Index(fields=["touched_at"], condition=models.Q(status__in=ACTIVE), name="busy_conversations"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_busy(self) -> bool:
        return self.status in ACTIVE

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.model_validate_json(self.transcript_json)

    @property
    def are_effects_known(self) -> bool:
        is_call_in_doubt = self.broken_claim and (self.has_live_record or self.unfinished_call_json)
        return self.effects is not None and not is_call_in_doubt

    @property
    def error_with_effects(self) -> str:
        """Why the latest turn has no reply, and what it did all the same."""
        if not self.error or self.effects is None:
            return self.error
        told = [
            f"{effect}." if count == 1 else f"{effect} ({count} times)."
            for effect, count in Counter(self.effects).items()
        ]
        if not self.are_effects_known:
            told.append("Whether one more call went through will show here once the app's data can be read.")
        ending = "" if self.error.endswith((".", "?", "!")) else "."
        return f"{self.error}{ending} {' '.join(told) or 'Nothing was changed or sent.'}"

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint.model_validate_json(self.footprint_json)


class UnhelpfulMark(models.Model):
    conversation = models.ForeignKey(StoredConversation, models.CASCADE, related_name="marks")
    turn = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "turn"], name="one_mark_a_reply")]

    def __str__(self) -> str:
        return f"Reply {self.turn} was unhelpful"


class ToolError(models.Model):
    """A tool call on live data that did not go through, from a conversation or from a page."""

    app = models.ForeignKey(App, models.CASCADE, related_name="tool_errors")
    conversation = models.ForeignKey(StoredConversation, models.CASCADE, null=True, related_name="tool_errors")
    page = models.TextField(blank=True)
    tool = models.TextField()
    arguments = models.TextField()
    message = models.TextField()
    is_fault = models.BooleanField()
    role = models.TextField()
    email = models.CharField(max_length=254, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.tool}: {self.message}"


class BuildChat(Work):
    """A chat with Build, and its one draft: a folder, and the calls that change it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    app = models.ForeignKey(App, models.CASCADE, related_name="build_chats")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    title = models.CharField(max_length=200)
    status = models.CharField(max_length=10, default="idle", help_text="queued, running, idle, landed or discarded")
    revision = models.PositiveIntegerField(default=0, help_text="Counts work begun, so that late work stores nothing.")
    stop_requested = models.BooleanField(default=False)
    error = models.TextField(blank=True, help_text="Why its last turn did not finish.")
    is_unfinished = models.BooleanField(default=False, help_text="The last turn that changed the draft did not finish.")
    landed_as = models.ForeignKey(Version, models.RESTRICT, null=True, related_name="+")
    scope = models.JSONField(default=list, help_text="Of its last request.")
    # Text, because jsonb would reorder keys.
    handover_json = models.TextField(blank=True)
    start_json = models.TextField(default="{}")
    calls_json = models.TextField(default="[]")
    review_json = models.TextField(blank=True, help_text="Blank while the calls have not been checked.")
    transcript_json = models.TextField(default="{}")
    dropped = models.JSONField(default=list, help_text="In words, the calls that did not survive a newer folder.")
    memory = models.TextField(blank=True, help_text="The exchange so far, as the model's provider wants it back.")
    turns_in_memory = models.PositiveIntegerField(default=0)
    usage_json = models.JSONField(default=dict)
    started_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-started_at"]
        indexes = [
            models.Index(fields=["app", "-started_at"], name="build_chats_of_an_app"),
            models.Index(fields=["touched_at"], condition=models.Q(status__in=ACTIVE), name="busy_build_chats"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def url(self) -> str:
        return self.app.url("build:chat", self.pk)

    @property
    def is_busy(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_closed(self) -> bool:
        return self.status in ("landed", "discarded")

    @property
    def usage(self) -> Usage:
        return Usage(**self.usage_json)

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.model_validate_json(self.transcript_json)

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
    def review(self) -> Review | None:
        """None too for a draft that changes nothing."""
        return Review.model_validate_json(self.review_json) if self.review_json else None


class WorkspaceModels(models.Model):
    """A workspace's choice of models, and its own ways to reach them. What is blank is left to the operator."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    agent = models.CharField(max_length=200, blank=True)
    judge = models.CharField(max_length=200, blank=True)
    anthropic_key = EncryptedTextField(blank=True)
    openai_key = EncryptedTextField(blank=True)
    google_key = EncryptedTextField(blank=True)
    address = EncryptedTextField(blank=True, help_text="OpenAI-compatible. Its query may hold a key.")
    address_key = EncryptedTextField(blank=True)
    calls_tools = models.BooleanField(default=True, help_text="Of the model at that address.")

    def __str__(self) -> str:
        return f"The models of {self.workspace}"


class LocalModel(models.Model):
    """One row: what `local` turned out to mean when a worker last started."""

    label = models.TextField()

    def __str__(self) -> str:
        return self.label


class RateWindow(models.Model):
    key = models.CharField(max_length=200, primary_key=True)
    count = models.PositiveIntegerField()
    ends_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
