import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("blueprint", "0003_row_security"),
        ("evals", "0006_sent_requests"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="LastNumbers",
            fields=[
                (
                    "app",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="blueprint.app",
                    ),
                ),
                ("run", models.PositiveIntegerField(default=0)),
                ("set_change", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="SetChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("means", models.CharField(blank=True, help_text="Blank if it is not known.", max_length=200)),
                ("summary", models.JSONField(help_text="A few sentences, so that a list need not read the revisions.")),
                ("is_loss", models.BooleanField(help_text="False if it only added.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="storedset",
            name="one_set_a_slug",
        ),
        migrations.AddField(
            model_name="storedrun",
            name="is_deleted",
            field=models.BooleanField(db_default=False, default=False, help_text="With its set."),
        ),
        migrations.AddField(
            model_name="storedset",
            name="is_deleted",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddConstraint(
            model_name="storedset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_deleted", False)), fields=("app", "slug"), name="one_set_a_slug"
            ),
        ),
        migrations.AddField(
            model_name="setchange",
            name="after",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="evals.setrevision"
            ),
        ),
        migrations.AddField(
            model_name="setchange",
            name="app",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="set_changes", to="blueprint.app"
            ),
        ),
        migrations.AddField(
            model_name="setchange",
            name="author",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="setchange",
            name="before",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="evals.setrevision"
            ),
        ),
        migrations.AddField(
            model_name="setchange",
            name="stored_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="evals.storedset"
            ),
        ),
        migrations.AddField(
            model_name="setchange",
            name="version",
            field=models.ForeignKey(
                help_text="That it came with.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="blueprint.version",
            ),
        ),
        migrations.AddConstraint(
            model_name="setchange",
            constraint=models.UniqueConstraint(fields=("app", "number"), name="one_set_change_a_number"),
        ),
    ]
