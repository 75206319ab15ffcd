"""An app's live data: a database and role like a trial's, which are kept."""

from collections.abc import Sequence

from blueprint.runtime.app import RunningApp
from blueprint.runtime.databases import (
    Database,
    connect,
    create_database,
    create_empty_roles,
    create_owner,
    drop_quietly,
    login_of,
)
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.runtime.ledger import Applied
from blueprint.runtime.live_migrations import apply_new_migrations, read_ledger

_OUTBOX = """create table if not exists _greenroom.outbox (
    position bigint generated always as identity primary key, entry text not null
)"""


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
        with connect(self._url) as admin:
            create_owner(admin, database.owner)
            create_database(admin, database, password, None, durable=True)

    def drop(self, name: str) -> None:
        with connect(self._url) as admin:
            drop_quietly(admin, [name, _owner_of(name)])

    def terminate(self, database: Database, backend: int) -> None:
        # Only this one: the others are other people's conversations.
        ending = "select pg_terminate_backend(pid) from pg_stat_activity where usename = %s and pid = %s"
        with connect(self._url) as admin:
            admin.execute(ending, [database.name, backend])

    def ensure_roles(self, names: Sequence[str]) -> None:
        with connect(self._url) as admin:
            create_empty_roles(admin, names)

    def server_answers(self) -> bool:
        try:
            connect(self._url).close()
        except DatabaseUnavailable:
            return False
        return True


class LiveApp(RunningApp):
    def migrate(self) -> None:
        """Only the migrations that the database has not had."""
        apply_new_migrations(self._migrator)

    def start(self) -> None:
        super().start()
        self._connection.command(_OUTBOX)

    def applied_migrations(self) -> dict[str, Applied]:
        return read_ledger(self._connection)
