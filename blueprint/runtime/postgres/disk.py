"""Keeps builder code from filling the disk, by the size of its database: tables, temporary ones and large objects.

A size takes milliseconds to read, so another thread reads it, after each quarter of a second that the app's code has
run, in one call or over many. Only on a database that is already full does a quick call wait to be measured.
"""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import psycopg

from blueprint.runtime import limits
from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.runtime.postgres.databases import Database
from blueprint.runtime.postgres.watchdog import Allowance

_MEASURE_SECONDS = 0.25
_MEASURE = """select pg_database_size(%s),
    coalesce(bool_or(is_ours and writes), false),
    coalesce(bool_or(not is_ours and writes), false),
    max(wait_event_type) filter (where is_ours)
from (
    select pid = %s as is_ours, backend_xid is not null as writes, wait_event_type
    from pg_stat_activity where usename = %s
) sessions"""


class DiskReading(NamedTuple):
    size: int
    is_writing: bool
    another_is_writing: bool
    waits_for: str | None

    @property
    def is_bystander(self) -> bool:
        """Conversations share a live database, so it may grow by no doing of this one's."""
        is_idle = not self.is_writing or self.waits_for == "Timeout"
        return self.waits_for == "Lock" or (self.another_is_writing and is_idle)


@dataclass
class KnownSize:
    """What this process knows of one database."""

    size: int = 0
    unmeasured_seconds: float = 0.0
    size_when_reclaimed: int = 0


@lru_cache(maxsize=4096)
def _gauge_of(name: str) -> KnownSize:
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
        last, self.last = self.last, reading
        if last is None:
            self.first_size = reading.size
        # The earlier reading counts too: the call that this one waited for may have written and ended since.
        elif reading.is_writing and not (reading.is_bystander or last.is_bystander):
            self.added = max(self.added + reading.size - last.size, 0)

    def note_answer(self) -> None:
        self.longest_silence, self.answered_at = self.silence, self.allowance.elapsed

    @property
    def silence(self) -> float:
        """The longest that Postgres took over a measurement, counting one that is under way."""
        return max(self.longest_silence, self.allowance.elapsed - self.answered_at if self.measuring.locked() else 0)


class DiskLimit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._gauge = _gauge_of(database.name)
        self._growth: Growth | None = None

    @property
    def _capacity(self) -> int:
        return limits.THROWAWAY_BYTES if self._database.is_throwaway else limits.LIVE_BYTES

    @property
    def may_be_full_of_dead_rows(self) -> bool:
        """A live database lasts long enough for autovacuum to see to them."""
        is_full = self._gauge.size > max(self._capacity, 1.1 * self._gauge.size_when_reclaimed)
        return is_full and self._database.is_throwaway

    def begin(self, allowance: Allowance, *, may_rewrite: bool) -> Growth:
        """A migration may rewrite every table, which for a moment takes as much space again."""
        self._growth = Growth(allowance, may_rewrite)
        if self._gauge.size > self._capacity:
            self._measure(self._growth, backend=0)
        return self._growth

    def watch(self, backend: int) -> None:
        growth = self._growth
        if growth and growth.allowance.elapsed - growth.measured_at > _MEASURE_SECONDS:
            growth.measured_at = growth.allowance.elapsed
            if not growth.measuring.locked():
                threading.Thread(target=self._measure, args=[growth, backend], name="disk", daemon=True).start()

    def settle(self, backend: int) -> None:
        """Just before a commit."""
        if self._growth and self._growth.last:
            self._measure(self._growth, backend)

    def end(self, growth: Growth) -> None:
        self._growth = None
        self._gauge.unmeasured_seconds += growth.allowance.elapsed - growth.measured_at
        if self._gauge.unmeasured_seconds > _MEASURE_SECONDS:
            self._gauge.unmeasured_seconds = 0.0
            threading.Thread(target=self._read, name="disk", daemon=True).start()

    def note_reclaimed(self) -> None:
        self._read()
        self._gauge.size_when_reclaimed = self._gauge.size

    def _measure(self, growth: Growth, backend: int) -> None:
        with growth.measuring:
            reading = self._read(backend)
            growth.note_answer()
            if reading is None:
                return
            growth.note(reading)
            if fault := self._fault(growth.added, reading.size, growth.first_size * growth.may_rewrite):
                growth.allowance.exceeded = fault

    def _fault(self, added: int, size: int, rewritten: int) -> str | None:
        if added > limits.GROWTH_BYTES + rewritten:
            return f"It wrote too much to the database: the limit is {_megabytes(limits.GROWTH_BYTES)} at a time."
        # Small writes go on in a full database, so that the tool which filled it is the one to fail.
        if size > self._capacity and added > limits.GROWTH_WHEN_FULL_BYTES * (size < 2 * self._capacity):
            return f"It wrote too much: the database is full, at its limit of {_megabytes(self._capacity)}."
        return None

    def _read(self, backend: int = 0) -> DiskReading | None:
        name = self._database.name
        try:
            ((size, *activity),) = self._database.admin.ask(_MEASURE, [name, backend, name])
        except (DatabaseUnavailable, psycopg.Error) as error:
            is_hidden = isinstance(error.__cause__ or error, psycopg.errors.InsufficientPrivilege)
            if is_hidden and backend and (growth := self._growth):
                growth.allowance.exceeded = (
                    "The database cannot be measured: its SQL revoked CONNECT from its own role."
                )
            return None
        self._gauge.size = size or 0
        return DiskReading(self._gauge.size, *activity)


def _megabytes(count: int) -> str:
    return f"{count // 1_000_000:,} MB"
