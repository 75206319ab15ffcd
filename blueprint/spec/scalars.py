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
    """A scalar written with no quotes, which may yet turn out to be a number, a boolean or null."""

    __slots__ = ()


class TypedNumber(float):
    """A number such as `1.10` or `12E45`, which is that text wherever it meets text. A digest sees only the number."""

    def __init__(self, text: str) -> None:
        self.text = str(text)

    def __str__(self) -> str:
        return self.text

    @property
    def as_json(self) -> str:
        return re.sub(r"(?<!\d)\.", "0.", self.text)


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, Unquoted) and value in _NULLS)


def resolve(value: Any, *, keep_spelling: bool = False) -> Any:
    """The JSON value that YAML data means where any type is allowed."""
    if isinstance(value, dict):
        return {
            str(key): as_typed(item) if key in TEXT_MATCHERS else resolve(item, keep_spelling=keep_spelling)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [resolve(item, keep_spelling=keep_spelling) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value in _NULLS:
        return None
    if value in _BOOLEANS:
        return _BOOLEANS[value]
    if _INTEGER.fullmatch(value):
        return int(value)
    if _FLOAT.fullmatch(value) and Decimal(repr(float(value))) == Decimal(value):
        return TypedNumber(value) if keep_spelling and repr(float(value)) != value else float(value)
    return str(value)


def resolve_as_typed(value: Any) -> Any:
    """For a value that is read before it is known whether its parameter or column holds text."""
    return resolve(value, keep_spelling=True)


def as_typed(value: Any) -> Any:
    """The value with its scalars fixed as text, so that `resolve` leaves them alone."""
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    return str(value) if isinstance(value, Unquoted) else value
