"""The start of each of a seed's tables, for the set's page."""

from typing import Any

from django import template

from blueprint.common.text import shorten
from blueprint.runtime.values import dump_json
from evals.spec.models import Seed

register = template.Library()
_SHOWN_ROWS = 10


@register.filter
def seed_tables(seed: Seed) -> list[dict[str, Any]]:
    tables = []
    for name, rows in seed.rows.items():
        shown = rows[:_SHOWN_ROWS]
        columns = list(dict.fromkeys(column for row in shown for column in row))
        cells = [[_cell(row.get(column, "")) for column in columns] for row in shown]
        tables.append(
            {"name": name, "count": len(rows), "columns": columns, "rows": cells, "more": len(rows) - len(shown)}
        )
    return tables


def _cell(value: Any) -> str:
    return shorten(value if isinstance(value, str) else dump_json(value), 200)
