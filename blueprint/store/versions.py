"""Landing versions: from a folder, from an editor, or from an older version, with the renames that each makes."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db import transaction
from django.db.models import Max, Q
from django.db.models.fields.json import KeyTextTransform
from django.utils.text import slugify

from blueprint.accounts import teams
from blueprint.accounts.models import Membership, User
from blueprint.common.problems import InvalidFiles
from blueprint.common.text import shorten, unused_name
from blueprint.runtime.live.migration_ledger import rewritten_history
from blueprint.spec.base import digest_of
from blueprint.spec.folder import APP_FILE, Files, check_files, is_blueprint_file, parse_blueprint
from blueprint.spec.models import Blueprint
from blueprint.spec.renames.detecting import certain_renames
from blueprint.spec.renames.names import Names, Renaming, described, renaming_between
from blueprint.spec.yaml.patcher import Renames
from blueprint.store import extensions
from blueprint.store.applied_migrations import with_applied_migrations
from blueprint.store.models import App, Version
from blueprint.store.publishing import publish_if_first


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
        files, names, rename_notes = _carry_renames(app, files)
        version = _store_version(app, files, member.user, note, names)
        _follow_in_sets(version, but=files)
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
    _follow_in_sets(version)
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
    return land_version(version.app, restored_files(version), author, f"Restored {version}", _names_restoring(version))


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


def names_after(app: App, renames: Renames) -> Names:
    """The renames up to the next version. Take `app.lock()` first."""
    latest = _latest(app)
    return latest.names.after(renames, latest.number + 1) if latest else Names()


def _names_restoring(version: Version) -> Names:
    latest = version.app.latest
    return latest.names.back_to(version.names, version.blueprint.app, latest.number + 1)


def renaming_if_restored(version: Version) -> Renaming:
    latest = version.app.latest
    return renaming_between(latest.blueprint.app, latest.names, version.blueprint.app, _names_restoring(version))


def _follow_in_sets(version: Version, but: Collection[str] = ()) -> None:
    """Rewrites the stored sets for a version that has just been stored, apart from those that these files replace."""
    renaming = version.renaming
    if renaming is None:
        return
    replaced = {PurePosixPath(file).with_suffix("") for file in but}
    for section in extensions.folder_sections:
        stored = section.export(version.app, with_unfinished=True)
        before = {file: text for file, text in stored.items() if PurePosixPath(file).with_suffix("") not in replaced}
        section.store_changes(version.app, before, _following(before, renaming))


def _carry_renames(app: App, files: Files) -> tuple[Files, Names, list[str]]:
    """The folder with its sets rewritten for its certain renames, its names, and notes. Take `app.lock()` first."""
    latest = _latest(app)
    if latest is None:
        return files, Names(), []
    blueprint = parse_blueprint(files)
    names = _names_of_folder(latest, files, blueprint)
    renaming = renaming_between(latest.blueprint.app, latest.names, blueprint.app, names)
    notes = [f"Renamed {words}. What goes by that name follows." for words in renaming.in_words()]
    followed = _with_present_names(app, files, names, renaming)
    for file in (file for file in files if followed[file] != files[file]):
        former = names.former_names(blueprint.app).items()
        held = [f"{described(path)} is now `{new}`" for path, new in former if str(path[-1]) in files[file]]
        notes.append(f"{file} was brought up to date, since {', and '.join(held)}. Download or pull it to get that.")
    return followed, names, notes


def _names_of_folder(latest: Version, files: Files, blueprint: Blueprint) -> Names:
    if blueprint.app == latest.blueprint.app:
        return latest.names
    app = latest.app
    if latest.names.ids:
        versions = app.versions.defer("files").annotate(app_file=KeyTextTransform(APP_FILE, "files"))
        same = versions.filter(Q(digest=blueprint.digest) | Q(app_file=files[APP_FILE]))
        readings = [latest.names.back_to(each.names, blueprint.app, latest.number + 1) for each in same]
        # Earlier versions that look the same may differ in who is who.
        if readings and all(each.ids == readings[0].ids for each in readings):
            return readings[0]
    return names_after(app, certain_renames(latest.blueprint.app, blueprint.app))


def _with_present_names(app: App, files: Files, names: Names, renaming: Renaming) -> Files:
    """A name that the folder's `app.yaml` declares means that entry, so only names that are gone are replaced."""
    gone = names.former_names(renaming.after)
    if not gone:
        return files
    stored = {file: text for section in extensions.folder_sections for file, text in section.export(app).items()}
    has_renames = bool(renaming.of_entries_in_both)
    followed = {file: text for file, text in files.items() if has_renames or stored.get(file) != text}
    # Tools first, as a parameter's path has its tool's present name.
    for depth in (2, 4):
        part = {path: new for path, new in gone.items() if len(path) == depth}
        followed = _following(followed, Renaming(renaming.after, renaming.after, part))
    return {**files, **followed}


def _following(files: Files, renaming: Renaming) -> dict[str, str]:
    followed = dict(files)
    for follow in extensions.rename_followers:
        followed |= follow(followed, renaming)
    return followed


def _latest(app: App) -> Version | None:
    """Not `app.latest`, which would go on giving this one once the next has landed."""
    return app.versions.defer("files").order_by("number").last()
