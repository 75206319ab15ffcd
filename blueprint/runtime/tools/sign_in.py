"""Who is calling: `me` for builder code, and the claims that policies, `auth.uid()` and its siblings read."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from uuid import UUID

from blueprint.runtime.errors import CodeError, Fault, Rejection
from blueprint.runtime.postgres.binding import checked
from blueprint.runtime.postgres.connection import AppConnection, Row
from blueprint.runtime.reach import Reach
from blueprint.runtime.row_security.enforcing import RowSecurity
from blueprint.runtime.row_security.policies import USES_UID
from blueprint.runtime.schema.supabase import has_accounts
from blueprint.runtime.tools.call import Call
from blueprint.spec.models import Blueprint, Tool

_ACCOUNT = """select id::text, to_jsonb(u) -> 'raw_user_meta_data', to_jsonb(u) -> 'raw_app_meta_data' from auth.users u
where lower(email) = lower(%(email)s) order by email <> %(email)s limit 1"""
_SET = b"select pg_catalog.set_config(key, value, true) from pg_catalog.json_each_text($1)"


def uuid_of(me: Mapping[str, Any]) -> str | None:
    try:
        return str(UUID(str(me.get("id"))))
    except ValueError:
        return None


class SignIn:
    """Signs a call's user in on its connection, until the transaction ends."""

    def __init__(self, connection: AppConnection, blueprint: Blueprint, row_security: RowSecurity) -> None:
        self._connection = connection
        self._blueprint = blueprint
        self._row_security = row_security
        self._claims: dict[str, Any] = {}

    def for_tool(self, call: Call, tool: Tool, email: str | None, role: str) -> None:
        self.identify(call, email, role)
        if not tool.as_owner:
            self.limit_to_caller(call)
        if self._blueprint.supabase and email and self._claims["sub"] is None:
            code = Reach(self._connection, ()).code_behind(tool.python or tool.sql or "", writes=True)
            call.lacks_uid = True
            call.code_uses_uid = bool(USES_UID.search(code))

    def identify(self, call: Call, email: str | None, role: str, *, with_profile: bool = True) -> None:
        """Set the claims and `call.me`. The profile is read each time, as an earlier call may have changed its row."""
        call.me = {"email": email, "role": role} if email else {"role": role}
        # Before the profile runs, so that it can itself use `auth.uid()`.
        self._claims = self._claims_of(email, role)
        self._send_claims()
        if not with_profile:
            return
        call.me = self._read_profile(call, role) | call.me
        uid = uuid_of(call.me)
        if uid not in (None, self._claims["sub"]):
            self._claims["sub"] = uid
            self._send_claims()

    def limit_to_caller(self, call: Call) -> None:
        """From here on the call's SQL meets the app's policies and revokes."""
        has_uid = self._claims["sub"] is not None
        call.limits_of_caller = self._row_security.limits_for(self._claims["role"], has_uid=has_uid)

    def _read_profile(self, call: Call, role: str) -> Row:
        query = self._blueprint.app.roles[role].profile
        if query is None:
            return {}
        try:
            rows = call.run_sql(query, {})
        except Rejection:
            return {}
        except CodeError as error:
            if error.accident:
                raise
            raise Fault(f"The profile of the role `{role}` failed: {error.message}") from error
        if len(rows) > 1:
            raise Fault(f"The profile of the role `{role}` found {len(rows)} rows, not one.")
        return rows[0] if rows else {}

    def _claims_of(self, email: str | None, role: str) -> dict[str, Any]:
        audience = "authenticated" if email else "anon"
        claims: dict[str, Any] = {"role": audience, "aud": audience, "email": email, "app_role": role, "sub": None}
        claims |= {"user_metadata": {}, "app_metadata": {}}
        if email:
            claims |= {"is_anonymous": False, "aal": "aal1"}
        if email and self._has_accounts:
            with self._connection.guarded():
                for uid, of_user, of_app in self._connection.raw.execute(_ACCOUNT, {"email": email}):
                    claims |= {"sub": uid, "user_metadata": of_user or {}, "app_metadata": of_app or {}}
        return claims

    @cached_property
    def _has_accounts(self) -> bool:
        return bool(self._blueprint.supabase) and has_accounts(self._connection)

    def _send_claims(self) -> None:
        settings = {f"request.jwt.claim.{name}": self._claims[name] or "" for name in ("sub", "role", "email")}
        settings["request.jwt.claims"] = json.dumps(self._claims, default=float)
        with self._connection.guarded():
            # No cursor: every tool call comes here, and one costs as much again as the round trip.
            checked(self._connection.raw.pgconn.exec_params(_SET, [json.dumps(settings).encode()]))
