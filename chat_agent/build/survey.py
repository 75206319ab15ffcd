"""Tries a blueprint on a throwaway database: do its migrations run, and does its code fit its tables?"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from blueprint.runtime.app import RunningApp
from blueprint.runtime.clock import Clock
from blueprint.runtime.databases import Database, leased
from blueprint.runtime.errors import CodeError, SetupError
from blueprint.runtime.inspection import Objection, objections_to
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.templates import empty_database
from blueprint.runtime.web_settings import WebSettings
from blueprint.spec.folder import Files, parse_blueprint
from blueprint.spec.models import AppFile, Blueprint
from blueprint.spec.sql_lexer import placeholder_names
from blueprint.spec.templates import slots_of
from blueprint.spec.text import suggest
from blueprint.spec.uses import HostCall, Sql, host_calls, sql_in
from chat_agent.build.draft import Start
from chat_agent.build.tables import Tables, read_tables


@dataclass(frozen=True)
class Scratch:
    """A blueprint whose migrations have run."""

    running: RunningApp
    tables: Tables
    objections: list[tuple[Sql, Objection]]

    @property
    def problems(self) -> list[str]:
        app = self.running.spec
        found = [f"In the SQL of {sql.place}: {objection.message}" for sql, objection in self.objections]
        found += [
            f"The hook `{name}` is on the table `{hook.table}`, which does not exist."
            for name, hook in app.hooks.items()
            if hook.table.removeprefix("public.") not in self.tables
        ]
        found += [f"In {call.place}: {problem}" for call in host_calls(app) for problem in _problems_of(call, app)]
        return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Workshop:
    """Where Build gets its throwaway databases. Nothing in it makes a web request."""

    server_url: str = field(repr=False)
    secrets: Secrets
    cancelled: threading.Event = field(default_factory=threading.Event)

    def start(self, files: Files) -> Start:
        """Raises InvalidFiles, SetupError or DatabaseUnavailable."""
        blueprint = parse_blueprint(files)
        with self.migrated(blueprint) as scratch:
            return Start(files, blueprint, scratch.tables, frozenset(scratch.problems))

    @contextmanager
    def migrated(self, blueprint: Blueprint) -> Iterator[Scratch]:
        """Raises SetupError or DatabaseUnavailable."""
        with leased(self.server_url) as lease, self._open(blueprint, lease.create()) as running:
            running.migrate()
            try:
                with running.reading() as connection:
                    tables = read_tables(connection)
            except CodeError as error:
                raise SetupError(f"The app's tables could not be read: {error.message}") from error
            objections = [
                (sql, objection)
                for sql in sql_in(blueprint.app)
                for objection in objections_to(running, sql.text, only_reads=sql.place.section == "pages")
            ]
            yield Scratch(running, tables, objections)

    @contextmanager
    def copy_of(self, scratch: Scratch, clock: Clock) -> Iterator[RunningApp]:
        """To write in, leaving `scratch` as its migrations did. Under a clock that can be set they run again."""
        original = scratch.running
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


def _problems_of(call: HostCall, app: AppFile) -> Iterator[str]:
    """The faults that a call is sure to meet."""
    if call.subject is None:
        return
    sendable = {"notify": list(app.notifications), "signal": list(app.signals), "invite": list(app.roles)}
    declared = sendable.get(call.function)
    if declared is not None and call.subject not in declared:
        noun = {"notify": "notification", "invite": "role"}.get(call.function, call.function)
        yield f"There is no {noun} `{call.subject}`. {suggest(call.subject, declared)}"
    elif call.function == "sql" and call.keywords is not None:
        for name in placeholder_names(call.subject):
            if name not in (*call.keywords, "now") and not name.startswith("me."):
                yield f"A query uses `:{name}`, but `sql` is not given `{name}=`."
    elif call.function == "notify" and call.keywords is not None:
        notification = app.notifications[call.subject]
        for name in slots_of(f"{notification.subject} {notification.body}"):
            if name not in (*call.keywords, "to"):
                yield f"The notification `{call.subject}` needs `{name}`, which `notify` is not given."
