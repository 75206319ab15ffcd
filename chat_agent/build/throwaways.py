"""Tries a blueprint on a throwaway database: do its migrations run, and does its code fit its tables?"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from blueprint.runtime.app import RunningApp
from blueprint.runtime.clock.pinned_clock import Clock
from blueprint.runtime.errors import CodeError, SetupError
from blueprint.runtime.fit.checking import misfits_of
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import Database, leased
from blueprint.runtime.schema.templates import empty_database
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import Files, parse_blueprint
from blueprint.spec.models import Blueprint
from chat_agent.build.draft import Start
from chat_agent.build.tables import Tables, read_tables


@dataclass(frozen=True)
class MigratedApp:
    """A blueprint on a throwaway database, with its migrations run and no rows."""

    running: RunningApp
    tables: Tables

    @property
    def problems(self) -> list[str]:
        """Build cannot edit a database function, so one that does not fit holds publishing but not landing."""
        try:
            misfits = misfits_of(self.running.spec, self.running)
        except CodeError as error:
            raise SetupError(f"The app's tables could not be read: {error.message}") from error
        return list(dict.fromkeys(str(misfit) for misfit in misfits if misfit.kind != "routine"))


@dataclass(frozen=True)
class ThrowawayDatabases:
    """Makes the throwaway databases on which drafts are proved. Nothing on them makes a web request."""

    server_url: str = field(repr=False)
    secrets: Secrets
    cancelled: threading.Event = field(default_factory=threading.Event)

    def start(self, files: Files) -> Start:
        """Raises InvalidFiles, SetupError or DatabaseUnavailable."""
        blueprint = parse_blueprint(files)
        with self.migrated(blueprint) as migrated:
            return Start(files, blueprint, migrated.tables, frozenset(migrated.problems))

    @contextmanager
    def migrated(self, blueprint: Blueprint) -> Iterator[MigratedApp]:
        """Raises SetupError or DatabaseUnavailable."""
        with leased(self.server_url) as lease, self._open(blueprint, lease.create()) as running:
            running.migrate()
            try:
                with running.reading() as connection:
                    tables = read_tables(connection)
            except CodeError as error:
                raise SetupError(f"The app's tables could not be read: {error.message}") from error
            yield MigratedApp(running, tables)

    @contextmanager
    def copy_of(self, migrated: MigratedApp, clock: Clock) -> Iterator[RunningApp]:
        """To write in, leaving `migrated` as its migrations did. Under a clock that can be set they run again."""
        original = migrated.running
        original.disconnect()
        copy = empty_database(original.database.lease, clock) if clock.is_settable else original.copy_database()
        try:
            with self._open(original.blueprint, copy) as running:
                if clock.is_settable:
                    running.migrate()
                yield running
        finally:
            copy.lease.drop(copy)

    def _open(self, blueprint: Blueprint, database: Database) -> RunningApp:
        return RunningApp(blueprint, database, self.secrets, WebSettings(offline=True), self.cancelled)
