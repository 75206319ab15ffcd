import uuid
from functools import cached_property

from django.conf import settings
from django.db import models

from blueprint.models import App, Version
from chat_agent.footprint import Footprint
from chat_agent.transcript import Transcript

BUSY = ("queued", "running")


class Channel(models.TextChoices):
    PREVIEW = "preview", "Preview as"
    USER = "user", "App user"
    PUBLIC = "public", "Public"


class StoredConversation(models.Model):
    """A real conversation, on live data."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    app = models.ForeignKey(App, models.CASCADE, related_name="conversations")
    version = models.ForeignKey(Version, models.RESTRICT, related_name="+", help_text="Of its latest turn.")
    channel = models.CharField(max_length=10, choices=Channel)
    owner = models.CharField(max_length=100, help_text="Who may go on with it: a builder, an app user or a visitor.")
    role = models.TextField()
    email = models.CharField(max_length=254, blank=True)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    status = models.CharField(max_length=10, default="queued", help_text="queued, running, idle or error")
    error = models.TextField(blank=True)
    title = models.CharField(max_length=200)
    # Text, because jsonb would reorder keys.
    transcript_json = models.TextField(default="{}")
    footprint_json = models.TextField(default="{}")
    memory = models.TextField(blank=True, help_text="The exchange so far, as the model's provider wants it back.")
    search_text = models.TextField(blank=True)
    usage_json = models.JSONField(default=dict)
    started_at = models.DateTimeField(auto_now_add=True)
    touched_at = models.DateTimeField(help_text="Its last change or heartbeat.")

    class Meta:
        ordering = ["-started_at"]
        indexes = [
            models.Index(fields=["app", "-started_at"], name="conversations_of_an_app"),
            models.Index(fields=["touched_at"], condition=models.Q(status__in=BUSY), name="busy_conversations"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_busy(self) -> bool:
        return self.status in BUSY

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.model_validate_json(self.transcript_json)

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
