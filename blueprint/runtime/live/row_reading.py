"""Reads rows by their keys, each value as the text that Postgres would accept back."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from blueprint.runtime.errors import Fault
from blueprint.runtime.live.possible_keys import fitting
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.catalog import Column, Key, Relation

TextRow = dict[str, str | None]

_WITHIN_BOUNDS = """
select case when sum(octet_length(cells::text)) over (rows unbounded preceding) <= {bytes} then cells end
from (select array[{cells}] cells from {source} limit {rows} + 1) found
"""


class OutOfTime(Exception):
    def __init__(self) -> None:
        super().__init__("Reading rows took too long.")


class RowReader:
    """Reads rows inside a transaction. The limits on rows and bytes are for each query; that on time is for all."""

    def __init__(self, connection: AppConnection, *, rows: int, size: int, seconds: float) -> None:
        self.was_cut = False
        self._connection = connection
        self._rows = rows
        self._size = size
        self._deadline = time.monotonic() + seconds

    def with_key_among(self, table: Relation, key: Key, values: Sequence[list[str]]) -> list[TextRow]:
        """`values` has, for each of the key's columns, what it may hold. They need not be of its type."""
        columns = [table.columns[name] for name in key.columns]
        typed = [self._of_type(column, fitting(column, each)) for column, each in zip(columns, values, strict=True)]
        if not all(typed):
            return []
        folds = key.folds or [""] * len(columns)
        conditions = [
            f"{fold}(t.{column.sql}) = any(${number}::text[]::{column.type}[])"
            for number, (column, fold) in enumerate(zip(columns, folds, strict=True), 1)
        ]
        where = " and ".join([*conditions, *filter(None, [key.condition])])
        return self._select(table, f"{_own_rows(table)} t where {where}", typed)

    def with_values(self, table: Relation, names: Sequence[str], wanted: Sequence[Sequence[str]]) -> list[TextRow]:
        """The rows whose columns hold one of these combinations, which came from the database."""
        columns = [table.columns[name] for name in names]
        ours = ", ".join(f"t.{column.sql}" for column in columns)
        theirs = ", ".join(f"(item ->> {place})::{column.type}" for place, column in enumerate(columns))
        # With OFFSET the planner looks each one up, and does not scan the table to join them.
        matching = f"select * from {_own_rows(table)} t where ({ours}) = ({theirs}) offset 0"
        source = f"json_array_elements($1::json) w (item), lateral ({matching}) t"
        return self._select(table, source, [json.dumps(wanted)])

    def from_json(self, table: Relation, logged: Sequence[str]) -> list[TextRow]:
        """Rows as change capture logged them, in the same order."""
        source = f"json_populate_recordset(null::{table.sql}, $1::json) t"
        rows = self._select(table, source, [f"[{','.join(logged)}]"], most=len(logged))
        # The log spells JSON's null and SQL's alike, but only one of them can be in a required column.
        required = [name for name, column in table.columns.items() if column.kind == "json" and column.is_not_null]
        return [row | {name: "null" for name in required if row[name] is None} for row in rows]

    def last_drawn(self, sequence: str) -> int | None:
        """The number that this connection last took from it, even in a call that was rolled back."""
        with suppress(psycopg.errors.ObjectNotInPrerequisiteState), self._attempt():
            return int(self._run("select currval($1::regclass)", [sequence])[0][0])
        return None

    def _of_type(self, column: Column, values: list[str]) -> list[str]:
        if not values or column.kind in ("text", "integer", "uuid"):
            return values
        if column.kind == "enum":
            labels = {label for (label,) in self._run(f"select unnest(enum_range(null::{column.type}))::text", [])}
            return [value for value in values if value in labels]
        with suppress(psycopg.DataError, psycopg.ProgrammingError), self._attempt():
            self._run(f"select $1::text[]::{column.type}[] is null", [values])
            return values
        half = len(values) // 2
        return self._of_type(column, values[:half]) + self._of_type(column, values[half:]) if half else []

    def _select(self, table: Relation, source: str, values: Sequence[Any], most: int | None = None) -> list[TextRow]:
        most = most or self._rows
        cells = ", ".join(f"t.{column.sql}::text" for column in table.columns.values())
        found = self._run(_WITHIN_BOUNDS.format(cells=cells, source=source, rows=most, bytes=self._size), values)
        rows = [dict(zip(table.columns, row, strict=True)) for (row,) in found[:most] if row is not None]
        self.was_cut |= len(rows) < len(found)
        return rows

    def _run(self, query: str, values: Sequence[Any]) -> list[Any]:
        milliseconds = int((self._deadline - time.monotonic()) * 1000)
        if milliseconds <= 0:
            raise OutOfTime
        self._connection.command(f"set local statement_timeout = {milliseconds}")
        try:
            return psycopg.RawCursor(self._connection.raw).execute(query.encode(), values).fetchall()
        except psycopg.errors.QueryCanceled as error:
            raise OutOfTime from error

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        self._connection.command("savepoint attempt")
        try:
            yield
        finally:
            with suppress(Fault):
                self._connection.command("rollback to attempt; release attempt")


def _own_rows(table: Relation) -> str:
    return table.sql if table.is_partitioned else f"only {table.sql}"
