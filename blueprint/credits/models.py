"""Each workspace's caps, its monthly totals, and one charge for each call to a model."""

import uuid
from decimal import Decimal

from django.db import models
from django.db.models.functions import Now

from blueprint.accounts.models import Workspace

ALIKE_IN = ("app", "activity", "subject", "purpose", "model")
"""Calls that share these are likely to cost about the same."""


class Budget(models.Model):
    """A workspace's caps, in credits. Null is no cap; for the allowance it is the operator's usual one."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    run_cap = models.PositiveIntegerField(null=True)
    month_cap = models.PositiveIntegerField(null=True)
    allowance = models.PositiveIntegerField(null=True, help_text="For a month, on the operator's models.")

    def __str__(self) -> str:
        return f"The budget of {self.workspace}"


class Month(models.Model):
    """Running totals of the settled charges. Its row is also the lock under which credits are set aside."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="months")
    first_day = models.DateField()
    credits = models.DecimalField(max_digits=24, decimal_places=6, default=Decimal(0))
    operators_credits = models.DecimalField(max_digits=24, decimal_places=6, default=Decimal(0))

    class Meta:
        ordering = ["-first_day"]
        constraints = [models.UniqueConstraint(fields=["workspace", "first_day"], name="one_month")]

    def __str__(self) -> str:
        return f"{self.first_day:%B %Y}"


class Activity(models.TextChoices):
    RUN = "run"
    JOB = "job"
    BUILD = "build"
    CONVERSATION = "conversation"


class Charge(models.Model):
    """One call to a model. It names its app and set in words, so that it outlives them and its run."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    month = models.ForeignKey(Month, models.CASCADE, related_name="charges", db_index=False)
    app = models.CharField(max_length=100)
    activity = models.CharField(max_length=20, choices=Activity)
    subject = models.CharField(max_length=100, blank=True, help_text="A run's set, or a job's kind.")
    work = models.UUIDField(db_index=True, help_text="The run, job or turn.")
    purpose = models.CharField(max_length=20, help_text="agent, judge, simulated_user or build")
    model = models.TextField()
    is_operators = models.BooleanField(help_text="Made with the operator's key, and not the workspace's.")
    credits = models.DecimalField(max_digits=24, decimal_places=6)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost_usd = models.FloatField(null=True)
    held_by = models.CharField(max_length=200, blank=True, help_text="The worker, while the call is under way.")
    created_at = models.DateTimeField(db_default=Now(), help_text="By one clock, as it orders calls that wait.")

    is_shared = False
    """Whether it counts against the allowance that sign-ups share. `ledger.hold` sets it, and it is not stored."""

    class Meta:
        indexes = [
            models.Index(fields=["month"], condition=~models.Q(held_by=""), name="held_charges"),
            models.Index(fields=["month", *ALIKE_IN, "-created_at"], name="latest_charges"),
        ]

    def __str__(self) -> str:
        return f"{self.credits} credits for {self.purpose}"
