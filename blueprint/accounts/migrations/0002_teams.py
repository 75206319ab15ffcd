import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

_ROLES = [("viewer", "Viewer"), ("builder", "Builder"), ("owner", "Owner")]
_CASCADE = django.db.models.deletion.CASCADE


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField(
            "workspace",
            "founder",
            models.ForeignKey(
                settings.AUTH_USER_MODEL, django.db.models.deletion.SET_NULL, null=True, related_name="founded"
            ),
        ),
        migrations.AddField(
            "membership",
            "role",
            models.CharField(choices=_ROLES, default="owner", max_length=10),
            preserve_default=False,
        ),
        migrations.AddField(
            "apitoken", "name", models.CharField(default="Command line", max_length=100), preserve_default=False
        ),
        migrations.AddField(
            "apitoken",
            "start",
            models.CharField(default="gr_", help_text="Enough to recognise it by.", max_length=10),
            preserve_default=False,
        ),
        migrations.AddField("apitoken", "last_used_at", models.DateTimeField(null=True)),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("email", models.EmailField(max_length=254)),
                ("role", models.CharField(choices=_ROLES, max_length=10)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("was_mailed", models.BooleanField(help_text="Only then does holding its link prove the address.")),
                ("expires_at", models.DateTimeField()),
                ("invited_by", models.ForeignKey("accounts.membership", _CASCADE, related_name="invitations")),
                ("workspace", models.ForeignKey("accounts.workspace", _CASCADE, related_name="invitations")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("workspace", "email"), name="one_invitation")]},
        ),
    ]
