"""Makes `current_user = 'anon'` true for the app's own role for `anon`. Otherwise such a guard would stop nobody."""

import re

from blueprint.runtime.postgres.connection import AppConnection

_DEFINITIONS = """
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


def translate_role_comparisons(connection: AppConnection) -> None:
    with connection.guarded():
        definitions = connection.raw.execute(_DEFINITIONS).fetchall()
    for opening, code in definitions:
        translated = _COMPARED_ROLE.sub(_LAST_WORD_OF_IT, code)
        if translated != code:
            connection.command(f"set local check_function_bodies = off; {opening}{translated}")
