"""Stands in for Supabase: the objects that its migrations expect, and the signed-in user that `auth.uid()` reads."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import UUID

from blueprint.runtime.connection import AppConnection
from blueprint.runtime.errors import CodeError, SetupError
from blueprint.spec.migrations.supabase import ROLES

SEARCH_PATH = '"$user",public,extensions'
_SQL = Path(__file__).with_name("supabase_sql")
# A part is made once, so that on live data it does not undo what later migrations did to it.
_MADE = """create schema if not exists _greenroom;
create table if not exists _greenroom.supabase_parts (name text primary key)"""
_CLAIM_PART = "insert into _greenroom.supabase_parts values (%s) on conflict do nothing"
_HAS_ACCOUNTS = """select count(*) = 2 from pg_attribute
where attrelid = to_regclass('auth.users') and attname in ('id', 'email')"""
_ACCOUNT = """select id::text, to_jsonb(u) -> 'raw_user_meta_data', to_jsonb(u) -> 'raw_app_meta_data' from auth.users u
where lower(email) = lower(%(email)s) order by email <> %(email)s limit 1"""
_SET = "select set_config(key, value, true) from json_each_text(%s)"


def sql_of(part: str) -> str:
    return (_SQL / f"{part}.sql").read_text()


def provide(connection: AppConnection, parts: tuple[str, ...]) -> None:
    """Inside the open transaction."""
    if not parts:
        return
    try:
        connection.database.keeper.ensure_roles(ROLES)
        connection.command(_MADE)
        for part in parts:
            with connection.guarded():
                if connection.raw.execute(_CLAIM_PART, [part]).rowcount:
                    connection.raw.execute(connection.clock.script(sql_of(part)).encode())
    except CodeError as error:
        raise SetupError(f"Could not make what Supabase's migrations expect: {error.message}") from error


class SignIn:
    """Sets the claims of a call's user, until its transaction ends."""

    def __init__(self, connection: AppConnection) -> None:
        self._connection = connection
        self._claims: dict[str, Any] = {}

    def by_email(self, email: str | None) -> None:
        """Before the profile runs, so that it can itself use `auth.uid()`."""
        role = "authenticated" if email else "anon"
        self._claims = {"role": role, "aud": role, "email": email, "sub": None, "user_metadata": {}, "app_metadata": {}}
        with self._connection.guarded():
            if email and self._has_accounts:
                for id_, of_user, of_app in self._connection.raw.execute(_ACCOUNT, {"email": email}):
                    self._claims |= {"sub": id_, "user_metadata": of_user or {}, "app_metadata": of_app or {}}
        self._set()

    def by_profile(self, me: Mapping[str, Any]) -> None:
        try:
            id_ = str(UUID(str(me.get("id"))))
        except ValueError:
            return
        if id_ != self._claims["sub"]:
            self._claims["sub"] = id_
            self._set()

    @cached_property
    def _has_accounts(self) -> bool:
        return bool(self._connection.raw.execute(_HAS_ACCOUNTS).fetchall()[0][0])

    def _set(self) -> None:
        settings = {f"request.jwt.claim.{name}": self._claims[name] or "" for name in ("sub", "role", "email")}
        settings["request.jwt.claims"] = json.dumps(self._claims, default=float)
        with self._connection.guarded():
            self._connection.raw.execute(_SET, [json.dumps(settings)])
