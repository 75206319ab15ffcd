"""An app's tables, as far as Build needs to know them to write a migration."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from psycopg import sql

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.catalog import Column, Relation, read_catalog

_CHECKS = """
select conrelid::regclass::text, attname::text, quote_ident(conname), pg_get_constraintdef(pg_constraint.oid)
from pg_constraint join pg_attribute on attrelid = conrelid and array[attnum] = conkey where contype = 'c' order by 3
"""
_FUNCTIONS = """
select proname::text, prosrc, array(select tgrelid::regclass::text from pg_trigger where tgfoid = p.oid)
from pg_proc p join pg_language l on l.oid = prolang
where p.oid >= 16384 and lanname in ('sql', 'plpgsql') and pronamespace::regnamespace::text <> '_greenroom' order by 1
"""
_IS_A_LIST = re.compile(
    r"CHECK \(+([^()]+ IS NULL\) OR \(+)?[^()]+(\)::text)? = (ANY \(+ARRAY\[.*\]\)*(::text\[\])?|'.*'::[\w ]+)\)+"
)
_IS_A_CONSTANT = re.compile(r"'.+'::[\w .\"]+|[\d.]+")
_LISTED_VALUE = re.compile(r"""'((?:[^']|'')*)'|"[^"]*"|\b(\d+(?:\.\d+)?)\b""")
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
    choices: tuple[str, ...] = ()
    """Its only values, from an enum or a constraint."""
    choices_check: str | None = None
    """The constraint that lists them, by its name in SQL."""
    choices_rule: str | None = None
    """The one of `rules` that lists them."""
    default: str | None = None
    """If it is a constant."""

    @property
    def is_enum(self) -> bool:
        return bool(self.choices) and not self.choices_check

    def definition(self, name: str) -> str:
        return " ".join([quoted(name), self.type, *self.rules])

    def with_rule(self, old_start: str | None, new: str | None) -> "ColumnShape":
        kept = [rule for rule in self.rules if not (old_start and rule.startswith(old_start))]
        return replace(self, rules=(*kept, new) if new else tuple(kept))

    def with_choices(self, choices: Sequence[str], check: str | None = None) -> "ColumnShape":
        rule = one_of(choices) if choices else None
        shape = self.with_rule(self.choices_rule, rule)
        return replace(shape, choices=tuple(choices), choices_check=check, choices_rule=rule)


@dataclass(frozen=True)
class TableShape:
    sql: str
    columns: dict[str, ColumnShape]
    primary_key: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    is_new: bool = False
    """The draft makes it, so it has no live rows."""
    functions: tuple[tuple[str, str], ...] = ()
    """The name and code of each that names it or is its trigger. Postgres does not follow a rename into them."""

    def definitions(self) -> list[str]:
        """What `create table` lists between its brackets."""
        return [*(column.definition(name) for name, column in self.columns.items()), *self.rules]

    def functions_naming(self, name: str) -> list[str]:
        return [function for function, code in self.functions if _names(code, name)]


Tables = dict[str, TableShape]


def quoted(name: str) -> str:
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in _RESERVED
    return name if is_plain else sql.Identifier(name).as_string()


def one_of(choices: Sequence[str]) -> str:
    return f"one of ({', '.join(choices)})"


def describe(tables: Tables) -> str:
    return "\n".join(f"{table.sql} ({', '.join(table.definitions())})" for table in tables.values())


def read_tables(connection: AppConnection) -> Tables:
    relations = read_catalog(connection).tables
    checks = defaultdict(list)
    for table, column, name, definition in connection.fetch(_CHECKS):
        checks[table, column].append((name, definition))
    functions = connection.fetch(_FUNCTIONS)
    return {
        name: TableShape(
            table.sql,
            {key: _column(table, each, checks[table.sql, key]) for key, each in table.columns.items()},
            table.primary_key,
            tuple(f"unique ({', '.join(key.columns)})" for key in table.keys if len(key.columns) > 1),
            functions=tuple(
                (function, code)
                for function, code, fired_by in functions
                if table.sql in fired_by or _names(code, table.bare_name)
            ),
        )
        for name, table in relations.items()
    }


def _names(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code, re.IGNORECASE))


def _column(table: Relation, column: Column, checks: list[tuple[str, str]]) -> ColumnShape:
    alone = (column.name,)
    is_key = table.primary_key == alone
    rules = {
        "primary key": is_key,
        "generated": column.is_generated or column.sequence,
        "not null": column.is_not_null and not is_key,
        "unique": not is_key and any(key.columns == alone for key in table.keys),
        f"default {column.plain_default}": column.default and not (column.sequence or column.is_generated),
        one_of(column.choices): column.choices,
    }
    links = [f"references {link.table}" for link in table.references if link.columns == alone]
    lists = [(name, text) for name, text in checks if _IS_A_LIST.fullmatch(text) and not column.choices]
    constraint, listing = lists[0] if lists else (None, "")
    listed = (found[found.lastindex] for found in _LISTED_VALUE.finditer(listing) if found.lastindex)
    conditions = [text.replace("::text", "") for _, text in checks]
    return ColumnShape(
        column.declared_type,
        (*(rule for rule, holds in rules.items() if holds), *links, *conditions),
        tuple(column.choices or (value.replace("''", "'") for value in listed)),
        constraint,
        listing.replace("::text", "") or one_of(column.choices),
        column.plain_default if _IS_A_CONSTANT.fullmatch(column.default or "") else None,
    )
