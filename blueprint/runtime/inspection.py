"""Has Postgres read a builder's SQL without running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import psycopg
from psycopg import errors

from blueprint.runtime.app import RunningApp
from blueprint.runtime.call import statements_of
from blueprint.runtime.errors import CodeError
from blueprint.spec.sql_lexer import Statement

_ONLY_READS = "A table can only read rows, with `select`. To change rows, add a form that uses a tool."
_WRONG_NAMES = (errors.UndefinedTable, errors.UndefinedColumn, errors.AmbiguousColumn)


@dataclass(frozen=True)
class Objection:
    kind: Literal["syntax", "writes", "name"]
    """Only a wrong name can be put right by a migration."""
    message: str


def objections_to(running: RunningApp, sql: str, *, only_reads: bool = False) -> Iterator[Objection]:
    makes_tables = False
    for statement in statements_of(sql):
        cause, message = _describe(running, statement)
        if isinstance(cause, errors.SyntaxError):
            yield Objection("syntax", message)
        elif only_reads and not _only_reads(running, statement):
            yield Objection("writes", _ONLY_READS)
        elif isinstance(cause, _WRONG_NAMES) and not makes_tables:
            yield Objection("name", message)
        makes_tables = makes_tables or statement.words[:1] in (("create",), ("alter",), ("do",), ("call",))


def _only_reads(running: RunningApp, statement: Statement) -> bool:
    """Postgres takes nothing that writes as a subquery."""
    if statement.words[:1] in (("show",), ("explain",)):
        return True
    inside = statements_of(f"select * from ({statement.text.rstrip().removesuffix(';')}\n) as shown")[0]
    return not isinstance(_describe(running, inside)[0], errors.SyntaxError | errors.FeatureNotSupported)


def _describe(running: RunningApp, statement: Statement) -> tuple[psycopg.Error | None, str]:
    values = {mark.name: None for mark in statement.placeholders} | {"now": running.now(None)}
    try:
        with running.reading() as connection:
            connection.describe(statement, values)
    except CodeError as error:
        if isinstance(error.__cause__, psycopg.Error):
            return error.__cause__, f"Line {error.line}: {error.message}"
    return None, ""
