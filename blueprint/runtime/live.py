"""An app's live data: a database and role like a trial's, which are kept."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import psycopg

from blueprint.runtime.app import RunningApp
from blueprint.runtime.connecting import connect, is_up, when_free
from blueprint.runtime.databases import Database
from blueprint.runtime.ledger import Applied
from blueprint.runtime.live_migrations import apply_new_migrations, read_ledger
from blueprint.runtime.provisioning import (
    create_database,
    create_empty_roles,
    create_owner,
    drop_quietly,
    hand_over_public_schema,
    login_of,
)

_OUTBOX = """create table if not exists _greenroom.outbox (
    position bigint generated always as identity primary key, entry text not null
)"""
_TERMINATE_SECONDS = 5.0


def _owner_of(name: str) -> str:
    return f"{name}_owner"


class LiveServer:
    def __init__(self, server_url: str) -> None:
        self._url = server_url

    def database(self, name: str, password: str) -> Database:
        return Database(name, _owner_of(name), login_of(self._url, name, password), self)

    def create(self, name: str, password: str) -> None:
        """Starts by dropping whatever an interrupted attempt left under this name."""
        database = self.database(name, password)
        self.drop(name)
        with self._admin() as admin:
            create_owner(admin, database.owner)
            create_database(admin, name, database.owner, password, None, durable=True)
        hand_over_public_schema(when_free(partial(connect, database.conninfo)), database.owner)

    def drop(self, name: str) -> None:
        with self._admin() as admin:
            drop_quietly(admin, [name, _owner_of(name)])

    def terminate(self, database: Database, backend: int) -> None:
        # Only this one: the others are other people's conversations.
        ending = "select pg_terminate_backend(pid) from pg_stat_activity where usename = %s and pid = %s"
        when_free(partial(self.ask, ending, [database.name, backend]), seconds=_TERMINATE_SECONDS)

    def ask(self, query: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        with connect(self._url) as admin:
            return admin.execute(query, values).fetchall()

    def ensure_roles(self, names: Sequence[str]) -> None:
        with self._admin() as admin:
            create_empty_roles(admin, names)

    def server_answers(self) -> bool:
        return is_up(self._url)

    def confirm(self) -> None:
        """Live commits are durable, and no sweep drops a live database."""

    def _admin(self) -> psycopg.Connection:
        return when_free(partial(connect, self._url))


class LiveApp(RunningApp):
    def migrate(self) -> None:
        """Only the migrations that the database has not had."""
        apply_new_migrations(self._migrator)

    def start(self) -> None:
        super().start()
        self._connection.command(_OUTBOX)

    def applied_migrations(self) -> dict[str, Applied]:
        return read_ledger(self._connection)
