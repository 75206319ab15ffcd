"""Makes the comparisons in a check's query ignore the fraction that a pinned clock added.

`paid_at = :now` should hold for a row that the case wrote, although the check comes a step later. So for the length of
its transaction, operators of our own come before Postgres's. They drop the fraction where one side is the check's own
clock, or a time that it spells out. Two stored times still compare exactly, and ORDER BY and max() use no operator's
name, so rows keep their order.
"""

import re
from collections.abc import Iterator
from datetime import time
from itertools import product

from blueprint.runtime.clock.clock_sql import SCHEMA
from blueprint.runtime.errors import CodeError
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.spec.analysis.clock_readings import clock_readings
from blueprint.spec.sql_lexer import Statement, code_only

_HELPERS = """
create function {schema}.added(t timestamptz) returns integer stable
    return extract(microseconds from t)::int % 1000000 - {own};
create function {schema}.whole(t timestamptz) returns timestamptz stable return case
    when {schema}.added(t) between 1 and {most} then t - {schema}.added(t) * interval '1 microsecond' else t end;
create function {schema}.ignores(a timestamptz, b timestamptz) returns boolean stable
    return {schema}.added(a) in ({marks}) or {schema}.added(b) in ({marks});
"""
_OPERATOR = """
create function {schema}."{name}"(a {left}, b {right}) returns {result} stable return case
    when {schema}.ignores({a}, {b}) then {schema}.whole({a}) {name} {schema}.whole({b}) else a {name} b end;
create operator {schema}.{name} (function = {schema}."{name}", leftarg = {left}, rightarg = {right});
"""
_PREFER_OURS = f"""
grant execute on all functions in schema {SCHEMA} to public;
select set_config('search_path', current_setting('search_path') || ', {SCHEMA}, pg_catalog', true)
"""
# How a query's tokens, which are one space apart, can come to use each operator.
_SPELLINGS = {
    "=": r"(?<![<>!] )=|\b(?:in|distinct from|case|nullif)\b",
    "<>": r"< >|! =|\bnot in\b",
    "<": r"<(?! [=>])|\bnot between\b",
    "<=": r"< =|\bbetween\b",
    ">": r"(?<![<>-] )>(?! [=>])|\bnot between\b",
    ">=": r"> =|\bbetween\b",
    "-": r" - (?!>)",
}
_AS_TIMESTAMPTZ = {"timestamp": "timezone('UTC', {})", "time": "timezone('UTC', date '2000-01-01' + {})"}
_SAME_TYPES = [(name, name) for name in ("timestamptz", "timestamp", "time")]
_MIXED_TYPES = [pair for pair in product(("timestamptz", "timestamp", "date"), repeat=2) if pair[0] != pair[1]]
_SPELLED_TIME = re.compile(r"\d:\d\d|\bmake_time")
_SPELLED_DAY = re.compile(r"\d{4}-\d\d?-\d|\bmake_date\b|\bdate\b|current_date")


def ignore_added_fraction(connection: AppConnection, query: Statement) -> None:
    """Call it first in a read-only transaction that will be rolled back."""
    fraction = connection.clock.fraction
    if fraction.pinned is None:
        return
    code = code_only(query.text).lower()
    # Postgres can make a full join only with its own operators.
    if re.search(r"\bfull (?:outer )?join\b", code):
        return
    reads_the_clock = any(mark.name == "now" for mark in query.placeholders) or any(clock_readings(query.text))
    spells_a_time = _SPELLED_TIME.search(code) or (fraction.pinned.time() == time() and _SPELLED_DAY.search(code))
    marks = [str(fraction.current)] * reads_the_clock + ["0"] * bool(spells_a_time)
    operators = "".join(_operators(code)) if marks else ""
    if not operators:
        return
    helpers = _HELPERS.format(
        schema=SCHEMA, own=fraction.pinned.microsecond, most=fraction.most, marks=", ".join(marks)
    )
    connection.command("set transaction read write; savepoint greenroom_clock")
    connection.command(helpers + operators + _PREFER_OURS)
    connection.forget_plans()
    try:
        connection.describe(query, {mark.name: None for mark in query.placeholders} | {"now": fraction.pinned})
    except CodeError:
        # With our operators Postgres does not take `(at, id) > (:now, 7)`.
        connection.command("rollback to greenroom_clock")
    connection.command("release greenroom_clock; set transaction read only")


def _operators(code: str) -> Iterator[str]:
    """The SQL that makes our operators. Each takes time to make, so only those that the query may use."""
    for name in (name for name, spelling in _SPELLINGS.items() if re.search(spelling, code)):
        result = "interval" if name == "-" else "boolean"
        pairs = _SAME_TYPES if name == "-" else _SAME_TYPES + _MIXED_TYPES
        for left, right in pairs:
            cast = _AS_TIMESTAMPTZ.get(left, "{}") if left == right else "{}::timestamptz"
            a, b = cast.format("a"), cast.format("b")
            yield _OPERATOR.format(schema=SCHEMA, name=name, left=left, right=right, result=result, a=a, b=b)
