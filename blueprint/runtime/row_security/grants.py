"""Reads and changes who may use an app's schemas, tables, sequences and functions, and stores what is revoked."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.sql_names import quoted

Kind = Literal["schema", "table", "sequence", "routine"]
PUBLIC = "public"
PRIVILEGES: dict[Kind, tuple[str, ...]] = {
    "schema": ("usage",),
    "table": ("select", "insert", "update", "delete", "truncate"),
    "sequence": ("usage", "select", "update"),
    "routine": ("execute",),
}

_MAKE_REVOKES = """create schema if not exists _greenroom;
create table _greenroom.revokes (audience text, kind text, name text, label text, privilege text, except_columns text[])
"""
_OBJECTS = """
with objects (kind, catalog, oid, label, schema, owner, acl, has_row_security) as (
    select case relkind when 'S' then 'sequence' else 'table' end, tableoid, oid, relname, relnamespace, relowner,
        relacl, relrowsecurity
    from pg_catalog.pg_class where relkind in ('r', 'p', 'v', 'm', 'f', 'S') and relpersistence <> 't'
    union all
    select 'routine', tableoid, oid, proname, pronamespace, proowner, coalesce(proacl, acldefault('f', proowner)), false
    from pg_catalog.pg_proc where oid >= 16384
    union all
    select 'schema', tableoid, oid, nspname, oid, nspowner, nspacl, false from pg_catalog.pg_namespace
)
select kind, (pg_identify_object(catalog, o.oid, 0)).identity, label, schema, has_row_security, array(
    select array[coalesce(rolname, 'public')::text, lower(privilege_type), column_name]
    from (
        select '', acl union all
        select attname::text, attacl from pg_catalog.pg_attribute
        where kind = 'table' and attrelid = o.oid and attacl is not null and not attisdropped
    ) lists (column_name, acl)
    cross join aclexplode(lists.acl) left join pg_catalog.pg_roles r on r.oid = grantee
    where grantee = 0 or rolname = any(%(roles)s)
)
from objects o join pg_catalog.pg_namespace n on n.oid = schema
where owner = (select oid from pg_catalog.pg_roles where rolname = %(owner)s) and nspname !~ '^(_greenroom|pg_)'
"""


class Grant(NamedTuple):
    role: str
    kind: Kind
    name: str
    privilege: str
    column: str = ""


@dataclass(frozen=True)
class Revoke:
    """What an app's migrations take away from an `audience`, which is `anon` or `authenticated`."""

    audience: str
    kind: Kind
    name: str
    label: str
    privilege: str
    except_columns: list[str]


@dataclass(frozen=True)
class AppObject:
    kind: Kind
    name: str
    """Quoted, with its schema and a function's argument types."""
    label: str
    """The bare name, as Postgres's errors give it."""
    schema_oid: int
    has_row_security: bool
    grants: frozenset[Grant]

    def full_use_by(self, role: str) -> list[Grant]:
        return [Grant(role, self.kind, self.name, privilege) for privilege in PRIVILEGES[self.kind]]


def read_objects(connection: AppConnection, roles: Collection[str]) -> list[AppObject]:
    """What the app owns, with its grants to `roles` and to PUBLIC. Greenroom's own schemas are left out."""
    rows = connection.fetch(_OBJECTS, {"roles": list(roles), "owner": connection.database.owner})
    objects = []
    for kind, name, label, schema_oid, has_row_security, held in rows:
        grants = frozenset(Grant(role, kind, name, privilege, column) for role, privilege, column in held)
        objects.append(AppObject(kind, name, label, schema_oid, has_row_security, grants))
    return objects


def statements_to(verb: Literal["grant", "revoke"], grants: Iterable[Grant]) -> list[str]:
    """Objects with the same privileges share a statement, so an app of any size needs only a few."""
    privileges = defaultdict(list)
    for grant in sorted(grants):
        column = f" ({quoted(grant.column)})" if grant.column else ""
        privileges[grant.role, grant.kind, grant.name].append(grant.privilege + column)
    names = defaultdict(list)
    for (role, kind, name), listed in privileges.items():
        names[role, kind, ", ".join(listed)].append(name)
    to = "to" if verb == "grant" else "from"
    return [
        f"{verb} {listed} on {kind} {', '.join(objects)} {to} {quoted(role)}"
        for (role, kind, listed), objects in names.items()
    ]


def read_revokes(connection: AppConnection) -> list[Revoke]:
    if not connection.fetch("select where to_regclass('_greenroom.revokes') is not null"):
        return []
    return [Revoke(*row) for row in connection.fetch("select * from _greenroom.revokes")]


def store_revokes(connection: AppConnection, revokes: Sequence[Revoke]) -> None:
    """Replace the stored revokes. Their table exists only while it has rows."""
    connection.command("drop table if exists _greenroom.revokes")
    if revokes:
        connection.command(_MAKE_REVOKES)
        insert = "insert into _greenroom.revokes values (%s, %s, %s, %s, %s, %s)"
        with connection.guarded():
            connection.raw.cursor().executemany(insert, map(astuple, revokes))
