"""Template helpers for an app's own pages."""

from typing import Any

from django import template

from blueprint.common.text import shorten
from blueprint.web.app_pages.tables import grid_of
from blueprint.web.app_pages.wording import cell_of

register = template.Library()


@register.filter
def laid_out(result: Any) -> dict[str, Any]:
    """One record as labelled facts, several as a table, and anything else as text."""
    rows = [result] if isinstance(result, dict) else result
    if not (isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)):
        return {"text": shorten(cell_of(result), 20_000)}
    grid = grid_of(rows)
    return {"table": grid} if len(rows) > 1 else {"facts": list(zip(grid.columns, grid.rows[0], strict=True))}
