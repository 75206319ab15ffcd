"""Deliveries, and live databases' outboxes that are yet to be checked, become rows of the work queue."""

from django.db import migrations, models

_CLAIM = "New each time it is taken, so that a late worker stores nothing."
_TOUCHED_AT = "When it was queued, or its last heartbeat."
# An attempt that was under way is left as a dead worker's, which the scheduler ends and nobody repeats.
_MOVE_ROWS = """
set constraints all immediate;
update delivery_delivery set status = 'running', touched_at = now() where status = 'waiting' and is_under_way;
update delivery_delivery set status = 'queued' where status = 'waiting';
insert into delivery_outboxcheck (app_id, status, touched_at)
    select app_id, 'queued', outbox_written_at from blueprint_livedatabase where outbox_written_at is not null;
"""


class Migration(migrations.Migration):
    dependencies = [("delivery", "0002_shared_work"), ("blueprint", "0002_live_data")]

    operations = [
        migrations.CreateModel(
            "OutboxCheck",
            [
                (
                    "status",
                    models.CharField(default="queued", help_text="queued, running, or how it ended", max_length=10),
                ),
                ("claim", models.UUIDField(help_text=_CLAIM, null=True)),
                ("touched_at", models.DateTimeField(help_text=_TOUCHED_AT)),
                (
                    "app",
                    models.OneToOneField(
                        "blueprint.app", models.CASCADE, primary_key=True, related_name="+", serialize=False
                    ),
                ),
            ],
        ),
        migrations.RemoveIndex("delivery", "waiting_deliveries"),
        migrations.RenameField("delivery", "due_at", "touched_at"),
        migrations.AlterField("delivery", "touched_at", models.DateTimeField(help_text=_TOUCHED_AT)),
        migrations.AlterField("delivery", "status", models.CharField(default="queued", max_length=12)),
        migrations.AddField("delivery", "claim", models.UUIDField(help_text=_CLAIM, null=True)),
        migrations.RunSQL(_MOVE_ROWS),
        migrations.RemoveField("delivery", "is_under_way"),
        migrations.RemoveField("delivery", "offered_at"),
        migrations.AddIndex(
            "delivery",
            models.Index(
                fields=["touched_at"], condition=models.Q(status__in=("queued", "running")), name="waiting_deliveries"
            ),
        ),
    ]
