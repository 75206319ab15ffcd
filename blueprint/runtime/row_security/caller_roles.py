"""Gives an app's two caller roles the policies and grants that its migrations give `anon` and `authenticated`.

Those two names belong to the whole server, so a member of one would be linked to every app that names it.
"""

import re
from collections.abc import Iterator

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.postgres.provisioning import caller_role
from blueprint.runtime.row_security.grants import PRIVILEGES, PUBLIC, Grant, read_objects, read_revokes, statements_to
from blueprint.runtime.sql_names import quoted
from blueprint.spec.supabase_needs import AUDIENCES

_IS_SECURED = """select where to_regclass('_greenroom.revokes') is not null
    or exists (select from pg_catalog.pg_class where relrowsecurity)"""
_READY_ROLES = """select has_database_privilege(oid, current_database(), 'temporary') from pg_catalog.pg_roles
where rolname = any(%s) and pg_has_role(oid, 'member')"""
_POLICY_ROLES = """select polname, (pg_identify_object('pg_class'::regclass, polrelid, 0)).identity,
    array(select rolname::text from pg_catalog.pg_roles where oid = any(polroles))
from pg_catalog.pg_policy where polroles <> '{0}'"""
# Two connections that change one grant at once would fail.
_ONE_AT_A_TIME = "select pg_advisory_xact_lock(hashtext('greenroom caller roles'), 0)"
_CODE_THAT_MAY_COMPARE_ROLES = """
select '', pg_get_functiondef(oid) from pg_catalog.pg_proc
where oid >= 16384 and prokind in ('f', 'p') and pg_has_role(proowner, 'usage')
    and coalesce(pg_get_function_sqlbody(oid), prosrc) ~ '''(anon|authenticated)'''
union all
select format('alter policy %I on %I.%I %s ', policyname, schemaname, tablename, clause), '(' || condition || ')'
from pg_catalog.pg_policies, lateral (values ('using', qual), ('with check', with_check)) parts (clause, condition)
where condition is not null
"""
_COMPARED_ROLE = re.compile(
    r"(?:\bcurrent_user\b|\bcurrent_role\b|\bcurrent_setting\s*\(\s*'role'[^()]*\))"
    r"(?=[\s)]*(?:::\s*\w+[\s)]*)?(?:=|<>|!=|is\s+(?:not\s+)?distinct\s+from|(?:not\s+)?in\b|when\b)"
    r"(?:[\s(\[,]|any|all|array|'\w*+'|::\w++)*?'(?:anon|authenticated)')",
    re.IGNORECASE,
)
_LAST_WORD_OF_IT = r"pg_catalog.split_part(\g<0>::text, '_', -1)"


def is_secured(connection: AppConnection) -> bool:
    """Whether any table has row-level security, or a migration revokes anything from a caller."""
    return bool(connection.fetch(_IS_SECURED))


def update_caller_roles(connection: AppConnection) -> bool:
    """Make or update a secured app's caller roles. Says whether there was anything to write."""
    roles = {audience: caller_role(connection.database.owner, audience) for audience in AUDIENCES}
    statements = [
        *_make_roles(connection, list(roles.values())),
        *_copy_grants(connection, roles),
        *_copy_policies(connection, roles),
    ]
    if statements:
        connection.command(";\n".join([_ONE_AT_A_TIME, *statements]))
    return bool(statements)


def translate_role_comparisons(connection: AppConnection) -> None:
    """Make `current_user = 'anon'` true for the app's own role for `anon`, or such a guard would stop nobody."""
    for opening, code in connection.fetch(_CODE_THAT_MAY_COMPARE_ROLES):
        translated = _COMPARED_ROLE.sub(_LAST_WORD_OF_IT, code)
        if translated != code:
            connection.command(f"set local check_function_bodies = off; {opening}{translated}")


def _make_roles(connection: AppConnection, names: list[str]) -> Iterator[str]:
    database = connection.database
    ready = [has_temporary for (has_temporary,) in connection.fetch(_READY_ROLES, [names])]
    if len(ready) < len(names):
        database.admin.ensure_caller_roles(database.owner)
    if ready.count(True) < len(names):
        # The database itself belongs to the login role.
        yield "set local role none"
        yield f"grant temporary on database {quoted(database.name)} to {', '.join(map(quoted, names))}"
        yield f"set local role {quoted(database.owner)}"


def _copy_grants(connection: AppConnection, roles: dict[str, str]) -> list[str]:
    objects = read_objects(connection, roles.values())
    held = {grant for each in objects for grant in each.grants if grant.privilege in PRIVILEGES[grant.kind]}
    wanted = {
        grant
        for each in objects
        for role in roles.values()
        for grant in each.full_use_by(role)
        # TRUNCATE would remove the rows that policies hide.
        if not (grant.privilege == "truncate" and each.has_row_security)
    }
    unwanted = {grant for grant in held if grant.role == PUBLIC and grant.privilege == "truncate"}
    for revoke in read_revokes(connection):
        grant = Grant(roles[revoke.audience], revoke.kind, revoke.name, revoke.privilege)
        if grant in wanted:
            wanted.remove(grant)
            wanted |= {grant._replace(column=column) for column in revoke.except_columns}
            unwanted |= held & {grant._replace(role=PUBLIC)}
    unwanted |= {grant for grant in held - wanted if grant.role != PUBLIC}
    missing = wanted - held
    if unwanted:
        # Revoking a table's privilege revokes its columns' too.
        missing |= {grant for grant in wanted if grant.column}
    return statements_to("revoke", unwanted) + statements_to("grant", missing)


def _copy_policies(connection: AppConnection, roles: dict[str, str]) -> Iterator[str]:
    for name, table, named in connection.fetch(_POLICY_ROLES):
        wanted = {*named, *(role for audience, role in roles.items() if audience in named)}
        if wanted != set(named):
            yield f"alter policy {quoted(name)} on {table} to {', '.join(map(quoted, sorted(wanted)))}"
