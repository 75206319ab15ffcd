import re

from django.apps.registry import Apps
from django.db import migrations, models
from django.utils.text import slugify


def _comes_from(slug: str, words: str) -> bool:
    return re.fullmatch(re.escape(slugify(words)[:40] or "workspace") + r"(-\d+)?", slug) is not None


def mark_sign_ups(apps: Apps, schema_editor: object) -> None:
    """How a workspace was made was not recorded, but `token` and `link` name it after its founder's address."""
    workspaces = apps.get_model("accounts", "Workspace").objects
    # Whoever signs up chooses a password, and only the operator's commands take one away.
    suspects = workspaces.filter(founder__is_operator=False).exclude(founder__password__startswith="!")
    signed_up: list[int] = []
    renamed: list[int] = []
    for key, slug, name, email in suspects.values_list("pk", "slug", "name", "founder__email"):
        handle = email.partition("@")[0]
        if not _comes_from(slug, handle):
            signed_up.append(key)
        elif name != f"{handle[:64].capitalize()}’s workspace":
            (signed_up if _comes_from(slug, name) else renamed).append(key)
    # A renamed one could be either, so it is doubted only on a site that has had sign-ups.
    if signed_up:
        workspaces.filter(pk__in=signed_up + renamed).update(is_from_sign_up=True)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_throttles")]

    operations = [
        migrations.AddField(
            "workspace",
            "is_from_sign_up",
            models.BooleanField(db_default=False, help_text="Made through open sign-up, and not by the operator."),
        ),
        migrations.RunPython(mark_sign_ups, migrations.RunPython.noop),
    ]
