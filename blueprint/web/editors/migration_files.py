"""Adding, editing, renaming and deleting a migration. Each change is proved on a throwaway database first."""

from functools import partial
from itertools import dropwhile

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect

from blueprint.common.problems import InvalidFiles
from blueprint.common.text import unix_newlines
from blueprint.runtime.live.migration_ledger import Applied, rewritten_history
from blueprint.spec.folder import MIGRATIONS, Files, check_files
from blueprint.spec.migration_formats.drizzle import with_journal_entry
from blueprint.spec.migration_formats.flyway import runs_again
from blueprint.spec.migration_formats.names import down_files
from blueprint.spec.migration_formats.reading import migrations_in
from blueprint.spec.migration_formats.sections import shaped_like, split_directions
from blueprint.spec.models import AppFile, Migration
from blueprint.spec.sql_lexer import split_statements
from blueprint.store.models import Version
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.migration_names import next_migration
from blueprint.web.editors.saving import Editing
from blueprint.web.editors.schema import Schema, schema_of
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import or_404

_LONGEST_NAME = 200
_APPLIED = "This migration is applied to the live database, so it cannot change. Make the change in a new migration."
_CHANGED = "Someone else changed this migration after you opened it. Save again to replace their change with yours."
_GONE = "Someone else renamed or deleted this migration after you opened it. Save again to add yours as a new one."


@app_page
def edit(request: AppRequest, name: str | None = None) -> HttpResponse:
    file = name and f"{MIGRATIONS}/{name}"
    editing = Editing(
        request, lambda: {"name": name, "sql": or_404(_texts(request.app.latest).get(file))} if file else {}
    )
    if editing.save(lambda: _save(editing, file)):
        return redirect(request.app.url("data:index"))
    context = _page_context(editing, name)
    is_read_only = request.method != "POST" and context["applied"] and context["applied"].is_whole
    return editing.render(f"editors/migration{'' if is_read_only else '_form'}.html", context)


@app_page
def delete(request: AppRequest, name: str) -> HttpResponse:
    file = f"{MIGRATIONS}/{name}"
    editing = Editing(request)
    conflict = "Someone else changed this migration after you opened it. Delete again to go ahead."
    with transaction.atomic():
        if editing.wants_to_save:
            request.app.lock()
            if file not in editing.latest.files:
                messages.error(request, f"Someone else has already renamed or deleted the migration `{name}`.")
                return redirect(request.app.url("data:index"))
        or_404(_texts(editing.latest).get(file))
        files = _deleting(editing.latest.files, file)
        reason = _APPLIED if file in _fixed(request) else _what_needs(editing, files)
        may_go = editing.wants_to_save and not reason and not editing.meets_newer_save(partial(_only, file), conflict)
        if may_go and editing.land(files, f"Deleted the migration {name}"):
            return redirect(request.app.url("data:index"))
    return editing.render("editors/delete.html", _page_context(editing, name) | {"reason": reason})


def _save(editing: Editing, file: str | None) -> bool:
    form = editing.form
    stored = _texts(editing.latest)
    if file and editing.meets_newer_save(partial(_only, file), _CHANGED if file in stored else _GONE):
        return False
    old = file if file in stored else None
    sql = form.text("sql")
    new = f"{MIGRATIONS}/{form.text('name').strip()}" if file else next_migration(list(stored), form.text("name"))
    is_same_text = old is not None and sql == stored[old]
    if is_same_text and new == old:
        return editing.land(editing.latest.files, "")
    applied = _fixed(editing.request)
    if old in applied and applied[old].is_whole:
        form["sql"].reject(_APPLIED)
        return False
    files = {name: text for name, text in editing.latest.files.items() if name != old}
    mistake = _name_mistake(new, files) if new != old else None
    if mistake:
        form["name"].reject(mistake)
    if not is_same_text and not any(split_statements(split_directions(unix_newlines(sql))[0])):
        form["sql"].reject("Write at least one SQL statement.")
    if old is None and stored:
        sql = shaped_like(list(stored.values())[-1], sql)
    files[new] = editing.latest.files[old] if is_same_text else sql
    files = with_journal_entry(files, old, new)
    migrations = None if editing.state.errors else _readable(editing, files, new, is_renamed=new != old)
    if migrations is None:
        return False
    schema = schema_of(editing.request.app, migrations)
    if schema.failure and schema.failed_file in (new, None):
        form["sql"].reject(schema.failure)
        return False
    # A change to a table can take two saves, such as this migration and then its hook.
    others = _trouble(schema, editing.app)
    if others and not form.given("anyway"):
        form["sql"].reject(others)
        editing.state.values["offers_anyway"] = "yes"
        return False
    verb = {None: "Added", new: "Edited"}.get(old, "Renamed")
    names = " to ".join(each.removeprefix(f"{MIGRATIONS}/") for each in dict.fromkeys([old or new, new]))
    return editing.land(files, f"{verb} the migration {names}", [f"Still to fix: {others}"] if others else [])


def _readable(editing: Editing, files: Files, file: str, *, is_renamed: bool) -> tuple[Migration, ...] | None:
    """The folder's migrations, unless this file spoils it or would not run."""
    form = editing.form
    try:
        migrations = migrations_in(files)
    except InvalidFiles as invalid:
        for problem in invalid.problems:
            where = f"Line {problem.line}: " if problem.line else ""
            form["sql" if problem.line else "name"].reject(f"{where}{problem.message}")
        return None
    order = [step.file for step in migrations]
    fixed = _fixed(editing.request)
    later = [other for other in dropwhile(lambda other: other != file, order) if other in fixed]
    orphans = _orphans(editing.latest.files, files)
    if file not in order:
        form["name"].reject("A file with this name would not run. Name it like the other migrations.")
    elif orphans:
        form["name"].reject(f"`{min(orphans)}` undoes this migration, and would start to run if the names differed.")
    elif is_renamed and not runs_again(file) and later:
        advice = "which the live database has already had. Give it a higher number."
        form["name"].reject(f"It would come before `{later[0]}`, {advice}")
    else:
        for problem in rewritten_history(editing.request.app.applied_migrations(), migrations):
            form["name" if is_renamed else "sql"].reject(problem.message)
    return None if editing.state.errors else migrations


def _fixed(request: AppRequest) -> dict[str, Applied]:
    """What live data has had, except for files that are applied again when they change."""
    return {file: entry for file, entry in request.app.applied_migrations().items() if not runs_again(file)}


def _name_mistake(file: str, others: Files) -> str | None:
    try:
        check_files({file: ""})
    except InvalidFiles:
        return "This cannot be a file's name. Use letters, digits, `_` and `-`."
    if not file.lower().endswith(".sql") or "/." in file or len(file.encode()) > _LONGEST_NAME:
        return f"The name ends in `.sql`, does not start with a dot, and has at most {_LONGEST_NAME} characters."
    for other in others:
        shorter, longer = sorted((f"{file.casefold()}/", f"{other.casefold()}/"), key=len)
        if longer.startswith(shorter):
            return f"There is already a file `{other}`."
    return None


def _trouble(schema: Schema, app: AppFile) -> str | None:
    missing = [
        f"The hook `{name}` is on the table `{app.hooks[name].table}`, which the migrations would not make."
        for name in schema.stray_hooks(app)
    ]
    return schema.problem or " ".join(missing) or None


def _what_needs(editing: Editing, files: Files) -> str | None:
    """What would break without it. Where the migrations are broken already, deleting one may be the cure."""
    try:
        before, after = schema_of(editing.request.app), schema_of(editing.request.app, migrations_in(files))
    except InvalidFiles as invalid:
        return f"The other files cannot be read without it. {invalid}"
    if before.failed_file or (not after.failure and after.stray_hooks(editing.app) == before.stray_hooks(editing.app)):
        return None
    trouble = _trouble(after, editing.app)
    return f"The rest of the app needs it. {trouble}" if trouble else None


def _texts(version: Version) -> dict[str, str]:
    return {step.file: unix_newlines(version.files[step.file]) for step in version.blueprint.migrations}


def _only(file: str, version: Version) -> Files:
    return {name: text for name, text in _texts(version).items() if name == file}


def _deleting(files: Files, file: str) -> dict[str, str]:
    """Its down file goes too if, left alone, it would be taken for a migration."""
    left = {name: text for name, text in files.items() if name != file}
    orphans = _orphans(files, left)
    return with_journal_entry({name: text for name, text in left.items() if name not in orphans}, file, None)


def _orphans(before: Files, after: Files) -> set[str]:
    return (down_files(before) & set(after)) - down_files(after)


def _page_context(editing: Editing, name: str | None) -> Data:
    app = editing.request.app
    file = f"{MIGRATIONS}/{name}"
    stored = _texts(editing.latest)
    applied = _fixed(editing.request).get(file)
    return {
        "noun": "migration",
        "name": name,
        "section": "Data",
        "index_url": app.url("data:index"),
        "delete_url": app.url("data:delete_migration", name) if file in stored and not applied else None,
        "applied": applied,
        "next_name": next_migration(list(stored), "add due dates").removeprefix(f"{MIGRATIONS}/"),
    }
