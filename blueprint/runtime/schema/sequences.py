"""Reads and sets where an app's sequences stand, which a rollback does not put back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.catalog import SEQUENCES

IDS_SKIPPED = 50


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


def skipped(positions: Sequence[Position]) -> list[Position]:
    """Every sequence further on, each by a different amount, unless that would leave it too little room."""
    moved = []
    for number, at in enumerate(positions, 1):
        distance = IDS_SKIPPED * number * at.step
        has_room = at.bounds[0] < at.value + 2 * distance < at.bounds[1]
        moved.append(replace(at, value=at.value + distance) if has_room else at)
    return moved


def read_positions(connection: AppConnection) -> list[Position]:
    sequences = connection.fetch(SEQUENCES)
    if not sequences:
        return []
    query = " union all ".join(
        f"select {oid}::bigint, last_value, is_called from {name}" for oid, name, *_ in sequences
    )
    values = {oid: (value, is_called) for oid, value, is_called in connection.fetch(query)}
    return [Position(oid, values[oid][0], values[oid][1], (low, high), step) for oid, _, low, high, step in sequences]


def set_positions(connection: AppConnection, positions: Sequence[Position]) -> None:
    if positions:
        connection.command(";".join(f"select setval({at.oid}, {at.value}, {at.is_called})" for at in positions))
