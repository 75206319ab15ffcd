"""Where an app's sequences stand. A rollback does not put them back, so this does."""

from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import sql

from blueprint.runtime.postgres.connection import AppConnection

IDS_SKIPPED = 50
_SEQUENCES = """
select c.oid, n.nspname, c.relname, s.seqmin, s.seqmax, s.seqincrement
from pg_sequence s join pg_class c on c.oid = s.seqrelid join pg_namespace n on n.oid = c.relnamespace
where n.nspname <> '_greenroom' and c.relpersistence <> 't' and pg_has_role(session_user, c.relowner, 'member')
order by c.oid
"""


@dataclass(frozen=True)
class Position:
    oid: int
    value: int
    is_called: bool
    bounds: tuple[int, int]
    step: int

    @property
    def next_value(self) -> int:
        return self.value + self.step * self.is_called

    def skipping(self, count: int) -> "Position":
        """Further on, unless that would leave the sequence too little room."""
        has_room = self.bounds[0] < self.value + 2 * count * self.step < self.bounds[1]
        return Position(self.oid, self.value + count * self.step * has_room, self.is_called, self.bounds, self.step)


def skipped(positions: Sequence[Position]) -> list[Position]:
    """Every sequence further on, each by a different amount."""
    return [at.skipping(IDS_SKIPPED * number) for number, at in enumerate(positions, 1)]


def read_positions(connection: AppConnection) -> list[Position]:
    with connection.guarded():
        found = connection.raw.execute(_SEQUENCES).fetchall()
        if not found:
            return []
        each = sql.SQL("select {}::bigint, last_value, is_called from {}")
        query = sql.SQL(" union all ").join(each.format(row[0], sql.Identifier(row[1], row[2])) for row in found)
        values = {oid: (value, is_called) for oid, value, is_called in connection.raw.execute(query)}
    return [Position(oid, values[oid][0], values[oid][1], (low, high), step) for oid, _, _, low, high, step in found]


def set_positions(connection: AppConnection, positions: Sequence[Position]) -> None:
    if positions:
        connection.command(";".join(f"select setval({at.oid}, {at.value}, {at.is_called})" for at in positions))
