"""Brings an older folder's migrations in line with what the live database has had, which cannot be taken back."""

from contextlib import suppress

from blueprint.common.problems import InvalidFiles
from blueprint.runtime.live.migration_ledger import rewritten_history
from blueprint.spec.folder import Files
from blueprint.spec.migration_formats.drizzle import JOURNAL, journal_files, with_journal_entry
from blueprint.spec.migration_formats.names import natural_order
from blueprint.spec.migration_formats.reading import migrations_in
from blueprint.store.models import App


def with_applied_migrations(app: App, folder: Files) -> tuple[dict[str, str], list[str]]:
    """The folder, and a note on each change to it. Raises InvalidFiles.

    Only what is missing, or is as an earlier version had it, is changed. A builder's own edit or renaming of an
    applied migration is left, for landing to refuse.
    """
    files, applied = dict(folder), app.applied_migrations()
    if not applied:
        return files, []
    steps = migrations_in(files)
    conflicts = {problem.file for problem in rewritten_history(applied, steps)}
    if not conflicts:
        return files, []

    def is_from_a_version(file: str) -> bool:
        return app.versions.filter(files__contains={file: folder[file]}).exists()

    latest = app.latest.files
    staying = [file for file in conflicts if file in applied and file in latest]
    staying = [file for file in staying if file not in folder or is_from_a_version(file)]
    digests = {applied[file].digest for file in staying if file not in folder}
    renamed = [step.file for step in steps if step.file not in applied and step.digest in digests]
    if not all(map(is_from_a_version, renamed)):
        return files, []

    notes = []
    for file in renamed:
        files = _without(files, file)
        notes.append(f"`{file}` was left out: the live database has had it under another name.")
    for file in sorted(staying, key=natural_order):
        files = _with(files, file, latest)
        notes.append(f"`{file}` stays as it is on the server, because the live database has had it.")
    with suppress(InvalidFiles):
        for problem in list(rewritten_history(applied, migrations_in(files))):
            if problem.file not in applied and is_from_a_version(problem.file):
                files = _without(files, problem.file)
                notes.append(
                    f"`{problem.file}` was left out: it was never applied to the live database, and a later one was. "
                    "If you need it, add it as a new migration."
                )
    return files, notes


def _with(files: dict[str, str], file: str, latest: Files) -> dict[str, str]:
    if JOURNAL in files and file not in journal_files(files):
        files = with_journal_entry(files, None, file)
    # Flyway keeps a migration's settings in a file beside it.
    return files | {name: latest[name] for name in (file, f"{file}.conf") if name in latest}


def _without(files: dict[str, str], file: str) -> dict[str, str]:
    return {name: text for name, text in with_journal_entry(files, file, None).items() if name != file}
