"""`query`: what the database holds."""

from datetime import tzinfo
from typing import Any

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.errors import CodeError
from blueprint.runtime.wording import show
from blueprint.spec.text import plural
from evals.checks.evidence import CannotCheck, Finding
from evals.checks.values import agrees
from evals.spec.checks import Query


def query(check: Query, app: RunningApp, caller: Caller) -> Finding:
    try:
        rows = app.secrets.mask(app.read(check.sql, caller))
    except CodeError as error:
        raise CannotCheck(f"the query could not run: {error.message}") from error
    # A time of the seed's own may have just such a fraction as `read` takes out.
    expected = app.database.clock.fraction.removed(check.equals)
    return _compare(app.secrets.mask(expected), rows, app.spec.zone)


def _compare(expected: Any, rows: list[dict[str, Any]], zone: tzinfo) -> Finding:
    readings: list[Any] = [rows]
    if len(rows) == 1 and len(rows[0]) == 1:
        readings = [*rows[0].values(), rows]
    if any(agrees(expected, actual, zone, subset=False) for actual in readings):
        return Finding(True, f"the query gave {_show_result(readings[0], rows)}")
    wanted = "no rows" if expected == [] else show(expected)
    return Finding(
        False, f"expected {wanted}, got {_show_result(rows if isinstance(expected, list) else readings[0], rows)}"
    )


def _show_result(result: Any, rows: list[dict[str, Any]]) -> str:
    if result is not rows:
        return show(result)
    return f"{plural(len(rows), 'row')}: {show(rows)}" if rows else "no rows"
