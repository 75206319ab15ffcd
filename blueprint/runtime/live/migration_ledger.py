"""Which migrations a live database has had, and the rule that follows: those cannot change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from blueprint.common.problems import Problem
from blueprint.spec.migration_formats.flyway import is_baseline, runs_again
from blueprint.spec.models import Migration, digest_of_statements
from blueprint.spec.sql_lexer import split_statements


@dataclass(frozen=True)
class Applied:
    """The ledger's row for one migration file: how many of its statements ran, and their digest."""

    file: str
    statements: int
    digest: str
    is_whole: bool
    """False if publishing had to commit part of the file, and the rest then failed."""

    def allows(self, migration: Migration) -> bool:
        if self.is_whole:
            return migration.digest == self.digest
        return digest_of_statements(list(split_statements(migration.sql))[: self.statements]) == self.digest


def pending(applied: Mapping[str, Applied], migrations: Iterable[Migration]) -> list[Migration]:
    history = _history(applied, migrations)
    due = {step.file for step in history if _is_due(step, applied.get(step.file))}
    return [step for step in history if step.file in due or (due and step.runs == "with_others")]


def _is_due(step: Migration, entry: Applied | None) -> bool:
    return entry is None or not entry.is_whole or (step.runs != "once" and not entry.allows(step))


def _history(applied: Mapping[str, Applied], migrations: Iterable[Migration]) -> list[Migration]:
    """As in Flyway, a baseline is only for a database that starts with it."""
    has_begun = any(not runs_again(file) for file in applied)
    history = []
    for step in migrations:
        is_passed_over = is_baseline(step.file) and has_begun and step.file not in applied
        history += _history(applied, step.replaces) if is_passed_over else [step]
    return history


def rewritten_history(applied: Mapping[str, Applied], migrations: Sequence[Migration]) -> Iterator[Problem]:
    history = _history(applied, migrations)
    repeating = {step.file for step in history if step.runs != "once"}
    migrations = [step for step in history if step.runs == "once"]
    by_file = {migration.file: migration for migration in migrations}
    for file, entry in applied.items():
        if file in repeating or (file not in by_file and runs_again(file)):
            continue
        what = "This migration is" if entry.is_whole else f"The first {entry.statements} of its statements are"
        if file not in by_file or not entry.allows(by_file[file]):
            change = "edited" if file in by_file else "removed or renamed"
            advice = "Put it back, and make the change in a new migration."
            yield Problem(file, None, f"{what} applied to the live database, and cannot be {change}. {advice}")
    # Live data would get it last, and evals earlier, so the two could end up with different tables.
    last = max((index for index, step in enumerate(migrations) if step.file in applied), default=0)
    for step in migrations[:last]:
        if step.file not in applied:
            advice = f"Rename it so that it comes after {migrations[last].file}."
            yield Problem(step.file, None, f"This new migration comes before one that is already applied. {advice}")
