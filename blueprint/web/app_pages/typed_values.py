"""Turns what was typed into a field into an argument. A mistake is a ValueError that says how to correct it."""

import re
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from typing import Any

from blueprint.common.text import is_email, shorten
from blueprint.runtime.values import load_json
from blueprint.web.app_pages.schemas import Shape

_WHOLE = re.compile(r"[+-]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[+-]?([0-9]{1,100}\.?|[0-9]{0,100}\.[0-9]{1,100})")
_WANTED = {
    "integer": "a whole number, such as 1200",
    "number": "a number, such as 1200 or 3.5",
    "email": "an email address",
    "date": "a date, such as 2027-03-01",
    "time": "a time, such as 09:30",
    "datetime-local": "a date and a time, such as 2027-03-01 09:30",
    "choice": "one of the choices",
    "json": "valid JSON",
}


def read_value(text: str, shape: Shape, zone: tzinfo) -> Any:
    if shape.kind == "lines":
        return [read_value(line, shape.item, zone) for line in _lines(text)]
    if shape.kind == "pairs":
        return _pairs(text, shape.item, zone)
    try:
        return _single(text, shape, zone)
    except (ValueError, KeyError):
        raise ValueError(f"“{shorten(text, 60)}” is not {_WANTED[shape.kind]}.") from None


def _single(text: str, shape: Shape, zone: tzinfo) -> Any:
    match shape.kind:
        case "text":
            return text
        case "email" if is_email(text):
            return text
        case "integer" | "number" if _WHOLE.fullmatch(text):
            return int(text)
        case "number" if _DECIMAL.fullmatch(text):
            return float(text)
        case "date":
            return date.fromisoformat(text).isoformat()
        case "time":
            return time.fromisoformat(text).isoformat()
        case "datetime-local":
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
        case "choice":
            return shape.choices[text]
        case "json":
            return load_json(text)
        case "anything":
            return _likeliest(text, shape.types)
    raise ValueError(text)


def _likeliest(text: str, types: set[str]) -> Any:
    """Where the schema names no one type: 12 is a number, but 007 and 1.10 stay as they were typed."""
    with suppress(ValueError):
        value = load_json(text)
        allows = {bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, list: {"array"}, dict: {"object"}}
        is_faithful = type(value) is not float or str(value) == text
        if is_faithful and type(value) in allows and (not types or types & allows[type(value)]):
            return value
    return text


def _pairs(text: str, item: Shape, zone: tzinfo) -> Any:
    if text.startswith("{"):
        with suppress(ValueError):
            return load_json(text)
    pairs = {}
    for line in _lines(text):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not (name and colon) or name.startswith("{"):
            raise ValueError(f"Write “{shorten(line, 60)}” as a name, a colon and a value.")
        if name in pairs:
            raise ValueError(f"“{shorten(name, 60)}” is there twice.")
        pairs[name] = read_value(value, item, zone)
    return pairs


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]
