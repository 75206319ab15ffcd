"""Has Postgres read newly typed SQL, on a throwaway database and without running it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psycopg
from psycopg import errors

from blueprint.databases import throwaway
from blueprint.drafts import Field
from blueprint.editors.schema import tables_only
from blueprint.models import App
from blueprint.runtime.app import RunningApp
from blueprint.runtime.call import statements_of
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.spec.sql_lexer import Statement

_ONLY_READS = "A table can only read rows, with `select`. To change rows, add a form that uses a tool."


@dataclass(frozen=True)
class Query:
    field: Field
    sql: str
    only_reads: bool = False


def check_queries(app: App, queries: Sequence[Query]) -> list[str]:
    """Rejects on the form what can never work. Gives warnings of what a later migration may put right."""
    if not queries:
        return []
    with suppress(SetupError, DatabaseUnavailable), throwaway(app, tables_only(app)) as running:
        return [warning for query in queries for warning in _check(running, query)]
    # While the migrations fail, an empty database can still judge the syntax.
    with suppress(SetupError, DatabaseUnavailable), throwaway(app, tables_only(app, ())) as running:
        for query in queries:
            _check(running, query)
    return []


def _check(running: RunningApp, query: Query) -> list[str]:
    warnings, makes_tables = [], False
    for statement in statements_of(query.sql):
        cause, message = _objection(running, statement)
        if isinstance(cause, errors.SyntaxError):
            query.field.reject(message)
        elif query.only_reads and not _only_reads(running, statement):
            query.field.reject(_ONLY_READS)
        elif isinstance(cause, errors.UndefinedTable | errors.UndefinedColumn) and not makes_tables:
            warnings.append(f"The SQL will fail until you correct it, or a migration adds what it needs. {message}")
        makes_tables = makes_tables or statement.words[:1] in (("create",), ("alter",), ("do",), ("call",))
    return warnings


def _only_reads(running: RunningApp, statement: Statement) -> bool:
    """Postgres takes nothing that writes as a subquery."""
    if statement.words[:1] in (("show",), ("explain",)):
        return True
    inside = statements_of(f"select * from ({statement.text.rstrip().removesuffix(';')}\n) as shown")[0]
    return not isinstance(_objection(running, inside)[0], errors.SyntaxError | errors.FeatureNotSupported)


def _objection(running: RunningApp, statement: Statement) -> tuple[psycopg.Error | None, str]:
    values = {mark.name: None for mark in statement.placeholders} | {"now": running.now(None)}
    try:
        with running.reading() as connection:
            connection.describe(statement, values)
    except CodeError as error:
        if isinstance(error.__cause__, psycopg.Error):
            return error.__cause__, f"Line {error.line}: {error.message}"
    return None, ""
