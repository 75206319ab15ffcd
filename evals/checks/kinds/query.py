"""`query`: what the database holds."""

from typing import Any

from blueprint.common.text import plural
from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.errors import CodeError
from blueprint.runtime.postgres.connection import Row
from blueprint.runtime.wording import show
from evals.checks.comparing.column_values import column_types, is_value_of
from evals.checks.comparing.values import agrees
from evals.checks.evidence import CannotCheck, Finding
from evals.spec.checks import Query


def query(check: Query, app: RunningApp, caller: Caller) -> Finding:
    try:
        rows = app.secrets.mask(app.read(check.sql, caller))
    except CodeError as error:
        raise CannotCheck(f"the query could not run: {error.message}") from error
    # A time of the seed's own may have just such a fraction as `read` takes out.
    expected = app.secrets.mask(app.database.clock.fraction.removed(check.equals))
    readings: list[Any] = [rows]
    if len(rows) == 1 and len(rows[0]) == 1:
        readings = [*rows[0].values(), rows]
    is_same = any(agrees(expected, actual, app.spec.zone, subset=False, text_as_typed=True) for actual in readings)
    if is_same or _is_same_by_type(expected, rows, check.sql, app, caller):
        return Finding(True, f"the query gave {_show_result(readings[0], rows)}")
    wanted = "no rows" if expected == [] else show(expected)
    return Finding(
        False, f"expected {wanted}, got {_show_result(rows if isinstance(expected, list) else readings[0], rows)}"
    )


def _is_same_by_type(expected: Any, rows: list[Row], sql: str, app: RunningApp, caller: Caller) -> bool:
    """It costs further queries, so it is tried second."""
    if not rows:
        return False
    if _are_rows_like(expected, rows):
        wanted = expected
    elif len(rows) == 1 and len(rows[0]) == 1:
        wanted = [dict.fromkeys(rows[0], expected)]
    else:
        return False
    try:
        types = dict(zip(rows[0], column_types(sql, len(rows[0]), app, caller), strict=True))
    except CodeError:
        # SHOW and EXPLAIN cannot stand inside a query, and give only text.
        return False
    return all(
        is_value_of(type_name, wanted_row[name], row[name], app)
        for wanted_row, row in zip(wanted, rows, strict=True)
        for name, type_name in types.items()
    )


def _are_rows_like(expected: Any, rows: list[Row]) -> bool:
    if not isinstance(expected, list) or len(expected) != len(rows):
        return False
    return all(isinstance(row, dict) and row.keys() == rows[0].keys() for row in expected)


def _show_result(result: Any, rows: list[Row]) -> str:
    if result is not rows:
        return show(result)
    return f"{plural(len(rows), 'row')}: {show(rows)}" if rows else "no rows"
