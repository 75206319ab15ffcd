"""Keeps builder code from filling the disk, by the size of its database: tables, temporary ones and large objects.

A size takes milliseconds to read, so another thread reads it, after each quarter of a second that the app's code has
run, in one call or over many. Only on a database that is already full does a quick call wait to be measured.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import psycopg

from blueprint.runtime import limits
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.runtime.postgres.databases import Database
from blueprint.runtime.postgres.watchdog import Allowance

_CANNOT_MEASURE = "The database cannot be measured: its SQL revoked CONNECT from its own role."
_MEASURE_SECONDS = 0.25
_MEASURE = """select pg_database_size(%s),
    coalesce(bool_or(is_ours and writes), false),
    coalesce(bool_or(not is_ours and writes), false),
    max(wait_event_type) filter (where is_ours)
from (
    select pid = %s as is_ours, backend_xid is not null as writes, wait_event_type
    from pg_stat_activity where usename = %s
) sessions"""
# The login role owns the database, and so may vacuum its catalogs too, which hold large objects.
_PREPARE = "set role none; set search_path = pg_catalog; set statement_timeout = 0; set lock_timeout = '2s'"
_LARGE_TABLES = """select oid::regclass::text, pg_stat_get_dead_tuples(oid), pg_stat_get_live_tuples(oid) from pg_class
where relkind in ('r', 'm') and relpersistence <> 't' and not relisshared and pg_total_relation_size(oid) > 2000000
order by pg_total_relation_size(oid) desc"""
_EXIT_POLLS = 100


class DiskReading(NamedTuple):
    size: int
    is_writing: bool
    another_is_writing: bool
    waits_for: str | None

    @property
    def is_bystander(self) -> bool:
        """Whether any growth is another call's doing. Conversations share a live database."""
        is_idle = not self.is_writing or self.waits_for == "Timeout"
        return self.waits_for == "Lock" or (self.another_is_writing and is_idle)


@dataclass
class KnownSize:
    """What this process knows of one database."""

    size: int = 0
    unmeasured_seconds: float = 0.0
    size_when_reclaimed: int = 0


@lru_cache(maxsize=4096)
def _known_size_of(name: str) -> KnownSize:
    return KnownSize()


@dataclass
class Growth:
    """What one call has added, since it was first measured."""

    allowance: Allowance
    may_rewrite: bool
    first_size: int = 0
    last: DiskReading | None = None
    added: int = 0
    measured_at: float = 0.0
    measuring: threading.Lock = field(default_factory=threading.Lock)
    answered_at: float = 0.0
    longest_silence: float = 0.0

    def note(self, reading: DiskReading) -> None:
        last = self.last
        self.last = reading
        if last is None:
            self.first_size = reading.size
        # The earlier reading counts too: the call that this one waited for may have written and ended since.
        elif reading.is_writing and not (reading.is_bystander or last.is_bystander):
            self.added = max(self.added + reading.size - last.size, 0)

    @property
    def silence(self) -> float:
        """The longest that Postgres took over a measurement, counting one that is under way."""
        return max(self.longest_silence, self.allowance.elapsed - self.answered_at if self.measuring.locked() else 0)


class DiskLimit:
    """Measures one connection's database while builder code runs, and stops code that adds too much."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._known = _known_size_of(database.name)
        self._growth: Growth | None = None

    @property
    def _capacity(self) -> int:
        return limits.THROWAWAY_BYTES if self._database.is_throwaway else limits.LIVE_BYTES

    @property
    def may_be_full_of_dead_rows(self) -> bool:
        """Never for a live database, which lasts long enough for autovacuum to remove them."""
        is_full = self._known.size > max(self._capacity, 1.1 * self._known.size_when_reclaimed)
        return is_full and self._database.is_throwaway

    @contextmanager
    def watching(self, allowance: Allowance, may_rewrite: bool) -> Iterator[Growth]:
        """A migration may rewrite every table, which for a moment takes as much space again."""
        growth = self._growth = Growth(allowance, may_rewrite)
        if self._known.size > self._capacity:
            self._measure(growth, backend=0)
        try:
            yield growth
        finally:
            self._growth = None
            self._known.unmeasured_seconds += allowance.elapsed - growth.measured_at
            if self._known.unmeasured_seconds > _MEASURE_SECONDS:
                self._known.unmeasured_seconds = 0.0
                threading.Thread(target=self._read, name="disk", daemon=True).start()

    def watch(self, backend: int) -> None:
        growth = self._growth
        if growth and growth.allowance.elapsed - growth.measured_at > _MEASURE_SECONDS:
            growth.measured_at = growth.allowance.elapsed
            if not growth.measuring.locked():
                threading.Thread(target=self._measure, args=[growth, backend], name="disk", daemon=True).start()

    def settle(self, backend: int) -> None:
        """Measure once more before a commit, if the call ran for long enough to be measured at all."""
        if self._growth and self._growth.last:
            self._measure(self._growth, backend)

    def note_reclaimed(self) -> None:
        self._read()
        self._known.size_when_reclaimed = self._known.size

    def _measure(self, growth: Growth, backend: int) -> None:
        with growth.measuring:
            reading = self._read(backend)
            growth.longest_silence = growth.silence
            growth.answered_at = growth.allowance.elapsed
            if reading is None:
                return
            growth.note(reading)
            # Small writes go on in a full database, so that the tool which filled it is the one to fail.
            small_write = limits.GROWTH_WHEN_FULL_BYTES if reading.size < 2 * self._capacity else 0
            if growth.added > limits.GROWTH_BYTES + growth.first_size * growth.may_rewrite:
                limit = f"{limits.GROWTH_BYTES // 1_000_000:,} MB"
                growth.allowance.exceeded = f"It wrote too much to the database: the limit is {limit} at a time."
            elif reading.size > self._capacity and growth.added > small_write:
                limit = f"{self._capacity // 1_000_000:,} MB"
                growth.allowance.exceeded = f"It wrote too much: the database is full, at its limit of {limit}."

    def _read(self, backend: int = 0) -> DiskReading | None:
        name = self._database.name
        try:
            ((size, *activity),) = self._database.admin.ask(_MEASURE, [name, backend, name])
        except (DatabaseUnavailable, psycopg.Error) as error:
            is_hidden = isinstance(error.__cause__ or error, psycopg.errors.InsufficientPrivilege)
            growth = self._growth
            if is_hidden and backend and growth:
                growth.allowance.exceeded = _CANNOT_MEASURE
            return None
        self._known.size = size or 0
        return DiskReading(self._known.size, *activity)


def reclaim(connection: psycopg.Connection, ended_backend: int, *, is_shared: bool) -> None:
    """Give back the space of rows that were rolled back. This runs builders' index functions, so needs a watchdog.

    Only a rewrite shrinks indexes, but it locks others out, so on shared data it is for mostly dead tables.
    """
    connection.execute(_PREPARE)
    # Its rows count as dead, and its temporary tables go, only as it exits.
    for _ in range(_EXIT_POLLS):
        if not connection.execute("select from pg_stat_activity where pid = %s", [ended_backend]).rowcount:
            break
        time.sleep(0.05)
    for table, dead, live in connection.execute(_LARGE_TABLES).fetchall():
        if is_shared and not dead:
            continue
        if dead > live or not is_shared:
            with suppress(psycopg.errors.LockNotAvailable):
                connection.execute(f"vacuum full {table}".encode())
                continue
        with suppress(psycopg.errors.LockNotAvailable):
            connection.execute(f"vacuum {table}".encode())
