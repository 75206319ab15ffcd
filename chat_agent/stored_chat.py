"""What a real conversation and a Build chat both store."""

import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from blueprint.common.text import clean_text, unix_newlines
from blueprint.queue.models import ACTIVE, Work
from blueprint.runtime.secrets import Secrets
from chat_agent.agent.transcript import Message, Transcript
from chat_agent.llm.usage import Usage


class StoredChat(Work):
    """A chat whose turns are played by a worker."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    title = models.CharField(max_length=200)
    # Text, like most `_json` columns, because jsonb would reorder keys.
    transcript_json = models.TextField(default="{}")
    memory = models.TextField(blank=True, help_text="The exchange so far, as the model's provider wants it back.")
    usage_json = models.JSONField(default=dict)
    started_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title

    @property
    def is_busy(self) -> bool:
        return self.status in ACTIVE

    @property
    def usage(self) -> Usage:
        return Usage(**self.usage_json)

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript.model_validate_json(self.transcript_json)

    def queue_message(self, text: str, secrets: Secrets) -> None:
        """Adds the user's next message, masked. The caller saves the chat."""
        text = secrets.mask_text(clean_text(unix_newlines(text)))
        self.transcript.messages.append(Message(turn=self.transcript.turns + 1, role="user", text=text))
        self.transcript_json = self.transcript.model_dump_json()
        self.status = "queued"
        self.touched_at = timezone.now()
