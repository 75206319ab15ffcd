"""Expected values as rows of a form: where, how to compare, and with what. No JSON is typed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from blueprint.drafts import Field
from blueprint.runtime.values import dump_json, load_json
from blueprint.spec.problems import KeyPath
from blueprint.spec.scalars import Unquoted, resolve

COMPARISONS = (
    ("is", "is"),
    ("$contains", "contains"),
    ("$matches", "matches the pattern"),
    ("null", "has no value"),
    ("list", "is an empty list"),
    ("group", "is an empty group"),
)
_ITEM_NUMBER = re.compile(r"\[([1-9][0-9]{0,3})\]")
_UNSET = object()
FormRow = dict[str, str]


def to_rows(value: Any, *, numbered: bool = False) -> list[FormRow]:
    """With `numbered`, the value is a list, and each row says which of its items it describes."""
    if numbered:
        return [row | {"row": str(n)} for n, item in enumerate(value, 1) for row in _flatten(item, "")]
    return [] if value == {} else list(_flatten(value, ""))


def from_rows(holder: Field, *, numbered: bool = False) -> Any:
    """The value that `holder.rows` describe. Rows that do not fit together are rejected on the draft."""
    rows = [row for row in holder["rows"] if row.given("path") or row.given("value") or row.text("how") != "is"]
    with suppress(ValueError, TypeError):
        # Untouched rows give back exactly what the file held, so that saving does not change a digest.
        original = load_json(holder.text("original"), as_typed=True)
        before = to_rows(original, numbered=numbered)
        pairs = zip(before, holder["rows"], strict=True)
        if all(row.text(key) == text for was, row in pairs for key, text in was.items()):
            return original
    value: Any = _UNSET
    for row in rows:
        try:
            path = _parse_path(f"[{row.text('row').strip() or 1}].{row.text('path')}" if numbered else row.text("path"))
            value = _put(value, path, _leaf(row))
        except ValueError as error:
            row.field_draft.reject(row["value"].field_name, str(error))
    return ([] if numbered else {}) if value is _UNSET else value


def _flatten(value: Any, path: str) -> Iterator[FormRow]:
    match value:
        case {"$contains": text} | {"$matches": text}:
            yield {"path": path, "how": next(iter(value)), "value": text}
        case dict() if value:
            for key, item in value.items():
                yield from _flatten(item, f"{path}.{key}" if path else key)
        case list() if value:
            for number, item in enumerate(value, 1):
                yield from _flatten(item, f"{path}[{number}]")
        case dict() | list() | None:
            yield {"path": path, "how": {"{}": "group", "[]": "list", "null": "null"}[json.dumps(value)], "value": ""}
        case _:
            yield {"path": path, "how": "is", "value": value if isinstance(value, str) else dump_json(value)}


def _leaf(row: Field) -> Any:
    how, text = row.text("how"), row.text("value")
    if how.startswith("$"):
        return {how: text}
    if how in ("null", "list", "group"):
        return {"null": None, "list": [], "group": {}}[how]
    value = resolve(Unquoted(text.strip()))
    return value if value is not None and json.dumps(value) == text.strip() else text.strip()


def _parse_path(text: str) -> KeyPath:
    path: list[str | int] = []
    for part in filter(None, (part.strip() for part in text.split("."))):
        name = _ITEM_NUMBER.sub("", part)
        if "[" in name:
            raise ValueError("Rows, and the items of a list, are numbered from 1, as in `items[1]`.")
        path += [name] * bool(name) + [int(number) - 1 for number in _ITEM_NUMBER.findall(part)]
    if len(path) > 30:
        raise ValueError("This name has too many parts.")
    return tuple(path)


def _put(into: Any, path: KeyPath, leaf: Any) -> Any:
    if not path:
        if into is not _UNSET:
            raise ValueError("An earlier line already says what this should be. Does each line have a name?")
        return leaf
    step, rest = path[0], path[1:]
    into = ([] if isinstance(step, int) else {}) if into is _UNSET else into
    if isinstance(step, str) and isinstance(into, dict):
        return into | {step: _put(into.get(step, _UNSET), rest, leaf)}
    if not (isinstance(step, int) and isinstance(into, list)):
        raise ValueError("This does not fit with an earlier line about the same value.")
    if step > len(into):
        raise ValueError(f"Describe number {len(into) + 1} before number {step + 1}.")
    return [*into[:step], _put(into[step] if step < len(into) else _UNSET, rest, leaf), *into[step + 1 :]]
