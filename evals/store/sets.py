"""Creating, changing and deleting an app's eval sets."""

import json
from functools import partial

from django.db import transaction
from django.db.models import Max
from django.utils.text import slugify

from blueprint.accounts.models import Workspace
from blueprint.extensions import Seeding
from blueprint.models import App
from blueprint.spec.folder import Files
from blueprint.spec.text import unused_name
from evals.models import SetRevision, StoredSet
from evals.runner.setup import apply_seed
from evals.spec.folder import SECTION, file_of, parse_folder, seed_lines_of
from evals.spec.models import EvalSet, SetSpec
from evals.spec.set_file import SetFile
from evals.spec.unchecked import sets_in


class EditConflict(Exception):
    """Somebody saved the set after this form was opened."""


class EvalsSection:
    name = SECTION

    def export(self, app: App, *, with_unfinished: bool = False) -> Files:
        """A set with no cases yet stays on the server: in a folder it would be refused."""
        sets = app.eval_sets.filter(revision__case_count__gte=0 if with_unfinished else 1).select_related("revision")
        return {stored.revision.file: stored.revision.source for stored in sets}

    def check(self, folder: Files) -> None:
        parse_folder(folder)

    def store(self, app: App, folder: Files, *, prune: bool) -> list[str]:
        parsed = parse_folder(folder)
        sets = parsed.sets
        for eval_set in sets.values():
            _store(app, eval_set, folder[eval_set.file])
        notes = [str(warning) for warning in parsed.warnings]
        # No folder can hold a set with no cases, so its absence from one says nothing.
        for stored in app.eval_sets.filter(revision__case_count__gt=0).exclude(slug__in=sets):
            if prune:
                delete_set(stored)
                notes.append(f"Deleted the set `{stored.slug}` and its runs.")
            else:
                notes.append(
                    f"The set `{stored.slug}` is not in the folder, and was kept. "
                    "To delete it, tick Prune when you upload, or push with `--prune`."
                )
        return notes

    def store_changes(self, app: App, before: Files, after: Files) -> None:
        old = sets_in({file: text for file, text in before.items() if after.get(file) != text})
        new = sets_in({file: text for file, text in after.items() if before.get(file) != text})
        for stored in app.eval_sets.filter(slug__in=old.keys() - new.keys()):
            delete_set(stored)
        for eval_set in new.values():
            _store(app, eval_set, after[eval_set.file])

    def seedings_in(self, folder: Files) -> list[Seeding]:
        return [_seeding(eval_set) for eval_set in sets_in(folder).values()]


def names_in(workspace: Workspace) -> dict[tuple[str, str], str]:
    found = StoredSet.objects.filter(app__workspace=workspace).values_list("app__slug", "slug", "revision__name")
    return {(app, slug): name for app, slug, name in found}


def seedings_of(app: App) -> list[Seeding]:
    return [_seeding(stored.revision.eval_set) for stored in app.eval_sets.select_related("revision")]


def _seeding(eval_set: EvalSet) -> Seeding:
    fill, spec = partial(apply_seed, eval_set=eval_set), eval_set.spec
    return Seeding(eval_set.slug, eval_set.name, fill, spec.now, spec.http, spec.web_search)


@transaction.atomic
def create_set(app: App, spec: SetSpec) -> StoredSet:
    app.lock()
    base = slugify(spec.name or "", allow_unicode=True)[:80] or "set"
    taken = {slug.casefold() for slug in app.eval_sets.values_list("slug", flat=True)}
    slug = unused_name(base, taken, "-")
    return _store_file(app, slug, SetFile(file_of(slug), None).holding(spec))


@transaction.atomic
def update_set(stored: StoredSet, spec: SetSpec, *, seen_revision: str) -> StoredSet:
    stored.app.lock()
    stored.refresh_from_db()
    if str(stored.revision_id) != seen_revision:
        raise EditConflict
    current = SetFile(stored.revision.file, stored.revision.source, stored.spec)
    return _store_file(stored.app, stored.slug, current.holding(spec))


@transaction.atomic
def move_set(stored: StoredSet, step: int) -> None:
    stored.app.lock()
    ordered = list(stored.app.eval_sets.all())
    index = ordered.index(stored)
    ordered.insert(max(index + step, 0), ordered.pop(index))
    for position, each in enumerate(ordered):
        each.position = position
    StoredSet.objects.bulk_update(ordered, ["position"])


@transaction.atomic
def delete_set(stored: StoredSet) -> None:
    stored.app.lock()
    stored.delete()
    SetRevision.objects.filter(app=stored.app, slug=stored.slug).delete()


def _store_file(app: App, slug: str, written: SetFile) -> StoredSet:
    return _store(app, EvalSet(slug, written.spec, written.file, seed_lines_of(written.document)), written.text)


def _store(app: App, eval_set: EvalSet, source: str) -> StoredSet:
    stored = app.eval_sets.filter(slug=eval_set.slug).first()
    if stored and (stored.revision.file, stored.revision.source) == (eval_set.file, source):
        return stored
    if stored is None:
        last = app.eval_sets.aggregate(last=Max("position"))["last"]
        stored = StoredSet(app=app, slug=eval_set.slug, position=0 if last is None else last + 1)
    stored.revision = SetRevision.objects.create(
        app=app,
        slug=eval_set.slug,
        name=eval_set.name,
        file=eval_set.file,
        source=source,
        spec_json=json.dumps(eval_set.spec.as_data()),
        seed_lines=dict(eval_set.seed_lines),
        digest=eval_set.digest,
        case_count=len(eval_set.spec.cases),
        repeat=eval_set.spec.repeat,
        is_required=eval_set.spec.required,
    )
    stored.save()
    return stored
