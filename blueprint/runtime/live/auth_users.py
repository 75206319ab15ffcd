"""Adds a live app's user to `auth.users`, as signing up does on Supabase."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from psycopg import sql

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.sql_names import quoted

_HAS_ADDRESS = "select from auth.users where lower(email) = lower(%s)"
_COLUMNS = "select attname from pg_attribute where attrelid = 'auth.users'::regclass and attgenerated = ''"
_APPS_TRIGGERS = """select tgname from pg_trigger
where tgrelid = 'auth.users'::regclass and not tgisinternal and tgenabled = 'O' and not tgname ^@ '!greenroom'"""
_MOMENTS = ("created_at", "updated_at", "invited_at", "email_confirmed_at")


def has_account(connection: AppConnection, email: str) -> bool:
    return bool(connection.fetch(_HAS_ADDRESS, [email]))


def insert_account(connection: AppConnection, email: str, id_: str | None) -> None:
    """An app may make `auth.users` itself, with fewer columns."""
    values = {"id": id_ or str(uuid4()), "email": email, "aud": "authenticated", "role": "authenticated"}
    values |= dict.fromkeys(_MOMENTS, "now")
    columns = [name for (name,) in connection.fetch(_COLUMNS) if name in values]
    listed = sql.SQL(", ").join(map(sql.Identifier, columns))
    marks = sql.SQL(", ").join(sql.Placeholder() * len(columns))
    insert = sql.SQL("insert into auth.users ({}) values ({}) on conflict do nothing").format(listed, marks)
    connection.fetch(insert, [values[name] for name in columns])


@contextmanager
def account_triggers_off(connection: AppConnection) -> Iterator[None]:
    """Turn off the app's triggers on `auth.users`. Use it in a transaction, whose rollback turns them on again."""
    names = [quoted(name) for (name,) in connection.fetch(_APPS_TRIGGERS)]
    for name in names:
        connection.command(f"alter table auth.users disable trigger {name}")
    yield
    connection.command("set constraints all immediate")
    for name in names:
        connection.command(f"alter table auth.users enable trigger {name}")
