"""Makes the site usable in this process: a database, its keys, and Django itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.management import call_command
from django.db import connection, connections

from blueprint.runtime.databases import connect
from blueprint.services.folders import stored_secret
from blueprint.services.postgres import postgres_url

_MIGRATION_LOCK = 0x677265656E


@contextmanager
def django_site(*, migrate: bool = True) -> Iterator[str]:
    """Gives the database's address. Child processes inherit the settings."""
    with postgres_url() as url:
        connect(url).close()
        os.environ["DATABASE_URL"] = url
        os.environ["DJANGO_SETTINGS_MODULE"] = "blueprint.site.settings"
        for setting, file in (("GREENROOM_SIGNING_KEY", "signing-key"), ("GREENROOM_ENCRYPTION_KEY", "encryption-key")):
            os.environ[setting] = os.environ.get(setting) or stored_secret(file)
        django.setup()
        try:
            if migrate:
                _migrate()
            yield url
        finally:
            connections.close_all()


def _migrate() -> None:
    with connection.cursor() as cursor:
        cursor.execute("select pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        call_command("migrate", verbosity=0, skip_checks=True)
        cursor.execute("select pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
