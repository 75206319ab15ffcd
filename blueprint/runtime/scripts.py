"""Runs whole SQL files, a statement at a time: migrations, and the SQL part of a seed."""

from collections.abc import Iterable, Mapping
from typing import Any

from psycopg import pq, sql

from blueprint.runtime import limits
from blueprint.runtime.connection import AppConnection
from blueprint.runtime.errors import CodeError, Fault, SetupError
from blueprint.runtime.watchdog import Watchdog
from blueprint.spec.models import Migration
from blueprint.spec.problems import Problem
from blueprint.spec.sql_lexer import Statement, split_statements


def apply_migrations(connection: AppConnection, watchdog: Watchdog, migrations: Iterable[Migration]) -> None:
    for migration in migrations:
        try:
            with watchdog.limit(limits.SETUP_SECONDS):
                run_script(connection, migration.sql, {})
                if connection.raw.info.transaction_status != pq.TransactionStatus.IDLE:
                    raise Fault("It has a BEGIN with no COMMIT.")
                connection.command("discard all")
                connection.command(acting_as_owner(connection))
        except CodeError as error:
            raise migration_failure(migration, error) from error
    # The next connection learns the types that the migrations made.
    connection.close()


def acting_as_owner(connection: AppConnection) -> str:
    return sql.SQL("set role {}").format(sql.Identifier(connection.database.owner)).as_string()


def migration_failure(migration: Migration, error: CodeError) -> SetupError:
    return SetupError(str(Problem(migration.file, error.line, f"The migration failed: {error.message}")))


def run_script(connection: AppConnection, script: str, values: Mapping[str, Any]) -> None:
    for statement in split_statements(script):
        try:
            if statement.placeholders and all(mark.name in values for mark in statement.placeholders):
                _run_bound(connection, statement, values)
            else:
                run_as_written(connection, statement)
        except CodeError as error:
            error.line = error.line or statement.line
            raise


def _run_bound(connection: AppConnection, statement: Statement, values: Mapping[str, Any]) -> None:
    if connection.raw.info.transaction_status == pq.TransactionStatus.IDLE:
        connection.command("begin")
    connection.query(statement, values)


def run_as_written(connection: AppConnection, statement: Statement) -> None:
    if statement.is_psql_command:
        raise Fault(f"`{statement.text.split()[0]}` is a psql command, not SQL.")
    with connection.guarded(statement):
        if statement.copy_data is None:
            connection.raw.execute(statement.text.encode())
        else:
            with connection.raw.cursor().copy(statement.text.encode()) as copy:
                copy.write(statement.copy_data)
