"""A few named values about the installation as a whole, which every machine reads from the platform's database.

The table is no model's, because a restore keeps it while it replaces all the others, and reads it before any migration.
"""

from django.db import connection

TABLE = "site_fact"
RESTORING = "restoring"
LAST_ROUND = "last round"


def make_table() -> None:
    with connection.cursor() as cursor:
        cursor.execute("create table if not exists site_fact (name text primary key, value text not null)")


def read(name: str) -> str | None:
    with connection.cursor() as cursor:
        cursor.execute("select value from site_fact where name = %s", [name])
        return next((str(value) for (value,) in cursor.fetchall()), None)


def write(name: str, value: str) -> None:
    with connection.cursor() as cursor:
        upsert = "insert into site_fact values (%s, %s) on conflict (name) do update set value = excluded.value"
        cursor.execute(upsert, [name, value])


def forget_all() -> None:
    with connection.cursor() as cursor:
        cursor.execute("delete from site_fact")
