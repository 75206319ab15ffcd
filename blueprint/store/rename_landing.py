"""The renames of a version that is landing, and the eval sets that follow them."""

from collections.abc import Collection
from pathlib import PurePosixPath

from django.db.models import Q
from django.db.models.fields.json import KeyTextTransform

from blueprint.spec.folder import APP_FILE, Files, parse_blueprint
from blueprint.spec.models import Blueprint
from blueprint.spec.renames.detecting import certain_renames
from blueprint.spec.renames.names import Names, Renaming, described, renaming_between
from blueprint.spec.yaml.patcher import Renames
from blueprint.store import extensions
from blueprint.store.models import App, Version


def names_after(app: App, renames: Renames) -> Names:
    """The renames up to the next version. Take `app.lock()` first."""
    latest = _latest(app)
    return latest.names.after(renames, latest.number + 1) if latest else Names()


def names_restoring(version: Version) -> Names:
    latest = version.app.latest
    return latest.names.back_to(version.names, version.blueprint.app, latest.number + 1)


def renaming_if_restored(version: Version) -> Renaming:
    latest = version.app.latest
    return renaming_between(latest.blueprint.app, latest.names, version.blueprint.app, names_restoring(version))


def follow_in_sets(version: Version, but: Collection[str] = ()) -> None:
    """Rewrites the stored sets for a version that has just been stored, apart from those that these files replace."""
    renaming = version.renaming
    if renaming is None:
        return
    replaced = {PurePosixPath(file).with_suffix("") for file in but}
    for section in extensions.folder_sections:
        stored = section.export(version.app, with_unfinished=True)
        before = {file: text for file, text in stored.items() if PurePosixPath(file).with_suffix("") not in replaced}
        section.store_changes(version.app, before, _following(before, renaming))


def carry_renames(app: App, files: Files) -> tuple[Files, Names, list[str]]:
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
