"""Runs whole SQL scripts a statement at a time, as seeds and migrations have them."""

from collections.abc import Mapping
from typing import Any

from psycopg import pq

from blueprint.runtime.clock.clock_sql import DEFINES_AGE, FOLLOW_OWN_AGE
from blueprint.runtime.errors import CodeError, Fault
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.spec.sql_lexer import Statement, split_statements


def run_script(connection: AppConnection, script: str, values: Mapping[str, Any]) -> None:
    for statement in split_statements(script):
        try:
            if statement.placeholders and all(mark.name in values for mark in statement.placeholders):
                if connection.status == pq.TransactionStatus.IDLE:
                    connection.command("begin")
                connection.query(statement, values)
            else:
                run_as_written(connection, statement)
        except CodeError as error:
            error.line = error.line or statement.line
            raise


def run_as_written(connection: AppConnection, statement: Statement) -> None:
    if statement.is_psql_command:
        raise Fault(f"`{statement.text.split()[0]}` is a psql command, not SQL.")
    statement = connection.clock.statement(statement)
    with connection.guarded(statement):
        if statement.copy_data is None:
            connection.raw.execute(statement.text.encode())
        else:
            with connection.raw.cursor().copy(statement.text.encode()) as copy:
                copy.write(statement.copy_data)
    if connection.clock.is_settable and DEFINES_AGE.search(statement.text):
        connection.command(FOLLOW_OWN_AGE)
