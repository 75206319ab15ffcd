"""Adds a live app's user to `auth.users`, as signing up does on Supabase."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from psycopg import sql

from blueprint.runtime.postgres.connection import AppConnection

_HAS_ADDRESS = "select from auth.users where lower(email) = lower(%s)"
_COLUMNS = "select attname from pg_attribute where attrelid = 'auth.users'::regclass and attgenerated = ''"
_APPS_TRIGGERS = """select tgname from pg_trigger
where tgrelid = 'auth.users'::regclass and not tgisinternal and tgenabled = 'O' and not tgname ^@ '!greenroom'"""
_MOMENTS = ("created_at", "updated_at", "invited_at", "email_confirmed_at")


def has_account(connection: AppConnection, email: str) -> bool:
    with connection.guarded():
        return bool(connection.raw.execute(_HAS_ADDRESS, [email]).rowcount)


def insert_account(connection: AppConnection, email: str, id_: str | None) -> None:
    """An app may make `auth.users` itself, with fewer columns."""
    values = {"id": id_ or str(uuid4()), "email": email, "aud": "authenticated", "role": "authenticated"}
    values |= dict.fromkeys(_MOMENTS, "now")
    with connection.guarded():
        columns = [name for (name,) in connection.raw.execute(_COLUMNS) if name in values]
        insert = sql.SQL("insert into auth.users ({}) values ({}) on conflict do nothing").format(
            sql.SQL(", ").join(map(sql.Identifier, columns)), sql.SQL(", ").join(sql.Placeholder() * len(columns))
        )
        connection.raw.execute(insert, [values[name] for name in columns])


@contextmanager
def account_triggers_off(connection: AppConnection) -> Iterator[None]:
    """Inside a transaction, whose rollback turns them on again."""
    with connection.guarded():
        names = [sql.Identifier(name).as_string() for (name,) in connection.raw.execute(_APPS_TRIGGERS)]
    for name in names:
        connection.command(f"alter table auth.users disable trigger {name}")
    yield
    connection.command("set constraints all immediate")
    for name in names:
        connection.command(f"alter table auth.users enable trigger {name}")
