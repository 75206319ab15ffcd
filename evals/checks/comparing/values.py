"""What a check expects of a value, or forbids, and comparing that with an actual one by meaning, not by spelling."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo
from decimal import Decimal
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from blueprint.common.text import is_email, suggest
from blueprint.runtime.values import dump_json, load_json
from blueprint.spec.base import Spec, TypedValue
from blueprint.spec.code import check_pattern
from blueprint.spec.scalars import TEXT_MATCHERS, TypedNumber
from evals.checks.nested import as_text, nodes
from evals.checks.text import numbers
from evals.checks.text.search import as_forbidden, as_written_and_shown, find_pattern, fold, holds

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_TIME = re.compile(r"(\d\d?)(:\d\d(:\d\d(\.\d+)?)?)")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<![\w.!#$%&*+^`{|}~-])\w[\w.!#$%&'*+^`{|}~-]*+@[\w-]+(?:\.[\w-]+)*")
_LIST_OF_NUMBERS = re.compile(r"\d+(?: ?[,;] ?\d+)+")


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


def addresses_in(value: Any) -> set[str]:
    """In lower case, from text such as `Eve <Eve@Example.com>, lee@example.com` or from a list."""
    if isinstance(value, list):
        return {address for item in value for address in addresses_in(item)}
    return set(_ADDRESS.findall(fold(value))) if isinstance(value, str) else set()


def occurs(forbidden: Any, actual: Any, zone: tzinfo) -> bool:
    """Looser than `agrees`, for a ban. A list is found where all of its items are, in any order and among others."""
    if agrees(forbidden, actual, zone, subset=True):
        return True
    match forbidden, actual:
        case ({"$contains": str(text)}, _):
            return any(holds(each, text, forbidden=True) for each in texts_in(actual))
        case ({"$matches": str(pattern)}, _):
            texts = [form for each in texts_in(actual) for form in (*as_written_and_shown(each), *addresses_in(each))]
            return any(find_pattern(each, pattern) is not None for each in dict.fromkeys(texts))
        case (_, str()) if _structure_in(actual) is not None:
            return occurs(forbidden, _structure_in(actual), zone)
        case ([], _):
            return False
        case (list(), _):
            return all(occurs(item, actual, zone) for item in forbidden)
        case (_, list()):
            return any(occurs(forbidden, item, zone) for item in actual)
        case (dict(), dict()):
            return all(key in actual and occurs(item, actual[key], zone) for key, item in forbidden.items())
        case (dict(), _) | (_, dict()):
            return False
    return _is_respelling(forbidden, actual)


def _structure_in(text: str) -> Any:
    """Models often send a list or an object as JSON inside a string."""
    if text.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return load_json(text)
    return None


def _is_respelling(forbidden: Any, actual: Any) -> bool:
    if forbidden is None or not isinstance(actual, str):
        return False
    wanted = fold(as_forbidden(str(forbidden)))
    text = fold(actual)
    if text in (wanted, fold(str(forbidden))):
        return True
    if re.fullmatch(r"\S+@\S+|.*<\S+@\S+>", wanted):
        return not addresses_in(wanted).isdisjoint(addresses_in(text))
    # Text that is quoted, or typed as 1.10, may be a version or a code. A whole number cannot be mistaken for one.
    is_amount = type(forbidden) in (int, float) or (wanted.isdecimal() and not isinstance(forbidden, TypedNumber))
    return numbers.has_same_digits(text, wanted) or (is_amount and _is_amount_in(text, wanted))


def _is_amount_in(text: str, amount: str) -> bool:
    """Whether the text is this amount, as `$1,250.00` is 1250, or a list of numbers that has it."""
    readings = numbers.respelled(text.strip("$€£¥₹#+ "), doubtful=True)
    is_grouped = any(reading.isdecimal() for reading in readings)
    if not is_grouped and _LIST_OF_NUMBERS.fullmatch(text):
        readings += re.findall(r"\d+", text)
    return numbers.respelled(amount, doubtful=False)[0] in readings
