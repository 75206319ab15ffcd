"""The values in a call's arguments and result that could be some row's key."""

import re
from collections.abc import Iterator
from typing import Any

from blueprint.runtime.schema.catalog import Column

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?")
_WORDS = (re.compile(r"\w(?:[\w@.+/'-]*\w)?"), re.compile(r"\w(?:[\w-]*\w)?"), UUID, MOMENT)
_NO_IDS_INSIDE = re.compile(rf"{UUID.pattern}|{MOMENT.pattern}|(?<!\d)\d+[.:]\d+", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(?<!\d)\d{1,18}(?!\d)")
_FITS = {
    "integer": re.compile(r"-?[0-9]{1,19}"),
    "number": re.compile(r"-?[0-9]+(\.[0-9]+)?"),
    "uuid": UUID,
    "boolean": re.compile("true|false"),
    "time": re.compile(rf"{MOMENT.pattern}|\d\d:\d\d(:\d\d)?"),
    "bytes": re.compile(r"\\x([0-9a-f]{2})+"),
    "array": re.compile(r"\{.*\}"),
}
_INTEGER_BITS = {"smallint": 15, "integer": 31, "bigint": 63}
_LONGEST_KEY = 500


def possible_keys(value: Any) -> list[str]:
    """Whole values first, since they are likelier than the words and numbers inside a text."""
    texts = list(dict.fromkeys(scalars_in(value)))
    inside = [word for text in texts for pattern in _WORDS for word in pattern.findall(text)]
    numbers = [number for text in texts for number in _WHOLE_NUMBER.findall(_NO_IDS_INSIDE.sub(" ", text))]
    return [key for key in dict.fromkeys([*texts, *numbers, *inside]) if len(key) <= _LONGEST_KEY]


def fitting(column: Column, keys: list[str]) -> list[str]:
    """The keys that look like the column's type. Postgres has the last word."""
    if column.kind == "text":
        # Tools often fold the case of an address or a code before they look it up.
        return list(dict.fromkeys(form for key in keys for form in (key, key.lower(), key.upper())))
    if column.kind == "json":
        return []
    pattern = _FITS.get(column.kind)
    fit = [key for key in keys if pattern is None or pattern.fullmatch(key)]
    if column.kind == "integer":
        return [key for key in fit if int(key).bit_length() <= _INTEGER_BITS[column.type]]
    return fit


def scalars_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from scalars_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from scalars_in(item)
    elif isinstance(value, bool):
        yield str(value).lower()
    elif isinstance(value, float) and value.is_integer():
        yield str(int(value))
    elif value is not None:
        yield str(value)
