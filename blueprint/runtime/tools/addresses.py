"""The spelling of `me.email`: lower case, unless the app already knows the person by other capitals."""

from collections.abc import Collection, Iterable

import psycopg

from blueprint.runtime import limits
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.catalog import read_catalog
from blueprint.spec.models import Blueprint

# What can stand next to an address in a row's text, an array, JSON or a list of recipients.
_SEPARATORS = '"()[]{}<>,;:|\\\t\r\n'
_WORDS_AMONG = """select distinct word
from (select array_to_string(array[{columns}], ' ') cells from {table}) stored,
    unnest(string_to_array(translate(cells, $1, $2), ' ')) word
where cells like any($3) and word = any($4)"""
_MOST_PATTERNS = 10
_KINDS_WITH_TEXT = ("text", "enum", "json", "array", "other")


def spellings_to_use(
    connection: AppConnection, blueprint: Blueprint, emails: Iterable[str], *, are_new: bool
) -> dict[str, str]:
    """The spelling of each address. Where rows hold both spellings, only a new address is lowered."""
    chosen = {email: email.lower() for email in emails}
    capitalised = {email for email, lower in chosen.items() if email != lower}
    if not capitalised:
        return chosen
    with connection.limited(limits.SETUP_SECONDS), connection.transaction(read_only=True, keep=False):
        held = _held_in_rows(connection, capitalised | {email.lower() for email in capitalised})
    for email in capitalised:
        if email.lower() in held:
            stays = email in held and not are_new
        else:
            stays = email in held or _is_in_code(email, blueprint)
        if stays:
            chosen[email] = email
    return chosen


def _held_in_rows(connection: AppConnection, spellings: Collection[str]) -> set[str]:
    held: set[str] = set()
    # Splitting a row into words is the slow part, and so is trying many patterns on it.
    patterns = [f"%{spelling}%" for spelling in spellings] if len(spellings) <= _MOST_PATTERNS else ["%@%"]
    values = [_SEPARATORS, " " * len(_SEPARATORS), patterns, list(spellings)]
    with connection.guarded():
        cursor = psycopg.RawCursor(connection.raw)
        for table in read_catalog(connection).tables.values():
            columns = [f"{column.sql}::text" for column in table.columns.values() if column.kind in _KINDS_WITH_TEXT]
            if columns:
                query = _WORDS_AMONG.format(columns=", ".join(columns), table=table.sql)
                held.update(word for (word,) in cursor.execute(query.encode(), values))
    return held


def _is_in_code(email: str, blueprint: Blueprint) -> bool:
    """Such as a tool or a policy that compares `me.email` with it."""
    app = blueprint.app
    code = [
        *(step.sql for step in blueprint.migrations),
        *(tool.python or tool.sql for tool in app.tools.values()),
        *(hook.python for hook in app.hooks.values()),
        *(role.profile for role in app.roles.values()),
        *(block.table for page in app.pages.values() for block in page.blocks),
    ]
    return any(f"'{email}'" in text or f'"{email}"' in text for text in code if text)
