"""Logs every changed row with triggers. Hooks and a case's row changes both read this one log."""

from dataclasses import dataclass
from typing import Literal

from psycopg import sql

from blueprint.runtime.binding import checked
from blueprint.runtime.connection import AppConnection, Row
from blueprint.runtime.values import load_json
from blueprint.spec.sql_lexer import split_statements

_INSTALL = """
create schema if not exists _greenroom;
create unlogged table if not exists _greenroom.changes (
    position bigint generated always as identity, relation oid, op text, old text, new text,
    writer xid8 default pg_current_xact_id()
);
create or replace function _greenroom.log_row() returns trigger language plpgsql security definer as $$
begin
    insert into _greenroom.changes (relation, op, old, new)
    values (tg_relid, pg_catalog.lower(tg_op), pg_catalog.to_json(old), pg_catalog.to_json(new));
    return null;
end $$;
create or replace function _greenroom.log_truncate() returns trigger language plpgsql security definer as $$
begin
    execute pg_catalog.format(
        'insert into _greenroom.changes (relation, op, old) select $1, ''truncate'', to_json(t.*) from only %s t',
        tg_relid::regclass
    ) using tg_relid;
    return null;
end $$;
"""
# Triggers fire in name order, and "!" puts ours before the builder's.
_ATTACH = """
create or replace trigger "!greenroom_rows" after insert or update or delete on {table}
    for each row execute function _greenroom.log_row();
create or replace trigger "!greenroom_truncate" before truncate on {table}
    for each statement execute function _greenroom.log_truncate();
"""
_LOG_EXISTING_ROWS = """
insert into _greenroom.changes (relation, op, new) select {oid}, 'create', to_json(t.*) from only {table} t;
"""
_TABLES = """
select c.oid, n.nspname, c.relname, c.relkind = 'r',
    case when rn.nspname = 'public' then '' else rn.nspname || '.' end || root.relname,
    array(select a.attname::text from pg_index i join pg_attribute a on a.attrelid = i.indrelid
          and a.attnum = any(i.indkey) where i.indrelid = c.oid and i.indisprimary order by a.attnum),
    (select string_agg(concat(attname, ' ', atttypid, ' ', atttypmod), ',' order by attnum)
     from pg_attribute where attrelid = c.oid and attnum > 0)
    || coalesce((select string_agg(xmin::text, ',' order by tgname) from pg_trigger
                 where tgrelid = c.oid and tgname ^@ '!greenroom'), ''),
    array(select attname::text from pg_attribute join pg_type t on t.oid = atttypid
          where attrelid = c.oid and typname = 'hstore' order by attnum)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
join pg_class root on root.oid = coalesce(pg_partition_root(c.oid), c.oid)
join pg_namespace rn on rn.oid = root.relnamespace
where c.relkind in ('r', 'p') and c.relpersistence <> 't' and n.nspname <> '_greenroom'
    and pg_has_role(session_user, c.relowner, 'member')
"""
# Rows logged by a migration, or by someone with psql, are no tool's doing and must fire no hook.
(_DRAIN,) = split_statements(
    """with taken as (delete from _greenroom.changes returning *)
    select relation, op, old, new from taken where writer = pg_current_xact_id_if_assigned() order by position"""
)
_WHAT_WAS_WRITTEN = b"""
set constraints all immediate;
select pg_current_xact_id_if_assigned() is not null, not current_setting('track_counts')::boolean or exists (
    select from unnest('{pg_class, pg_attribute, pg_trigger}'::regclass[]) catalog
    where pg_stat_get_xact_tuples_inserted(catalog) + pg_stat_get_xact_tuples_updated(catalog)
        + pg_stat_get_xact_tuples_deleted(catalog) > 0
)
"""


@dataclass(frozen=True)
class Table:
    oid: int
    identifier: sql.Identifier
    holds_rows: bool
    name: str
    """As builders write it: no `public.`, and a partition goes by its parent's name."""
    key: tuple[str, ...]
    shape: str
    hstores: tuple[str, ...] = ()


@dataclass(frozen=True)
class RowEvent:
    """One row written, as JSON text. With neither `old` nor `new`, the table itself was changed."""

    table: Table
    op: Literal["insert", "update", "delete", "truncate", "create", "alter", "drop"]
    old: str | None = None
    new: str | None = None


class ChangeCapture:
    def __init__(self, connection: AppConnection) -> None:
        self._connection = connection
        self.tables: dict[int, Table] = {}

    def install(self) -> None:
        with self._connection.transaction():
            self._connection.command(_INSTALL)
            self._attach(list(self.read_tables().values()))
            self.tables = self.read_tables()

    def drain(self) -> list[RowEvent]:
        """The rows written since the last call. They never outlive their transaction."""
        rows = self._connection.query(_DRAIN, {})
        tables = (
            self.tables if all(row["relation"] in self.tables for row in rows) else self.tables | self.read_tables()
        )
        return [RowEvent(tables[row["relation"]], row["op"], row["old"], row["new"]) for row in rows]

    def settle(self) -> tuple[bool, bool]:
        """Fire deferred triggers. Says whether the transaction wrote, and whether tables may have changed."""
        with self._connection.guarded():
            # No cursor: every tool call comes here, and one costs as much again as the round trip.
            found = checked(self._connection.raw.pgconn.exec_(_WHAT_WAS_WRITTEN))
        wrote, touched_catalog = (found.get_value(0, column) != b"f" for column in range(2))
        return wrote, wrote and touched_catalog

    def follow_tables(self) -> tuple[list[RowEvent], dict[int, Table]]:
        """Notice tables that a tool made, altered or dropped. Adopt the new list once it has committed."""
        now = self.read_tables()
        made = [table for oid, table in now.items() if oid not in self.tables]
        altered = [table for oid, table in now.items() if self.tables.get(oid, table) != table]
        events = [RowEvent(table, "drop") for oid, table in self.tables.items() if oid not in now]
        events += [RowEvent(table, "alter") for table in altered] + [RowEvent(table, "create") for table in made]
        if events:
            self._connection.forget_plans()
            self._attach(altered)
            self._attach(made, _ATTACH + _LOG_EXISTING_ROWS)
            now = self.read_tables()
        return events + self.drain(), now

    def typed_row(self, table: Table, text: str | None) -> Row | None:
        """A logged row with the types that `sql()` would give it."""
        if text is None:
            return None
        row = sql.SQL(":row")
        if table.hstores:
            # An hstore is logged as an object, which it cannot be read back from.
            row = sql.SQL("(:row::jsonb || :hstores::jsonb)::json")
        query = sql.SQL("select * from json_populate_record(null::{}, {})").format(table.identifier, row)
        hstores = {name: _hstore_text(load_json(text).get(name)) for name in table.hstores}
        (statement,) = split_statements(query.as_string())
        return self._connection.query(statement, {"row": text, "hstores": hstores})[0]

    def read_tables(self) -> dict[int, Table]:
        with self._connection.guarded():
            rows = self._connection.raw.execute(_TABLES).fetchall()
        return {
            oid: Table(oid, sql.Identifier(schema, relation), holds_rows, name, tuple(key), shape, tuple(hstores))
            for oid, schema, relation, holds_rows, name, key, shape, hstores in rows
        }

    def _attach(self, tables: list[Table], template: str = _ATTACH) -> None:
        statements = [sql.SQL(template).format(table=t.identifier, oid=t.oid) for t in tables if t.holds_rows]
        if statements:
            self._connection.command(sql.Composed(statements).as_string())


def _hstore_text(pairs: dict[str, str | None] | None) -> str | None:
    def quoted(text: str | None) -> str:
        return "NULL" if text is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return None if pairs is None else ", ".join(f"{quoted(key)}=>{quoted(value)}" for key, value in pairs.items())
