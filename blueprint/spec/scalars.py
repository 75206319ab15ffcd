"""Unquoted YAML scalars stay as typed until the field they land in says what they are."""

import re
from decimal import Decimal
from typing import Any

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# No leading zero or plus sign: 0123 and +351912 are codes and phone numbers, not amounts.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
TEXT_MATCHERS = ("$contains", "$matches")


class Unquoted(str):
    __slots__ = ()


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, Unquoted) and value in _NULLS)


def resolve(value: Any) -> Any:
    """The JSON value that YAML data means where any type is allowed."""
    if isinstance(value, dict):
        return {str(key): as_typed(item) if key in TEXT_MATCHERS else resolve(item) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value in _NULLS:
        return None
    if value in _BOOLEANS:
        return _BOOLEANS[value]
    if _INTEGER.fullmatch(value):
        return int(value)
    if _FLOAT.fullmatch(value) and Decimal(repr(float(value))) == Decimal(value):
        return float(value)
    return str(value)


def as_typed(value: Any) -> Any:
    """The value with its scalars fixed as text, so that `resolve` leaves them alone."""
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    return str(value) if isinstance(value, Unquoted) else value
