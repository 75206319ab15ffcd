"""Makes databases, and drops the throwaway ones.

Everything that one trial makes is named after a lease: the `application_name` of the connection that
made it. When that connection is gone, so is its owner, and anyone may drop what it left.
"""

import itertools
import logging
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from blueprint.runtime.errors import DatabaseUnavailable

logger = logging.getLogger(__name__)
_LEASED_NAME = re.compile(r"(greenroom_trial_[0-9a-f]{16})_(?:owner|[0-9]+)")
_OLDEST_SERVER = 15


class Keeper(Protocol):
    """The platform's side of a database, which builder code cannot block."""

    def terminate(self, database: "Database", backend: int) -> None: ...

    def server_answers(self) -> bool: ...

    def ensure_roles(self, names: Sequence[str]) -> None: ...


@dataclass(frozen=True)
class Database:
    """A database and the login role of the same name, which acts as `owner` inside it."""

    name: str
    owner: str
    conninfo: str = field(repr=False)
    keeper: Keeper = field(repr=False)

    @property
    def lease(self) -> "Lease":
        if not isinstance(self.keeper, Lease):
            raise TypeError(f"{self.name} is not a throwaway database.")
        return self.keeper


def connect(conninfo: str, **options: str) -> psycopg.Connection:
    try:
        return psycopg.connect(
            make_conninfo(conninfo, connect_timeout=10, client_encoding="UTF8", **options),
            autocommit=True,
            prepare_threshold=None,
        )
    except psycopg.Error as error:
        raise DatabaseUnavailable(f"Could not connect to Postgres: {str(error).splitlines()[0]}") from error


def login_of(server_url: str, name: str, password: str) -> str:
    return make_conninfo(server_url, dbname=name, user=name, password=password, options="")


def create_owner(admin: psycopg.Connection, owner: str) -> None:
    _run(admin, "create role {owner} nologin; grant {owner} to current_user", owner=sql.Identifier(owner))


def create_empty_roles(admin: psycopg.Connection, names: Sequence[str]) -> None:
    """Roles for grants and policies to name. Every app shares them, so nobody is ever made a member of one."""
    present = admin.execute("select rolname from pg_roles where rolname = any(%s)", [list(names)]).fetchall()
    for name in sorted(set(names) - {name for (name,) in present}):
        try:
            _run(admin, "create role {name} nologin noinherit", name=sql.Identifier(name))
        except DatabaseUnavailable as error:
            # Another trial may have made it first.
            if not isinstance(error.__cause__, psycopg.errors.DuplicateObject | psycopg.errors.UniqueViolation):
                raise


def create_database(
    admin: psycopg.Connection, database: Database, password: str, template: Database | None, *, durable: bool
) -> None:
    hashed = admin.pgconn.encrypt_password(password.encode(), database.name.encode(), b"scram-sha-256")
    _run(
        admin,
        "create role {name} login password {password} in role {owner}; grant {name} to current_user;"
        "alter role {name} set role = {owner}; alter role {name} set synchronous_commit = {durable}",
        "create database {name} owner {name} template {template} encoding 'UTF8' allow_connections false",
        "revoke all on database {name} from public; grant create, temporary on database {name} to {owner};"
        "alter database {name} allow_connections true",
        name=sql.Identifier(database.name),
        owner=sql.Identifier(database.owner),
        password=sql.Literal(hashed.decode()),
        template=sql.Identifier(template.name if template else "template0"),
        durable=sql.SQL("on" if durable else "off"),
    )
    if template is None:
        with connect(database.conninfo) as connection:
            hand_over = sql.SQL("set role none; alter schema public owner to {}")
            connection.execute(hand_over.format(sql.Identifier(database.owner)))


def _run(admin: psycopg.Connection, *statements: str, **parts: sql.Composable) -> None:
    try:
        for statement in statements:
            admin.execute(sql.SQL(statement).format(**parts))
    except psycopg.errors.InsufficientPrivilege as error:
        advice = "The role in DATABASE_URL needs CREATEDB and CREATEROLE."
        raise DatabaseUnavailable(f"Postgres said: {error.diag.message_primary}. {advice}") from error
    except psycopg.Error as error:
        raise DatabaseUnavailable(f"Could not make a database: {error}") from error


class Lease:
    def __init__(self, server_url: str) -> None:
        self._server_url = server_url
        self._name = f"greenroom_trial_{secrets.token_hex(8)}"
        self._owner = f"{self._name}_owner"
        self._numbers = itertools.count(1)
        self._reconnecting = threading.Lock()
        self._admin = connect(server_url, application_name=self._name)

    def create(self, template: Database | None = None) -> Database:
        """An empty database, or a copy of `template`, to which nobody may be connected."""
        name, password = f"{self._name}_{next(self._numbers)}", secrets.token_hex(24)
        database = Database(name, self._owner, login_of(self._server_url, name, password), self)
        create_database(self._connection(), database, password, template, durable=False)
        return database

    def terminate(self, database: Database, backend: int) -> None:
        # Every backend: a throwaway database has no other user, and its code may have opened more.
        _terminate(self._connection(), database.name)

    def ensure_roles(self, names: Sequence[str]) -> None:
        create_empty_roles(self._connection(), names)

    def drop(self, database: Database) -> None:
        drop_quietly(self._connection(), [database.name])

    def server_answers(self) -> bool:
        """Whether the connection made at the start still works: if not, Postgres went away."""
        with suppress(psycopg.Error):
            self._admin.execute("select 1")
        return not self._admin.closed

    def _open(self) -> None:
        if self._admin.info.server_version < _OLDEST_SERVER * 10000:
            raise DatabaseUnavailable(f"Greenroom needs Postgres {_OLDEST_SERVER} or later.")
        _run(self._admin, "set idle_session_timeout = 0; set statement_timeout = 0")
        _sweep(self._admin)
        create_owner(self._admin, self._owner)

    def _close(self) -> None:
        try:
            self.server_answers()
            admin = self._connection()
            drop_quietly(admin, [name for name in _leased_names(admin) if name.startswith(self._name)])
        except (psycopg.Error, DatabaseUnavailable) as error:
            logger.warning("Could not drop %s; a later run will: %s", self._name, error)
        finally:
            self._admin.close()

    def _connection(self) -> psycopg.Connection:
        with self._reconnecting:
            if self._admin.closed:
                self._admin = connect(self._server_url, application_name=self._name)
            return self._admin


@contextmanager
def leased(server_url: str) -> Iterator[Lease]:
    """A lease whose databases and roles are dropped however the block ends."""
    lease = Lease(server_url)
    try:
        lease._open()
        yield lease
    finally:
        lease._close()


def sweep(server_url: str) -> None:
    """Drop what dead processes left."""
    with connect(server_url) as admin:
        _sweep(admin)


def close_to_public(server_url: str) -> list[str]:
    """Shut builders' roles out of the platform's and Postgres's own databases; name those still open.

    Other databases on the server belong to someone else, whose roles may rely on that access.
    """
    still_open = """select datname, datname in (current_database(), 'postgres', 'template1') from pg_database
        where datallowconn and has_database_privilege('public', oid, 'connect') order by 1"""
    with connect(server_url) as admin:
        for name, is_ours in admin.execute(still_open).fetchall():
            if is_ours:
                with suppress(psycopg.Error):
                    grant = "grant connect on database {0} to current_user;"
                    revoke = "revoke connect on database {0} from public"
                    admin.execute(sql.SQL(grant + revoke).format(sql.Identifier(name)))
        return [name for name, _ in admin.execute(still_open)]


def _sweep(admin: psycopg.Connection) -> None:
    # Names first: a lease that starts between the two queries then has nothing in the list.
    names = _leased_names(admin)
    live = {name for (name,) in admin.execute("select application_name from pg_stat_activity")}
    drop_quietly(admin, [name for name in names if name.rsplit("_", 1)[0] not in live])


def _leased_names(admin: psycopg.Connection) -> list[str]:
    """In an order that can be dropped: a lease's owner sorts after its numbered databases."""
    rows = admin.execute(
        "select rolname from pg_roles where rolname ^@ 'greenroom_trial_' and pg_has_role(oid, 'member')"
    )
    return sorted(name for (name,) in rows if _LEASED_NAME.fullmatch(name))


def _terminate(admin: psycopg.Connection, name: str) -> None:
    admin.execute("select pg_terminate_backend(pid) from pg_stat_activity where usename = %s", [name])


def drop_quietly(admin: psycopg.Connection, names: list[str]) -> None:
    for name in names:
        identifier = sql.Identifier(name)
        try:
            # Not DROP DATABASE ... FORCE, which fails for a non-superuser while autovacuum runs.
            admin.execute(sql.SQL("alter role {} nologin").format(identifier))
            _terminate(admin, name)
            with suppress(psycopg.errors.InvalidCatalogName):
                admin.execute(sql.SQL("alter database {} is_template false").format(identifier))
            admin.execute(sql.SQL("drop database if exists {}").format(identifier))
            admin.execute(sql.SQL("drop role if exists {}").format(identifier))
        except psycopg.errors.UndefinedObject:
            continue
        except psycopg.Error as error:
            logger.warning("Could not drop %s: %s", name, error)
