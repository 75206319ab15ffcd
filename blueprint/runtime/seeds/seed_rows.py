"""Inserts a seed's rows: parents first, with every value bound, and read by Postgres as its column's type."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import psycopg

from blueprint.common.text import shorten, suggest
from blueprint.runtime.errors import CodeError, Fault, Refusal
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.catalog import Reference, Relation, read_catalog
from blueprint.runtime.schema.sequences import NumberedColumn, move_sequences, numbered_columns
from blueprint.runtime.seeds.seed_cells import read_cell
from blueprint.runtime.sql_names import quoted
from blueprint.spec.sql_lexer import Statement, split_statements

SeedRows = Mapping[str, Sequence[Mapping[str, Any]]]


class BadRow(Fault):
    """A seed's row that cannot be inserted. `row` counts from 1, and is None if the table itself is wrong."""

    def __init__(self, cause: str, table: str, row: int | None = None, columns: Sequence[str] = ()) -> None:
        place = [f"Table `{table}`", *[f"row {row}"] * bool(row), *(f"column `{name}`" for name in columns)]
        self.cause = shorten(cause, 600)
        self.table = table
        self.row = row
        self.columns = columns
        super().__init__(f"{', '.join(place)}: {self.cause}")


@dataclass(frozen=True)
class _Row:
    table: str
    """As the seed spells it."""
    number: int
    values: Mapping[str, Any]


def insert_rows(connection: AppConnection, seed: SeedRows) -> None:
    """Inside the open transaction. Raises BadRow, or another CodeError where no one row is to blame."""
    tables = read_catalog(connection).tables
    rows = _checked(seed, tables)
    order = [tables[name] for name in _parents_first(tables) if name in rows]
    # No order suits tables that refer to themselves or to each other, so those references are checked last.
    circular = [
        (table, reference)
        for index, table in enumerate(order)
        for reference in table.references
        if any(reference.table == later.name for later in order[index:])
    ]
    _alter_references(connection, circular, "deferrable")
    for table, reference in circular:
        connection.command(f"set constraints {table.schema_sql}.{quoted(reference.name)} deferred")
    numbered = numbered_columns(connection)
    move_sequences(connection, [column for column in numbered if column.may_have_rows])
    connection.command("savepoint greenroom_rows")
    for table in order:
        own = [column for column in numbered if f"{column.schema}.{column.table}".removeprefix("public.") == table.name]
        _fill(connection, table, rows[table.name], own)
    _check_deferred(connection, tables, rows)
    _alter_references(connection, circular, "not deferrable")


def _checked(seed: SeedRows, tables: Mapping[str, Relation]) -> dict[str, list[_Row]]:
    rows: dict[str, list[_Row]] = {}
    for written, listed in seed.items():
        table = tables.get(written.removeprefix("public."))
        if table is None:
            raise BadRow(f"The migrations make no such table. {suggest(written, tables)}", written)
        for number, values in enumerate(listed, 1):
            cells = {}
            for name, value in values.items():
                if name not in table.columns:
                    raise BadRow(f"There is no such column. {suggest(name, table.columns)}", written, number, [name])
                if table.columns[name].is_generated:
                    raise BadRow("The database works this column out. Leave it blank.", written, number, [name])
                try:
                    cells[name] = read_cell(value, table.columns[name])
                except ValueError as error:
                    raise BadRow(str(error), written, number, [name]) from error
            rows.setdefault(table.name, []).append(_Row(written, number, cells))
    return rows


def _parents_first(tables: Mapping[str, Relation]) -> list[str]:
    parents = {name: {each.table for each in table.references} - {name} for name, table in tables.items()}
    order: list[str] = []
    while parents:
        ready = [name for name, needed in parents.items() if needed.isdisjoint(parents)] or [_in_a_circle(parents)]
        order += ready
        parents = {name: needed for name, needed in parents.items() if name not in ready}
    return order


def _in_a_circle(parents: Mapping[str, set[str]]) -> str:
    name = next(iter(parents))
    seen = set()
    while name not in seen:
        seen.add(name)
        name = next(other for other in parents if other in parents[name])
    return name


def _alter_references(connection: AppConnection, references: list[tuple[Relation, Reference]], how: str) -> None:
    for table, reference in references:
        if not reference.is_deferrable:
            connection.command(f"alter table {table.sql} alter constraint {quoted(reference.name)} {how}")


def _fill(connection: AppConnection, table: Relation, rows: list[_Row], columns: list[NumberedColumn]) -> None:
    """Rows that give their own numbers go first, so that the database cannot hand one of those out."""
    numbered = {column.name for column in columns}
    for given in range(len(numbered), -1, -1):
        group = [row for row in rows if len(numbered.intersection(row.values)) == given]
        for row in group:
            _insert(connection, table, row)
        if group and given:
            move_sequences(connection, columns)


def _insert(connection: AppConnection, table: Relation, row: _Row) -> None:
    try:
        connection.query(_insertion(table.sql, tuple(row.values)), _bound(row.values, row.values))
    except CodeError as error:
        cause = error.__cause__
        if not isinstance(cause, psycopg.Error):
            raise
        raise BadRow(error.message, row.table, row.number, _columns_to_blame(connection, table, row, cause)) from error


@lru_cache(maxsize=256)
def _insertion(table: str, columns: tuple[str, ...]) -> Statement:
    values = f"({_listed(columns)}) overriding system value values ({_marks(columns)})" if columns else "default values"
    return _statement(f"insert into {table} {values}")


def _columns_to_blame(connection: AppConnection, table: Relation, row: _Row, error: psycopg.Error) -> list[str]:
    diagnosis = error.diag
    if diagnosis.column_name in table.columns:
        return [str(diagnosis.column_name)]
    columns = table.constrained.get(diagnosis.constraint_name or "")
    if columns:
        return list(columns)
    parameter = re.search(r"portal parameter \$(\d+)", diagnosis.context or "")
    if parameter:
        return list(row.values)[int(parameter.group(1)) - 1 :][:1]
    # Postgres does not say which value was too long or too large for its column, so each is tried alone.
    connection.command("rollback to greenroom_rows")
    for name, value in row.values.items():
        probe = _statement(f"select v::text from json_to_record(:cell) as cell (v {table.columns[name].declared_type})")
        try:
            connection.query(probe, {"cell": json.dumps({"v": value})})
        except Refusal:
            return [name]
    return []


def _check_deferred(connection: AppConnection, tables: Mapping[str, Relation], rows: Mapping[str, list[_Row]]) -> None:
    connection.command("savepoint greenroom_filled")
    try:
        connection.command("set constraints all immediate")
    except Refusal as error:
        cause = error.__cause__
        if not isinstance(cause, psycopg.errors.ForeignKeyViolation):
            raise
        connection.command("rollback to greenroom_filled")
        for name, listed in rows.items():
            for reference in tables[name].references:
                if (tables[name].bare_name, reference.name) == (cause.diag.table_name, cause.diag.constraint_name):
                    for row in _orphans(connection, listed, reference, tables[reference.table]):
                        raise BadRow(error.message, row.table, row.number, reference.columns) from error
        raise


def _orphans(connection: AppConnection, rows: list[_Row], reference: Reference, parent: Relation) -> Iterator[_Row]:
    matches = f"({_listed(reference.to_columns)}) = ({_marks(reference.columns)})"
    query = _statement(f"select 1 from {parent.sql} where {matches}")
    for row in rows:
        is_given = all(row.values.get(name) is not None for name in reference.columns)
        if is_given and not connection.query(query, _bound(row.values, reference.columns)):
            yield row


def _statement(text: str) -> Statement:
    (statement,) = split_statements(text)
    return statement


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(map(quoted, columns))


def _marks(columns: Sequence[str]) -> str:
    return ", ".join(f":v{index}" for index in range(len(columns)))


def _bound(values: Mapping[str, Any], columns: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    return {f"v{index}": values[name] for index, name in enumerate(columns)}
