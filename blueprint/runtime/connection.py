"""A connection to an app's database, logged in as the app's own role."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg import pq

from blueprint.runtime import limits
from blueprint.runtime.binding import Planner, checked
from blueprint.runtime.databases import Database, connect
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, Fault, Refusal, Rejection
from blueprint.runtime.loaders import register_loaders
from blueprint.runtime.values import size_of
from blueprint.runtime.watchdog import Watchdog
from blueprint.spec.sql_lexer import Statement

Row = dict[str, Any]

_FORGET_SESSION = "reset all; reset role; close all; discard temp"


class AppConnection:
    """Opens on first use, and again after the watchdog has ended it."""

    def __init__(self, database: Database, timezone: str, watchdog: Watchdog, search_path: str | None = None) -> None:
        self.database = database
        self._timezone = timezone
        self._watchdog = watchdog
        self._search_path = search_path
        self._opened: tuple[psycopg.Connection, Planner] | None = None
        self._backend = 0

    @property
    def raw(self) -> psycopg.Connection:
        return self._open()[0]

    def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened[0].close()

    @contextmanager
    def guarded(self, statement: Statement | None = None) -> Iterator[None]:
        """Put the block under the watchdog, and turn Postgres's errors into refusals and faults."""
        try:
            with self._watchdog.interrupting(self._terminate):
                yield
        except psycopg.Error as error:
            self._watchdog.check()
            if self._opened and self._opened[0].closed and not self.database.keeper.server_answers():
                raise DatabaseUnavailable("The connection to Postgres was lost.") from error
            raise _explain(error, statement) from error

    @contextmanager
    def transaction(self, *, read_only: bool = False, keep: bool = True) -> Iterator[None]:
        """One transaction, which leaves no setting behind for the next."""
        self._begin("begin read only" if read_only else "begin")
        try:
            yield
            self.command(f"{'commit' if keep else 'rollback'}; {_FORGET_SESSION}")
        except BaseException:
            self._roll_back()
            raise

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the open transaction that a refusal undoes, so that the rest can go on."""
        self.command("savepoint greenroom")
        try:
            yield
        except (Refusal, Rejection):
            self.command("rollback to greenroom; release greenroom")
            raise
        self.command("release greenroom")

    def command(self, text: str) -> None:
        with self.guarded():
            # No cursor: a tool call sends several of these, and one costs as much again as the round trip.
            checked(self.raw.pgconn.exec_(text.encode()))

    def query(self, statement: Statement, values: Mapping[str, Any]) -> list[Row]:
        """Run one of a builder's statements inside the open transaction."""
        if statement.controls_transaction:
            word = " ".join(statement.words[:1]).upper()
            raise Fault(f"{word} is not allowed here: each call is already one transaction.", statement.line)
        if statement.words[:1] == ("copy",):
            raise Fault("COPY is not allowed here. Use SELECT or INSERT.", statement.line)
        with self.guarded(statement):
            connection, planner = self._open()
            plan = planner.plan(statement, values)
            cursor = psycopg.RawCursor(connection)
            if plan.returns_rows:
                return self._read_rows(cursor, plan.sql, plan.parameters(values))
            cursor.execute(plan.sql, plan.parameters(values))
            return []

    def describe(self, statement: Statement, values: Mapping[str, Any]) -> None:
        """Have Postgres parse a statement and look up its names, but not run it."""
        with self.guarded(statement):
            self._open()[1].plan(statement, values)

    def forget_plans(self) -> None:
        self._open()[1].forget()

    def _read_rows(self, cursor: psycopg.RawCursor[Any], sql: bytes, parameters: Sequence[Any]) -> list[Row]:
        rows: list[Row] = []
        names: list[str] = []
        size = 0
        with closing(cursor.stream(sql, parameters)) as stream:  # type: ignore[type-var]
            for values in stream:
                names = names or _distinct([column.name for column in cursor.description or ()])
                size += size_of(values, limits.QUERY_BYTES)
                if size > limits.QUERY_BYTES or len(rows) == limits.QUERY_ROWS:
                    # Left running, the rest of the result would have to be read before anything else.
                    self._terminate()
                    limit = f"{limits.QUERY_ROWS:,} rows and {limits.QUERY_BYTES:,} bytes"
                    raise Fault(f"A query returned too much: the limit is {limit}.")
                rows.append(dict(zip(names, values, strict=True)))
        return rows

    def _open(self) -> tuple[psycopg.Connection, Planner]:
        if self._opened is None:
            options = f"-c timezone={self._timezone} -c datestyle=ISO -c standard_conforming_strings=on -c jit=off"
            if self._search_path:
                options += f" -c search_path={self._search_path}"
            connection = connect(self.database.conninfo, options=options)
            self._opened, self._backend = (connection, Planner(connection)), connection.info.backend_pid
            register_loaders(connection)
        return self._opened

    def _begin(self, command: str) -> None:
        try:
            self.command(command)
        except Fault:
            # The connection was ended while idle, which is no fault of this call.
            self.close()
            self.command(command)

    def _roll_back(self) -> None:
        try:
            if self.raw.info.transaction_status == pq.TransactionStatus.ACTIVE:
                self.close()
            else:
                self.raw.execute(f"rollback; {_FORGET_SESSION}")
        except (psycopg.Error, DatabaseUnavailable):
            self.close()

    def _terminate(self) -> None:
        self.database.keeper.terminate(self.database, self._backend)


def _distinct(names: list[str]) -> list[str]:
    """Column names, numbered where they repeat, so that no value is lost."""
    distinct: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in distinct:
            number += 1
            candidate = f"{name}_{number}"
        distinct.append(candidate)
    return distinct


def _explain(error: psycopg.Error, statement: Statement | None) -> CodeError:
    diagnosis = error.diag
    parts = [diagnosis.message_primary or str(error), diagnosis.message_detail, diagnosis.message_hint]
    message = " ".join(part if part.endswith((".", "?", "!")) else f"{part}." for part in parts if part)
    line = None
    if statement:
        line = statement.line + statement.text.count("\n", 0, int(diagnosis.statement_position or 1) - 1)
    if diagnosis.source_function == "exec_stmt_raise":
        return Refusal(" ".join(filter(None, parts)), line)
    if (error.sqlstate or "")[:2] not in ("22", "23"):
        return Fault(message, line)
    refusal = Refusal(message, line)
    refusal.sqlstate = error.sqlstate
    return refusal
