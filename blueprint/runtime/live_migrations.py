"""Applies new migrations to a database that holds real rows.

Rows can break a migration that an empty database took, so all of them share one transaction, with the ledger. Only a
statement that Postgres refuses there forces an early commit, and the ledger then says how far the file got.
"""

import dataclasses
import re
from collections.abc import Sequence

import psycopg
from psycopg import pq

from blueprint.runtime import limits
from blueprint.runtime.connection import AppConnection
from blueprint.runtime.errors import CodeError, Fault
from blueprint.runtime.ledger import Applied, digest_of_statements, pending
from blueprint.runtime.scripts import acting_as_owner, migration_failure, run_as_written
from blueprint.runtime.watchdog import Watchdog
from blueprint.spec.models import Migration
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
_NEEDS_A_COMMIT = (
    psycopg.errors.ActiveSqlTransaction,
    psycopg.errors.UnsafeNewEnumValueUsage,
    psycopg.errors.ObjectInUse,  # ALTER TABLE while deferred constraints wait
    psycopg.errors.InvalidTransactionTermination,  # a procedure that commits
)
_WRAPPERS = frozenset({"begin", "start", "commit", "end", "set"})


def read_ledger(connection: AppConnection) -> dict[str, Applied]:
    connection.command(_LEDGER)
    with connection.guarded():
        rows = connection.raw.execute("select * from _greenroom.migrations").fetchall()
    return {row[0]: Applied(*row) for row in rows}


def apply_new_migrations(connection: AppConnection, watchdog: Watchdog, migrations: Sequence[Migration]) -> None:
    applied = read_ledger(connection)
    try:
        connection.command("begin")
        for migration in pending(applied, migrations):
            try:
                with watchdog.limit(limits.SETUP_SECONDS):
                    _apply(
                        connection, migration, applied[migration.file].statements if migration.file in applied else 0
                    )
            except CodeError as error:
                raise migration_failure(migration, error) from error
        connection.command("commit")
    finally:
        connection.close()


def _apply(connection: AppConnection, migration: Migration, already: int) -> None:
    statements = list(split_statements(migration.sql))

    def record(count: int, *, is_whole: bool = False) -> None:
        if count or is_whole:
            with connection.guarded():
                values = [migration.file, count, digest_of_statements(statements[:count]), is_whole]
                connection.raw.execute(_RECORD, values)

    for index, statement in enumerate(map(_for_a_transaction, statements)):
        if statement.controls_transaction:
            if statement.words[0] not in _WRAPPERS:
                raise Fault(f"{statement.words[0].upper()} cannot be used in a migration.", statement.line)
        elif statement.words[:1] == ("vacuum",) or (index < already and statement.words[:1] != ("set",)):
            continue
        elif not _ran_inside(connection, statement):
            record(index)
            connection.command("commit")
            run_as_written(connection, statement)
            record(index + 1)
            connection.command("begin")
    # Deferred constraints are checked here, where a failure can still be put down to this file.
    connection.command("savepoint greenroom; set constraints all immediate; rollback to greenroom; release greenroom")
    connection.command(f"reset all; {acting_as_owner(connection)}; discard temp")
    record(len(statements), is_whole=True)


def _for_a_transaction(statement: Statement) -> Statement:
    """An index built without CONCURRENTLY holds up writes for a moment, and in return a failure undoes everything."""
    if statement.words[:1] in (("create",), ("drop",), ("reindex",)) and "concurrently" in statement.words[:4]:
        return dataclasses.replace(statement, text=re.sub(r"(?i)\bconcurrently\b", "", statement.text, count=1))
    return statement


def _ran_inside(connection: AppConnection, statement: Statement) -> bool:
    connection.command("savepoint greenroom")
    try:
        run_as_written(connection, statement)
    except CodeError as error:
        is_waiting = isinstance(error.__cause__, _NEEDS_A_COMMIT)
        if not is_waiting or connection.raw.info.transaction_status != pq.TransactionStatus.INERROR:
            error.line = error.line or statement.line
            raise
        connection.command("rollback to greenroom")
        return False
    connection.command("release greenroom")
    return True
