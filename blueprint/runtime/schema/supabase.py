"""Stands in for Supabase: the objects that its migrations expect."""

import re
from collections.abc import Iterable
from pathlib import Path

from blueprint.runtime.errors import CodeError, SetupError
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.spec.models import Migration
from blueprint.spec.supabase_needs import ROLES

_SQL = Path(__file__).with_name("supabase_sql")
# A part is made once, so that on live data it does not undo what later migrations did to it.
_MADE = """create schema if not exists _greenroom;
create table if not exists _greenroom.supabase_parts (name text primary key)"""
_CLAIM_PART = "insert into _greenroom.supabase_parts values (%s) on conflict do nothing returning name"
_HAS_ACCOUNTS = """select count(*) = 2 from pg_attribute
where attrelid = to_regclass('auth.users') and attname in ('id', 'email')"""
_UNSECURED_WITH_POLICIES = """select distinct polrelid::regclass::text
from pg_policy join pg_class c on c.oid = polrelid
where relnamespace::regnamespace::text = any(%s) and not relrowsecurity"""
_SECURES_NEW_TABLES = re.compile(r'create\s+event\s+trigger\s+"?ensure_rls\b', re.IGNORECASE)


def sql_of(part: str) -> str:
    return (_SQL / f"{part}.sql").read_text()


def provide(connection: AppConnection, parts: tuple[str, ...]) -> None:
    """Make those of Supabase's parts that the database does not have yet."""
    if not parts:
        return
    try:
        connection.database.admin.ensure_roles(ROLES)
        connection.command(_MADE)
        for part in parts:
            if connection.fetch(_CLAIM_PART, [part]):
                connection.fetch(connection.clock.script(sql_of(part)).encode())
    except CodeError as error:
        raise SetupError(f"Could not make what Supabase's migrations expect: {error.message}") from error


def has_accounts(connection: AppConnection) -> bool:
    return bool(connection.fetch(_HAS_ACCOUNTS)[0][0])


def secure_as_supabase_does(connection: AppConnection, migrations: Iterable[Migration]) -> None:
    """Turns row-level security on for a table with a policy, where Supabase would have done so by itself.

    It does for its own tables, and for a project's new ones if that has the event trigger `ensure_rls`.
    """
    schemas = ["storage", "realtime"]
    if any(_SECURES_NEW_TABLES.search(step.sql) for step in migrations):
        schemas.append("public")
    for (table,) in connection.fetch(_UNSECURED_WITH_POLICIES, [schemas]):
        connection.command(f"alter table {table} enable row level security")
