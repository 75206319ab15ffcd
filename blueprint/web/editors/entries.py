"""Adding, editing, renaming and deleting one named entry of `app.yaml`, whatever its kind."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import ClassVar

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from blueprint.common.problems import KeyPath
from blueprint.common.text import unix_newlines
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.spec.folder import APP_FILE, Files
from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.renames import mentions
from blueprint.spec.renames.leftovers import passages_in, places_holding
from blueprint.spec.renames.names import SECTIONS
from blueprint.spec.yaml.patcher import Renames
from blueprint.spec.yaml.writer import write_yaml
from blueprint.store import extensions
from blueprint.store.fit import check_fit
from blueprint.store.models import App, Version
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.saving import Editing
from blueprint.web.editors.typed import read_changes
from blueprint.web.form_state import Field
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import or_404

_LONGEST_NAME = 100


@dataclass(frozen=True)
class TypedQuery:
    field: Field
    sql: str
    only_reads: bool = False


class EntryKind:
    """How one section's entries go to a form and come back."""

    noun: ClassVar[str]
    namespace: ClassVar[str]
    """Of its URLs, which is also the page that lists it."""
    keys: ClassVar[tuple[str, ...]] = ()
    """Those of an entry whose mistakes are shown beside the field of the same name."""
    can_try: ClassVar[bool] = False

    @property
    def section(self) -> str:
        return f"{self.noun}s"

    def to_form(self, entry: Data, app: AppFile) -> Data:
        """`entry` is empty for a new one."""
        return dict(entry)

    def from_form(self, form: Field) -> Data:
        raise NotImplementedError

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        """The field that each path within the entry comes from."""
        return {(key,): key for key in self.keys}

    def choices(self, app: App) -> Data:
        """What its template needs besides the form."""
        return {}

    def follow(self, app: Data, name: str, form: Field, stored: Data, former: Renames) -> Renames:
        """Changes what else in `app` must change with this entry. Gives the renames within the entry."""
        return {}

    def left_behind(self, app: App, name: str) -> list[str]:
        """Advice on what outside the blueprint still goes by the name of an entry that is deleted."""
        return []

    def queries(self, form: Field, entry: Data) -> list[TypedQuery]:
        """The SQL in an entry."""
        return []

    def prove(self, app: App, form: Field, entry: Data) -> None:
        """Rejects on the form what only a database can show to be wrong."""


@app_page
def edit(request: AppRequest, kind: EntryKind, name: str | None = None) -> HttpResponse:
    def shown() -> Data:
        entry = {} if name is None else or_404(_entries(request.app.latest, kind).get(name))
        return kind.to_form(entry, request.app.latest.blueprint.app) | {"name": name or ""}

    editing = Editing(request, shown)
    if editing.save(lambda: _save(editing, kind, name)):
        if kind.can_try and editing.form.given("then"):
            return redirect(request.app.url(f"try:{kind.noun}", editing.form.text("name").strip()))
        return redirect(request.app.url(f"{kind.namespace}:index"))
    return editing.render(
        f"editors/{kind.noun}_form.html", kind.choices(request.app) | _page_context(editing, kind, name)
    )


@app_page
def delete(request: AppRequest, kind: EntryKind, name: str) -> HttpResponse:
    editing = Editing(request)
    with transaction.atomic():
        if editing.wants_to_save:
            request.app.lock()
            if name not in _entries(editing.latest, kind):
                messages.error(request, f"Someone else has already renamed or deleted the {kind.noun} `{name}`.")
                return redirect(request.app.url(f"{kind.namespace}:index"))
        or_404(_entries(request.app.latest, kind).get(name))
        data = editing.app.as_data()
        del data[kind.section][name]
        referrers = mentions.referrers(data, kind.section, name)
        reason = None if data["roles"] else "An app needs at least one role. Add another first."
        if editing.wants_to_save and not (referrers or reason) and _delete(editing, kind, name, data):
            return redirect(request.app.url(f"{kind.namespace}:index"))
    context = _page_context(editing, kind, name) | {"referrers": referrers, "reason": reason}
    return editing.render("editors/delete.html", context)


def _save(editing: Editing, kind: EntryKind, name: str | None) -> bool:
    form = editing.form
    data = editing.app.as_data()
    entries = data.setdefault(kind.section, {})
    old = name if name in entries else None
    if name is not None and _meets_newer_save(editing, kind, name, "Save"):
        return False
    new = _typed_name(form["name"], old, entries)
    stored = entries.get(old, {})
    entry = read_changes(form, stored, kind.to_form(stored, editing.app), kind.from_form)
    # Under a name that is refused, the rest is still checked.
    key = new or old or "_"
    if old and old != key:
        mentions.rename(data, kind.section, old, key)
    data[kind.section][key] = entry
    fields = {(kind.section, key, *path): field for path, field in {(): "name", **kind.fields(form)}.items()}
    inner = kind.follow(data, key, form, stored, editing.latest.names.former_names(editing.app))
    renames: dict[KeyPath, str] = {(kind.section, old or key, *path): name for path, name in inner.items()}
    kind.prove(editing.request.app, form, entry)
    app = editing.check(data, fields)
    if app is None:
        return False
    held = {query.sql for query in kind.queries(form, stored)}
    _check_queries(editing.request.app, app, [each for each in kind.queries(form, entry) if each.sql not in held])
    if old and old != key:
        return editing.land_app(app, f"Renamed the {kind.noun} {old} to {key}", {**renames, (kind.section, old): key})
    return editing.land_app(app, f"{'Edited' if old else 'Added'} the {kind.noun} {key}", renames)


def _delete(editing: Editing, kind: EntryKind, name: str, data: Data) -> bool:
    if _meets_newer_save(editing, kind, name, "Delete"):
        return False
    app = editing.check(data, {})
    advice = _advice_on_deleting(editing, kind, name, app) if app and kind.section in SECTIONS else []
    return editing.land_app(app, f"Deleted the {kind.noun} {name}", {}, advice)


def _typed_name(field: Field, old: str | None, taken: Iterable[str]) -> str | None:
    if old is not None and field.field_text == unix_newlines(old):
        return old
    name = field.field_text.strip()
    if not name:
        field.reject("Give it a name.")
    elif len(name) > _LONGEST_NAME:
        field.reject(f"A name may be at most {_LONGEST_NAME} characters.")
    elif name != old and name in taken:
        field.reject(f"Another one is already named `{name}`.")
    else:
        return name
    return None


def _meets_newer_save(editing: Editing, kind: EntryKind, name: str, verb: str) -> bool:
    entries = _entries(editing.latest, kind)
    opened = editing.opened
    known = _entries(opened, kind) if opened else {}
    names = [name]
    subject = f"Someone else changed this {kind.noun} after you opened it."
    advice = f"{verb} again to {'replace their change with yours' if verb == 'Save' else 'go ahead'}."
    if name in known and name not in entries:
        names += [other for other in entries if other not in known]
        subject = f"Someone else renamed or deleted this {kind.noun} after you opened it."
        advice = f"Save again to add yours as a new {kind.noun}."
    return editing.meets_newer_save(partial(_as_file, kind, names), f"{subject} {advice}")


def _as_file(kind: EntryKind, names: list[str], version: Version) -> Files:
    entries = {name: entry for name, entry in _entries(version, kind).items() if name in names}
    return {APP_FILE: write_yaml(entries) if entries else ""}


def _advice_on_deleting(editing: Editing, kind: EntryKind, name: str, after: AppFile) -> list[str]:
    app = editing.request.app
    places = places_holding((kind.section, name), passages_in(after))
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    for section in extensions.folder_sections:
        files = [file for file, text in section.export(app).items() if word.search(text)]
        places += [f"the eval set `{PurePosixPath(file).stem}`" for file in files]
    advice = [f"The old name `{name}` may still be used in {', '.join(places)}."] if places else []
    return advice + kind.left_behind(app, name)


def _entries(version: Version, kind: EntryKind) -> dict[str, Data]:
    entries: dict[str, Data] = version.blueprint.app.as_data().get(kind.section, {})
    return entries


def _page_context(editing: Editing, kind: EntryKind, name: str | None) -> Data:
    url = editing.request.app.url
    exists = name in _entries(editing.latest, kind)
    return {
        "noun": kind.noun,
        "name": name,
        "can_try": kind.can_try,
        "section": kind.namespace.capitalize(),
        "index_url": url(f"{kind.namespace}:index"),
        "delete_url": url(f"{kind.namespace}:delete_{kind.noun}", name) if exists else None,
    }


def _check_queries(app: App, edited: AppFile, queries: Sequence[TypedQuery]) -> None:
    """Refuses new SQL that can never work. What a later migration may put right is saved, and then listed."""
    if not queries:
        return
    with suppress(DatabaseUnavailable):
        fit = check_fit(app, Blueprint(edited, app.latest.blueprint.migrations))
        if fit.failure:
            # While the migrations fail, an empty database can still judge the syntax.
            fit = check_fit(app, Blueprint(edited, ()))
        for query in queries:
            refused = ("syntax", "writes") if query.only_reads else ("syntax",)
            found = [misfit for misfit in fit.misfits if misfit.sql == query.sql and misfit.kind in refused]
            for message in dict.fromkeys(misfit.message for misfit in found):
                query.field.reject(message)
