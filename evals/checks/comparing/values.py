"""What a check may expect of a value, and comparing that with an actual one by meaning, not by spelling."""

import re
from datetime import UTC, datetime, time, tzinfo
from decimal import Decimal
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from blueprint.common.text import is_email, suggest
from blueprint.runtime.values import dump_json
from blueprint.spec.base import Spec, TypedValue
from blueprint.spec.code import check_pattern
from blueprint.spec.scalars import TEXT_MATCHERS, TypedNumber
from evals.checks.nested import as_text, nodes
from evals.checks.text.search import find_pattern, holds

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_TIME = re.compile(r"(\d\d?)(:\d\d(:\d\d(\.\d+)?)?)")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def _check_matchers(value: Any) -> Any:
    if isinstance(value, list):
        for item in value:
            _check_matchers(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("$"):
                _check_matchers(item)
            elif key not in TEXT_MATCHERS:
                raise ValueError(f"There is no `{key}`. {suggest(key, TEXT_MATCHERS)}")
            elif len(value) > 1 or not isinstance(item, str) or not item.strip():
                raise ValueError(f"`{key}` stands alone and takes some text, as in `{{{key}: shipped}}`.")
            elif key == "$matches":
                check_pattern(item)
    return value


Expected = Annotated[TypedValue, AfterValidator(_check_matchers)]
"""A value, any part of which may be a matcher such as `{$contains: shipped}`."""


class Abbreviated(Spec):
    """An expectation that can also be written as one word."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"anyOf": [{"type": "string"}, handler(schema)]}


def agrees(expected: Any, actual: Any, zone: tzinfo, *, subset: bool, text_as_typed: bool = False) -> bool:
    """With `subset`, an object may hold more keys than were named. Lists are always whole and in order.

    `text_as_typed` is for a parameter or column that holds text, where the number 1.1 is not "1.10". Without it, the
    values are whatever a tool worked out: an amount may be text, and a sum may be off in its last digits.
    """
    inner = partial(agrees, zone=zone, subset=subset, text_as_typed=text_as_typed)
    match expected:
        case {"$contains": str(text)}:
            return any(holds(each, text) for each in texts_in(actual))
        case {"$matches": str(pattern)}:
            return actual is not None and find_pattern(as_text(actual), pattern) is not None
        case dict():
            if not isinstance(actual, dict) or not (subset or expected.keys() == actual.keys()):
                return False
            return all(key in actual and inner(item, actual[key]) for key, item in expected.items())
        case list():
            if not isinstance(actual, list) or len(expected) != len(actual):
                return False
            return all(map(inner, expected, actual))
        case str() if isinstance(actual, str) and _NUMBER.fullmatch(expected):
            # Text on both sides may be a version or a code, where 1.10 is not 1.1.
            return expected == actual
        case bool() if isinstance(actual, str):
            return actual.lower() == dump_json(expected)
        case int() | float() if isinstance(actual, str) and (text_as_typed or isinstance(expected, TypedNumber)):
            return str(expected) == actual
        case int() | float() if not text_as_typed:
            expected = _without_float_noise(expected)
            actual = _without_float_noise(actual)
    return not isinstance(actual, dict | list) and meaning(expected, zone) == meaning(actual, zone)


def texts_in(value: Any) -> list[str]:
    """A value as text, and each text inside it, where a line break is not yet spelled `\\n`."""
    return [as_text(node) for _, node in nodes(value) if node is not None]


def meaning(scalar: Any, zone: tzinfo) -> object:
    """Equal for two spellings of one value. A time with no offset is in `zone`."""
    if isinstance(scalar, bool):
        return dump_json(scalar)
    if isinstance(scalar, int | float):
        return Decimal(repr(scalar))
    if not isinstance(scalar, str):
        return scalar
    if _NUMBER.fullmatch(scalar):
        return Decimal(scalar)
    if _UUID.fullmatch(scalar) or is_email(scalar):
        return scalar.lower()
    try:
        if _MOMENT.fullmatch(scalar):
            moment = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", scalar))
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
        clock = _TIME.fullmatch(scalar)
        if clock:
            return time.fromisoformat(clock[1].zfill(2) + clock[2])
    except (ValueError, OverflowError):
        pass
    return scalar


def _without_float_noise(value: Any) -> Any:
    """0.30000000000000004 is 0.3, but no digit of a number that is long in earnest is lost."""
    if not isinstance(value, float):
        return value
    rounded = float(f"{value:.14g}")
    return rounded if rounded == float(f"{value:.11g}") and abs(value) < 1e9 else value
