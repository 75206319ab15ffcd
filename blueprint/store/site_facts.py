"""A few facts about the installation as a whole, which every machine reads from the platform's database.

The table is no model's, because a restore keeps it while it replaces all the others, and reads it before any migration.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import connection

from blueprint.runtime.postgres.connecting import connect

TABLE = "site_fact"
RESTORING = "restoring"
LAST_ROUND = "last round"
_BACKUP_LOCK = "hashtext('greenroom backup')"


def query(sql: str, *values: Any) -> Any:
    """Runs SQL on the platform's database, and gives the first value that it returns, if any."""
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        row = cursor.fetchone() if cursor.description else None
    return row[0] if row else None


def make_table() -> None:
    query("create table if not exists site_fact (name text primary key, value text not null)")


def read(name: str) -> str | None:
    value: str | None = query("select value from site_fact where name = %s", name)
    return value


def write(name: str, value: str) -> None:
    query("insert into site_fact values (%s, %s) on conflict (name) do update set value = excluded.value", name, value)


def forget_all() -> None:
    query("delete from site_fact")


@contextmanager
def backing_up() -> Iterator[None]:
    with connect(settings.DATABASE_URL) as holder:
        holder.execute(f"select pg_advisory_lock({_BACKUP_LOCK})")
        yield


def is_backing_up() -> bool:
    """A backup copies the platform's database first, and the live ones later."""
    return not query(f"select pg_try_advisory_xact_lock_shared({_BACKUP_LOCK})")
