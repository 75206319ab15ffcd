"""Compares an expected value with what a query gave, as a value of the column's own type."""

import math
import re
from contextlib import suppress
from typing import Any

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.errors import CodeError
from blueprint.runtime.tools.call import statements_of
from blueprint.runtime.values import load_json, to_json_value
from blueprint.spec.scalars import TEXT_MATCHERS
from evals.checks.comparing.values import agrees, meaning
from evals.checks.nested import as_text

_TEXT = ("text", "character varying", "name", '"char"')
_EXACT_NUMBERS = ("smallint", "integer", "bigint", "numeric")
_FLOAT_TOLERANCE = {"real": 1e-6, "double precision": 1e-12}
_MOMENTS = ("date", "timestamp without time zone", "timestamp with time zone")
# Postgres prints two equal values of these types differently. Of others, `=` may be missing or compare areas.
_COMPARED_BY_POSTGRES = re.compile(r"interval|time with time zone|(.*\.)?citext|num(multi)?range")
_YEAR_LAST = re.compile(r"\s*\d\d?[-/.]\d\d?[-/.]\d")


def column_types(sql: str, count: int, app: RunningApp, caller: Caller) -> list[str]:
    """The names of the types of a query's `count` columns. Raises CodeError."""
    names = [f"c{number}" for number in range(count)]
    types = ", ".join(f"{_type_of(name)} as {name}" for name in names)
    no_rows = f"select * from (\n{statements_of(sql)[0].text}\n) as given ({', '.join(names)}) limit 0"
    (row,) = app.read(f"select {types} from (select) as one left join ({no_rows}) as shape on true", caller)
    return list(row.values())


def is_value_of(type_name: str, expected: Any, actual: Any, app: RunningApp) -> bool:
    if type_name == "bpchar" and isinstance(actual, str):
        actual = actual.rstrip(" ")
        expected = expected.rstrip(" ") if isinstance(expected, str) else expected
    if agrees(expected, actual, app.spec.zone, subset=False, text_as_typed=True):
        return True
    is_matcher = isinstance(expected, dict) and not expected.keys().isdisjoint(TEXT_MATCHERS)
    if is_matcher or expected is None or actual is None or type_name in (*_TEXT, "bpchar"):
        return False
    # Postgres or the JSON reader could not take the expected value for one of this type.
    with suppress(CodeError, ValueError):
        return _is_respelling(type_name, expected, actual, app)
    return False


def _type_of(expression: str) -> str:
    """Without a length or a domain, either of which would cut or round an expected value until it fits."""
    return f"format_type(pg_typeof(coalesce({expression}, null)), -1)"


def _is_respelling(type_name: str, expected: Any, actual: Any, app: RunningApp) -> bool:
    if type_name.endswith("[]"):
        return _is_same_array(type_name, expected, actual, app)
    if type_name in ("json", "jsonb"):
        is_written_out = isinstance(expected, str) and expected.lstrip().startswith(("{", "[", '"'))
        return is_written_out and agrees(load_json(expected), actual, app.spec.zone, subset=False, text_as_typed=True)
    if type_name in _EXACT_NUMBERS:
        # A number with more digits than a float holds arrives as text.
        return meaning(expected, app.spec.zone) == meaning(actual, app.spec.zone)
    if type_name in _FLOAT_TOLERANCE:
        return _is_close(float(as_text(expected)), float(actual), _FLOAT_TOLERANCE[type_name])
    if type_name == "boolean" and not isinstance(expected, str):
        return False
    if type_name == "money" and isinstance(expected, int | float):
        return _holds(app, "cast(:expected as numeric) = cast(cast(:actual as money) as numeric)", expected, actual)
    if type_name == "uuid" and re.fullmatch(r"[0-9]{1,12}", as_text(expected)):
        return bool(actual == f"00000000-0000-0000-0000-{int(expected):012}")
    if type_name in _MOMENTS:
        # As a date, 09:00 on a day would be that day. And 03/04/2027 could be either of two.
        type_name = "timestamptz"
        if _YEAR_LAST.match(as_text(expected)):
            return False
    suffix = "" if _COMPARED_BY_POSTGRES.fullmatch(type_name) else "::text"
    condition = f"cast(:expected as {type_name}){suffix} = cast(:actual as {type_name}){suffix}"
    return _holds(app, condition, expected, actual)


def _is_same_array(type_name: str, expected: Any, actual: Any, app: RunningApp) -> bool:
    expected = _items(expected, app)
    actual = _items(actual, app)
    if not (isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual)):
        return False
    item_type = _select(app, _type_of(f"(cast(null as {type_name}))[1]"))
    return all(
        is_value_of(type_name if isinstance(item, list) and "json" not in item_type else item_type, wanted, item, app)
        for wanted, item in zip(expected, actual, strict=True)
    )


def _items(array: Any, app: RunningApp) -> Any:
    """Also of an array that is written as Postgres writes one: `{a,b}`."""
    return _select(app, "cast(:array as text[])", array=array) if isinstance(array, str) else array


def _is_close(expected: float, actual: float, tolerance: float) -> bool:
    """A sum of floats is off in its last digits, unless it is whole."""
    if actual.is_integer():
        return expected == actual
    return math.isclose(expected, actual, rel_tol=tolerance, abs_tol=0 if expected else tolerance)


def _holds(app: RunningApp, condition: str, expected: Any, actual: Any) -> bool:
    """As text, since YAML reads the range or vector `[1, 5]` as a list."""
    return bool(_select(app, condition, expected=as_text(expected), actual=as_text(actual)))


def _select(app: RunningApp, expression: str, **values: str) -> Any:
    with app.reading() as connection:
        (row,) = connection.query(statements_of(f"select {expression} as answer")[0], values)
    return to_json_value(row["answer"])
