"""Reads `migrations/` as the tool that wrote it would."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.common.text import unix_newlines
from blueprint.spec.migration_formats import drizzle, flyway, names
from blueprint.spec.migration_formats.names import MIGRATIONS, natural_order
from blueprint.spec.migration_formats.notes import Notes
from blueprint.spec.migration_formats.sections import split_directions
from blueprint.spec.migration_formats.statements import adapt, psql_problems
from blueprint.spec.models import Blueprint, Migration
from blueprint.spec.sql_lexer import split_statements, tokens_of
from blueprint.spec.supabase_needs import notes_on

_PRISMA_LOCK = f"{MIGRATIONS}/migration_lock.toml"
_DATED = re.compile(rf"{MIGRATIONS}/20[0-9]{{6,15}}_")
_PLACEHOLDER = re.compile(r"\$\{[A-Za-z_][\w.:-]*\}")
_GOOSE_SUBSTITUTES = re.compile(r"(?im)^\s*--\s*\+\s*goose\s+envsub\s+on")
_TOOLS_UP = re.compile(r"(?im)^--[ \t]*(?:migrate:up|\+goose[ \t]+up)\b")
_NEVER_DOWN = "Not run: down migrations."


def migrations_in(files: Mapping[str, str]) -> tuple[Migration, ...]:
    """The migrations that run on a new database, in order. Raises InvalidFiles."""
    return read_migrations(files)[0]


def read_migrations(files: Mapping[str, str]) -> tuple[tuple[Migration, ...], tuple[str, ...]]:
    """The migrations that run on a new database, in order, and notes on the rest. Raises InvalidFiles."""
    notes, problems = Notes(), list(_unsupported(files))
    inside = sorted((name for name in files if name.startswith(f"{MIGRATIONS}/")), key=natural_order)
    chosen = _chosen(files, [name for name in inside if names.is_sql(name)], notes, problems)
    for name in filter(names.is_script, inside):
        if names.is_code_migration(name, has_sql=bool(chosen)):
            advice = "Put the SQL that it runs in a `.sql` file, or use `pg_dump --schema-only` in place of the folder."
            problems.append(Problem(name, None, f"Only SQL migrations can run, and this one is not SQL. {advice}"))
        else:
            notes.add("Not run: files that are not SQL.", name)
    steps = [_migration(name, files[name], notes) for name in chosen]
    is_flyway = flyway.is_flyway(chosen)
    if is_flyway:
        steps = flyway.in_order([flyway.with_placeholders(step, files) for step in steps], notes, problems)
    for step in steps:
        if (is_flyway and flyway.replaces_placeholders(step.file, files)) or _GOOSE_SUBSTITUTES.search(step.sql):
            problems += _placeholders(step)
        problems += psql_problems(step.file, step.sql)
    if problems:
        raise InvalidFiles(problems)
    return tuple(steps), tuple(notes.lines())


def foreseen_notes(blueprint: Blueprint) -> list[str]:
    """Those of a run's notes that can be known without a database."""
    notes = Notes()
    for step in blueprint.migrations:
        for statement in split_statements(step.sql):
            if note := adapt(statement).note:
                notes.add(note, step.file, statement.line)
    return [*blueprint.notes, *notes_on(blueprint.supabase), *notes.lines()]


def _chosen(files: Mapping[str, str], sql: Sequence[str], notes: Notes, problems: list[Problem]) -> list[str]:
    down = names.down_files(sql)
    chosen, why_not = [name for name in sql if name not in down], ""
    if drizzle.JOURNAL in files:
        chosen, why_not = drizzle.journal_files(files), "Not run, as in Drizzle: files that its journal does not list."
    elif _PRISMA_LOCK in files and (own := [name for name in sql if PurePosixPath(name).name == "migration.sql"]):
        chosen = sorted(own, key=lambda name: PurePosixPath(name).parts)
        why_not = "Not run, as in Prisma: files other than `NAME/migration.sql`."
    else:
        problems += names.doubtful_files(chosen)
        numbered = [name for name in chosen if re.search("/[0-9]", name)]
        if numbered and all(".up." in name or _TOOLS_UP.search(files[name]) for name in numbered):
            chosen = [name for name in chosen if name in numbered or ".up." in name or _TOOLS_UP.search(files[name])]
            why_not = "Not run, as in the folder's own tool: files with no version number."
        # Supabase and dbmate compare names as text, so `20240130_a` comes after `20240129104600_b`.
        date_widths = {name.find("_") for name in chosen}
        if all(_DATED.match(name) and ".up." not in name for name in chosen) and len(date_widths) > 1:
            chosen.sort()
    for name in sorted(set(sql).difference(chosen), key=natural_order):
        notes.add(_NEVER_DOWN if name in down else why_not, name)
    return chosen


def _migration(name: str, text: str, notes: Notes) -> Migration:
    up, down = split_directions(unix_newlines(text).removeprefix("\ufeff"))
    if first := next(split_statements(down), None):
        notes.add(_NEVER_DOWN, name, first.line)
    return Migration(name, up)


def _unsupported(files: Mapping[str, str]) -> Iterator[Problem]:
    found = re.search(r'(?m)^provider\s*=\s*"(\w+)"', files.get(_PRISMA_LOCK, ""))
    if found and found[1] not in ("postgresql", "postgres"):
        yield Problem(_PRISMA_LOCK, None, f"These migrations are for {found[1]}. Greenroom runs Postgres.")
    if (plan := f"{MIGRATIONS}/sqitch.plan") in files:
        yield Problem(plan, None, "Sqitch's plans are not read. Use `pg_dump --schema-only` in place of the folder.")


def _placeholders(step: Migration) -> Iterator[Problem]:
    """A problem for each `${name}` that has no value. One in a comment or a skipped statement needs none."""
    if not _PLACEHOLDER.search(step.sql):
        return
    lines: dict[str, int] = {}
    for statement in split_statements(step.sql):
        starts = {token.start for token in tokens_of(statement.text)}
        quoted = [token for token in tokens_of(statement.text) if token.kind in ("quoted", "dollar")]
        for found in _PLACEHOLDER.finditer(statement.text):
            at = found.start()
            is_code = at in starts or at + 1 in starts or any(token.start <= at < token.end for token in quoted)
            if is_code and adapt(statement).statement:
                lines.setdefault(found.group(), statement.line + statement.text.count("\n", 0, at))
    for name, line in lines.items():
        yield Problem(step.file, line, f"The placeholder `{name}` has no value here. Write its value in its place.")
