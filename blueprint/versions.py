"""Taking an app's folder in, and giving it back."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max
from django.utils.text import slugify

from blueprint import extensions
from blueprint.accounts.models import Membership, User
from blueprint.models import App, Version
from blueprint.spec.folder import Files, check_files, is_blueprint_file, parse_blueprint


@dataclass(frozen=True)
class Pushed:
    app: App
    version: Version
    notes: list[str]


@transaction.atomic
def push_folder(member: Membership, files: Files, *, note: str, slug: str | None = None, prune: bool = False) -> Pushed:
    """Land the folder as the next version of the app of that slug, or as a new app. All or nothing."""
    check_files(files)
    name = parse_blueprint(files).app.name
    slug = slugify(slug or name, allow_unicode=True)[:100] or "app"
    app, _ = App.objects.get_or_create(workspace=member.workspace, slug=slug, defaults={"name": name})
    version = land_version(app, files, member.user, note)
    notes = [note for section in extensions.folder_sections for note in section.store(app, files, prune=prune)]
    return Pushed(app, version, notes)


@transaction.atomic
def land_version(app: App, files: Files, author: User, note: str) -> Version:
    blueprint = parse_blueprint(files)
    app.lock()
    app.name = blueprint.app.name
    app.save(update_fields=["name"])
    return app.versions.create(
        number=(app.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        files={name: text for name, text in files.items() if is_blueprint_file(name)},
        digest=blueprint.digest,
        note=note,
        author=author,
    )


def export_folder(app: App) -> dict[str, str]:
    files = dict(app.latest.files)
    for section in extensions.folder_sections:
        files |= section.export(app)
    return files
