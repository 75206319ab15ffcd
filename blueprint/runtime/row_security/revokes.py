"""What an app's migrations take away from `anon` and `authenticated`, kept in the app's database."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.row_security.grants import Kind

TABLE = "_greenroom.revokes"
"""It exists only while it has rows."""

_MAKE = f"""create schema if not exists _greenroom;
create table {TABLE} (audience text, kind text, name text, label text, privilege text, except_columns text[])"""
_INSERT = f"insert into {TABLE} values (%s, %s, %s, %s, %s, %s)"


@dataclass(frozen=True)
class Revoke:
    audience: str
    """`anon` or `authenticated`."""
    kind: Kind
    name: str
    label: str
    privilege: str
    except_columns: list[str]


def read_revokes(connection: AppConnection) -> list[Revoke]:
    if not connection.fetch("select where to_regclass(%s) is not null", [TABLE]):
        return []
    return [Revoke(*row) for row in connection.fetch(f"select * from {TABLE}")]


def store_revokes(connection: AppConnection, revokes: Sequence[Revoke]) -> None:
    """Replace the stored revokes."""
    connection.command(f"drop table if exists {TABLE}")
    if revokes:
        connection.command(_MAKE)
        with connection.guarded():
            connection.raw.cursor().executemany(_INSERT, map(astuple, revokes))
