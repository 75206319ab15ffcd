"""Landing versions: from a folder, from an editor, or from an older version."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max
from django.utils.text import slugify

from blueprint.accounts import teams
from blueprint.accounts.models import Membership, User
from blueprint.common.problems import InvalidFiles
from blueprint.common.text import shorten, unused_name
from blueprint.runtime.live.migration_ledger import rewritten_history
from blueprint.spec.base import digest_of
from blueprint.spec.folder import Files, check_files, is_blueprint_file, parse_blueprint
from blueprint.spec.renames.names import Names
from blueprint.spec.yaml.patcher import Renames
from blueprint.store import extensions
from blueprint.store.applied_migrations import with_applied_migrations
from blueprint.store.models import App, Version
from blueprint.store.publishing import publish_if_first
from blueprint.store.rename_landing import carry_renames, follow_in_sets, names_after, names_restoring


@dataclass(frozen=True)
class PushOutcome:
    app: App
    version: Version
    notes: list[str]


class LossNotAccepted(Exception):
    """The folder would overwrite or delete work. To land it all the same, give `digest` as `accepted`."""

    def __init__(self, changes: list[extensions.SectionChange], digest: str) -> None:
        self.changes = changes
        self.digest = digest


def push_folder(
    member: Membership,
    files: Files,
    *,
    note: str,
    slug: str | None = None,
    prune: bool = False,
    accepted: str | None = None,
    as_new: bool = False,
) -> PushOutcome:
    """Land the folder as the next version of the app of that slug, or as a new app. All or nothing.

    With `as_new`, it makes a new app though another has its name.
    With `accepted`, even an empty one, it raises LossNotAccepted for any other loss than the one accepted.
    """
    name = _app_name(files)
    with transaction.atomic():
        if as_new:
            teams.lock(member.workspace)
            slug = unused_name(_slug(name, 90), set(member.workspace.apps.values_list("slug", flat=True)), "-")
        else:
            slug = _slug(slug or name)
        app, _ = App.objects.get_or_create(workspace=member.workspace, slug=slug, defaults={"name": name})
        app.lock()
        files, migration_notes = with_applied_migrations(app, files)
        files, names, rename_notes = carry_renames(app, files)
        version = _store_version(app, files, member.user, note, names)
        follow_in_sets(version, but=files)
        notes = [note for section in extensions.folder_sections for note in section.store(app, files, prune=prune)]
        if accepted is not None:
            _require_acceptance(version, accepted)
        _announce(version)
    return PushOutcome(app, version, migration_notes + rename_notes + notes + publish_if_first(version))


def _require_acceptance(version: Version, accepted: str) -> None:
    """Raising rolls the landing back, so what is shown is exactly what landing does."""
    changes = [change for section in extensions.folder_sections for change in section.changes_since(version)]
    losses = [[change.replaces, change.lines] for change in changes if change.is_loss]
    if losses and digest_of(losses) != accepted:
        raise LossNotAccepted(changes, digest_of(losses))


@transaction.atomic
def land_version(app: App, files: Files, author: User, note: str, names: Names | None = None) -> Version:
    """Stores the next version, or raises InvalidFiles. Take `app.lock()` before reading the files that it builds on."""
    check_files(files)
    version = _store_version(app, files, author, note, names)
    follow_in_sets(version)
    _announce(version)
    return version


@transaction.atomic
def land_changes(
    app: App, before: Files, after: Files, author: User, note: str, renames: Renames | None = None
) -> Version:
    """Lands one version, and whatever else differs between two whole folders. Raises InvalidFiles."""
    check_files(after)
    version = _store_version(app, after, author, note, names_after(app, renames or {}))
    for section in extensions.folder_sections:
        section.store_changes(app, before, after)
    _announce(version)
    return version


@transaction.atomic
def restore_version(version: Version, author: User) -> Version:
    version.app.lock()
    return land_version(version.app, restored_files(version), author, f"Restored {version}", names_restoring(version))


def restored_files(version: Version) -> dict[str, str]:
    """Migrations that the live database has had cannot be taken back, so they stay."""
    files, _ = with_applied_migrations(version.app, version.files)
    return files


def export_folder(app: App, *, with_unfinished: bool = False) -> dict[str, str]:
    files = dict(app.latest.files)
    for section in extensions.folder_sections:
        files |= section.export(app, with_unfinished=with_unfinished)
    return files


def _app_name(files: Files) -> str:
    """Raises InvalidFiles. A broken `app.yaml` does not hide what is wrong with the rest of the folder."""
    check_files(files)
    try:
        return parse_blueprint(files).app.name
    except InvalidFiles:
        for section in extensions.folder_sections:
            section.check(files)
        raise


def _store_version(app: App, files: Files, author: User, note: str, names: Names | None = None) -> Version:
    blueprint = parse_blueprint(files)
    app.lock()
    problems = list(rewritten_history(app.applied_migrations(), blueprint.migrations))
    if problems:
        raise InvalidFiles(problems)
    names = names or names_after(app, {})
    app.name = blueprint.app.name
    app.save(update_fields=["name"])
    return app.versions.create(
        number=(app.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        files={name: text for name, text in files.items() if is_blueprint_file(name)},
        digest=blueprint.digest,
        chat_digest=blueprint.chat_digest,
        names_json=names.model_dump(exclude_defaults=True),
        note=shorten(note, 200),
        author=author,
    )


def _announce(version: Version) -> None:
    for listener in extensions.version_landed:
        listener(version)


def _slug(name: str, longest: int = 100) -> str:
    """A slug's slug is itself. Otherwise a new app could land on an old one."""
    return slugify(name, allow_unicode=True)[:longest].rstrip("-_") or "app"
