"""Rows, and what a tool returned, laid out for an app's users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from blueprint.common.text import shorten
from blueprint.web.app_pages.wording import cell_of, label_of

MOST_ROWS = 200
_LONGEST_CELL = 2000


@dataclass(frozen=True)
class Grid:
    columns: list[str]
    rows: list[list[str]]
    is_cut: bool


def grid_of(rows: Sequence[Mapping[str, Any]]) -> Grid:
    shown = rows[:MOST_ROWS]
    names = list(dict.fromkeys(name for row in shown for name in row))
    cells = [[shorten(cell_of(row.get(name)), _LONGEST_CELL) for name in names] for row in shown]
    return Grid([label_of(name) for name in names], cells, len(rows) > MOST_ROWS)
