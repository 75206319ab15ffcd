"""A workspace's stored choice of models."""

from django.db import models

from blueprint.accounts.models import Workspace
from blueprint.store.encryption import EncryptedTextField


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
