"""Applies new migrations to a database that holds real rows.

Rows can break a migration that an empty database took, so all of them share one transaction, with the ledger. Only a
statement that Postgres refuses there forces an early commit, and the ledger then says how far the file got.
"""

import dataclasses
import re
from collections.abc import Callable
from functools import partial

from blueprint.runtime.errors import Fault
from blueprint.runtime.live.enum_values import commit_new_values, is_a_setting, leave_only_values, repeatable
from blueprint.runtime.live.migration_ledger import Applied, pending
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.migrator import Migrator
from blueprint.spec.models import Migration, digest_of_statements
from blueprint.spec.sql_lexer import Statement, split_statements

_LEDGER = """
create schema if not exists _greenroom;
create table if not exists _greenroom.migrations (
    file text primary key, statements integer not null, digest text not null, is_whole boolean not null
);
"""
_RECORD = """
insert into _greenroom.migrations values (%s, %s, %s, %s) on conflict (file)
do update set statements = excluded.statements, digest = excluded.digest, is_whole = excluded.is_whole
"""
_WRAPPERS = frozenset({"begin", "start", "commit", "end", "set"})


def read_ledger(connection: AppConnection) -> dict[str, Applied]:
    connection.command(_LEDGER)
    return {row[0]: Applied(*row) for row in connection.fetch("select * from _greenroom.migrations")}


def apply_new_migrations(migrator: Migrator, before_commit: Callable[[], None]) -> None:
    connection = migrator.connection
    applied = read_ledger(connection)
    due = pending(applied, migrator.blueprint.migrations)
    try:
        commit_new_values(migrator, [list(split_statements(migration.sql)) for migration in due])
        connection.command("begin")
        migrator.provide_platform()
        for migration in due:
            entry = applied.get(migration.file)
            with migrator.applying(migration):
                _apply(migrator, migration, entry.statements if entry and migration.runs == "once" else 0)
        before_commit()
        connection.command("commit")
    finally:
        connection.close()


def _apply(migrator: Migrator, migration: Migration, already: int) -> None:
    connection = migrator.connection
    statements = list(split_statements(migration.sql))

    def record(count: int, *, is_whole: bool = False) -> None:
        if is_whole or not leave_only_values(statements[:count]):
            connection.fetch(_RECORD, [migration.file, count, digest_of_statements(statements[:count]), is_whole])

    def record_progress(index: int, has_run: bool) -> None:
        record(index + has_run)

    for index, statement in enumerate(map(_for_a_transaction, statements)):
        if statement.controls_transaction:
            if statement.words[0] not in _WRAPPERS:
                raise Fault(f"{statement.words[0].upper()} cannot be used in a migration.", statement.line)
        elif statement.words[:1] != ("vacuum",) and (index >= already or is_a_setting(statement)):
            migrator.run_in_transaction(statement, partial(record_progress, index))
    # Deferred constraints are checked here, where a failure can still be put down to this file.
    connection.command("savepoint greenroom; set constraints all immediate; rollback to greenroom; release greenroom")
    migrator.end_file()
    record(len(statements), is_whole=True)


def _for_a_transaction(statement: Statement) -> Statement:
    """An index built without CONCURRENTLY holds up writes for a moment, and in return a failure undoes everything."""
    if statement.words[:1] in (("create",), ("drop",), ("reindex",)) and "concurrently" in statement.words[:4]:
        return dataclasses.replace(statement, text=re.sub(r"(?i)\bconcurrently\b", "", statement.text, count=1))
    return repeatable(statement)
