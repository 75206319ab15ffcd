"""Template helpers that show what a tool returned and changed."""

import json
from typing import Any

from django import template

from blueprint.common.text import shorten
from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.wording import show_fields
from blueprint.web.app_pages.wording import cell_of, grid_of

register = template.Library()
register.filter(show_fields)

_CHANGE_WORDS = {
    "insert": "added",
    "update": "changed",
    "delete": "deleted",
    "create": "made",
    "alter": "altered",
    "drop": "dropped",
}
_TABLE_ROWS = 25


@register.inclusion_tag("ui/value.html")
def value(data: Any) -> dict[str, Any]:
    """A tool's result: a table if it is flat rows, else indented text."""
    rows = [data] if isinstance(data, dict) else data
    if _are_flat_rows(rows):
        cells = [[_cell(item) for item in row.values()] for row in rows[:_TABLE_ROWS]]
        return {"columns": list(rows[0]), "rows": cells, "more": max(len(rows) - _TABLE_ROWS, 0)}
    if data is None or data == []:
        return {"nothing": "No rows" if data == [] else "Nothing returned"}
    return {"text": shorten(data if isinstance(data, str) else json.dumps(data, indent=2, ensure_ascii=False), 20_000)}


@register.filter
def laid_out(result: Any) -> dict[str, Any]:
    """A tool's result for an app's users: one record as labelled facts, several as a table, else text."""
    rows = [result] if isinstance(result, dict) else result
    if not (isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)):
        return {"text": shorten(cell_of(result), 20_000)}
    grid = grid_of(rows)
    return {"table": grid} if len(rows) > 1 else {"facts": list(zip(grid.columns, grid.rows[0], strict=True))}


@register.filter
def change_word(change: Change) -> str:
    return _CHANGE_WORDS[change.op]


@register.filter
def changed_fields(change: Change) -> list[dict[str, str]]:
    if change.old is None or change.new is None:
        row = change.old or change.new or {}
        return [{"name": name, "new": _cell(item)} for name, item in row.items() if name not in change.key]
    return [
        {"name": name, "old": _cell(change.old.get(name)), "new": _cell(item)}
        for name, item in change.new.items()
        if change.old.get(name) != item
    ]


def _are_flat_rows(rows: Any) -> bool:
    return (
        isinstance(rows, list)
        and bool(rows and rows[0])
        and all(isinstance(row, dict) and list(row) == list(rows[0]) for row in rows)
        and not any(isinstance(item, dict | list) for row in rows for item in row.values())
    )


def _cell(item: Any) -> str:
    return shorten(item if isinstance(item, str) and item else json.dumps(item, ensure_ascii=False), 500)
