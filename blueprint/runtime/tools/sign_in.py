"""Tells Postgres who is calling: the claims that policies, `auth.uid()` and its siblings read."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from uuid import UUID

from blueprint.runtime.postgres.binding import checked
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.supabase import has_accounts

_ACCOUNT = """select id::text, to_jsonb(u) -> 'raw_user_meta_data', to_jsonb(u) -> 'raw_app_meta_data' from auth.users u
where lower(email) = lower(%(email)s) order by email <> %(email)s limit 1"""
_SET = b"select pg_catalog.set_config(key, value, true) from pg_catalog.json_each_text($1)"


def uuid_of(me: Mapping[str, Any]) -> str | None:
    try:
        return str(UUID(str(me.get("id"))))
    except ValueError:
        return None


class CallerClaims:
    """Sets the claims of a call's user, until its transaction ends."""

    def __init__(self, connection: AppConnection, *, is_supabase: bool) -> None:
        self._connection = connection
        self._is_supabase = is_supabase
        self._claims: dict[str, Any] = {}

    @property
    def audience(self) -> str:
        return str(self._claims["role"])

    @property
    def has_uid(self) -> bool:
        return self._claims["sub"] is not None

    def by_email(self, email: str | None, app_role: str) -> None:
        """Before the profile runs, so that it can itself use `auth.uid()`."""
        audience = "authenticated" if email else "anon"
        self._claims = {"role": audience, "aud": audience, "email": email, "app_role": app_role, "sub": None}
        self._claims |= {"user_metadata": {}, "app_metadata": {}}
        if email:
            self._claims |= {"is_anonymous": False, "aal": "aal1"}
        if email and self._has_accounts:
            with self._connection.guarded():
                for id_, of_user, of_app in self._connection.raw.execute(_ACCOUNT, {"email": email}):
                    self._claims |= {"sub": id_, "user_metadata": of_user or {}, "app_metadata": of_app or {}}
        self._set()

    def by_profile(self, me: Mapping[str, Any]) -> None:
        id_ = uuid_of(me)
        if id_ not in (None, self._claims["sub"]):
            self._claims["sub"] = id_
            self._set()

    @cached_property
    def _has_accounts(self) -> bool:
        return self._is_supabase and has_accounts(self._connection)

    def _set(self) -> None:
        settings = {f"request.jwt.claim.{name}": self._claims[name] or "" for name in ("sub", "role", "email")}
        settings["request.jwt.claims"] = json.dumps(self._claims, default=float)
        with self._connection.guarded():
            # No cursor: every tool call comes here, and one costs as much again as the round trip.
            checked(self._connection.raw.pgconn.exec_params(_SET, [json.dumps(settings).encode()]))
