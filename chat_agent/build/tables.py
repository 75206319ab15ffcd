"""An app's tables, as far as Build needs to know them to write a migration."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from psycopg import sql

from blueprint.runtime.catalog import Column, Relation, read_catalog
from blueprint.runtime.connection import AppConnection

_CHECKS = """
select conrelid::regclass::text, attname::text, quote_ident(conname), pg_get_constraintdef(pg_constraint.oid)
from pg_constraint join pg_attribute on attrelid = conrelid and array[attnum] = conkey where contype = 'c' order by 3
"""
_IS_A_LIST = re.compile(r"CHECK \(+[^()]+(\)::text)? = (ANY \(+ARRAY\[.*\]\)*(::text\[\])?|'.*'::[\w ]+)\)+")
# Postgres's reserved words, with those that can name only a function or a type.
_RESERVED = frozenset(
    """all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation
    column concurrently constraint create cross current_catalog current_date current_role current_schema current_time
    current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze
    from full grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit
    localtime localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references
    returning right select session_user similar some symmetric system_user table tablesample then to trailing true union
    unique user using variadic verbose when where window with""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class ColumnShape:
    type: str
    rules: tuple[str, ...] = ()
    """What else the model is told of it."""
    enum_values: tuple[str, ...] = ()
    choices_check: str | None = None
    """The constraint that lists its values, by its name in SQL."""


@dataclass(frozen=True)
class TableShape:
    sql: str
    columns: dict[str, ColumnShape]
    primary_key: tuple[str, ...] = ()
    rules: tuple[str, ...] = field(default=())


Tables = dict[str, TableShape]


def quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in _RESERVED
    return name if is_plain else sql.Identifier(name).as_string()


def describe(tables: Tables) -> str:
    lines = []
    for table in tables.values():
        columns = [" ".join([quoted(name), column.type, *column.rules]) for name, column in table.columns.items()]
        lines.append(f"{table.sql} ({', '.join([*columns, *table.rules])})")
    return "\n".join(lines)


def read_tables(connection: AppConnection) -> Tables:
    relations = read_catalog(connection).tables
    checks = defaultdict(list)
    with connection.guarded():
        for table, column, name, definition in connection.raw.execute(_CHECKS):
            checks[table, column].append((name, definition))
    return {
        name: TableShape(
            table.sql,
            {key: _column(table, each, checks[table.sql, key]) for key, each in table.columns.items()},
            table.primary_key,
            tuple(f"unique ({', '.join(key.columns)})" for key in table.keys if len(key.columns) > 1),
        )
        for name, table in relations.items()
    }


def _column(table: Relation, column: Column, checks: list[tuple[str, str]]) -> ColumnShape:
    alone = (column.name,)
    is_key = table.primary_key == alone
    rules = {
        "primary key": is_key,
        "generated": column.is_generated or column.sequence,
        "not null": column.is_not_null and not is_key,
        "unique": not is_key and any(key.columns == alone for key in table.keys),
        f"default {column.plain_default}": column.default and not (column.sequence or column.is_generated),
        f"one of ({', '.join(column.choices)})": column.choices,
    }
    links = [f"references {link.table}" for link in table.references if link.columns == alone]
    return ColumnShape(
        column.declared_type,
        (
            *(rule for rule, holds in rules.items() if holds),
            *links,
            *(text.replace("::text", "") for _, text in checks),
        ),
        tuple(column.choices),
        next((name for name, text in checks if _IS_A_LIST.fullmatch(text)), None),
    )
