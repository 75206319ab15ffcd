"""Whether a backup is being made. It copies the platform's database first, and the live ones later."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection

from blueprint.runtime.postgres.connecting import connect

_LOCK = "hashtext('greenroom backup')"


@contextmanager
def backing_up() -> Iterator[None]:
    with connect(settings.DATABASE_URL) as holder:
        holder.execute(f"select pg_advisory_lock({_LOCK})")
        yield


def is_backing_up() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"select pg_try_advisory_xact_lock_shared({_LOCK})")
        return not cursor.fetchone()[0]
