"""Expected values as rows of a form: where, how to compare, and with what. No JSON is typed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from blueprint.common.problems import InvalidFiles, KeyPath
from blueprint.runtime.values import dump_json
from blueprint.spec.scalars import TypedNumber, Unquoted, resolve, resolve_as_typed
from blueprint.spec.yaml.reader import read_yaml
from blueprint.spec.yaml.writer import write_yaml
from blueprint.web.form_state import Field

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


def to_rows(value: Any, *, numbered: bool = False) -> dict[str, Any]:
    """The form's values. With `numbered`, the value is a list, and each row says which of its items it describes.

    The form also carries the `original`, so that what is not edited is saved exactly as the file held it.
    """
    rows = [row for row, _ in _rows_and_leaves(value, numbered)]
    return {"rows": rows, "original": write_yaml([value], one_line=True).strip()}


def arguments_from_rows(holder: Field) -> dict[str, Any]:
    args = from_rows(holder)
    if isinstance(args, dict) and not any(key.startswith("$") for key in args):
        return args
    holder.reject("Give each argument its name.")
    return {}


def from_rows(holder: Field, *, numbered: bool = False) -> Any:
    """The value that `holder.rows` describe. Rows that do not fit together are rejected on the form."""
    original = _original(holder)
    is_described = original is not _UNSET and (isinstance(original, list) or not numbered)
    before = _rows_and_leaves(original, numbered) if is_described else []
    keys = ("path", "how", "value", "row") if numbered else ("path", "how", "value")
    typed = [{key: row.text(key) for key in keys} for row in holder["rows"]]
    if is_described and typed == [was for was, _ in before]:
        return original
    untouched = {tuple(was.values()): leaf for was, leaf in before}
    value: Any = _UNSET
    for row, texts in zip(holder["rows"], typed, strict=True):
        if not (row.given("path") or row.given("value") or row.text("how") not in ("is", "")):
            continue
        try:
            path = _parse_path(f"[{row.text('row').strip() or 1}].{row.text('path')}" if numbered else row.text("path"))
            value = _put(value, path, untouched.get(tuple(texts.values()), _leaf(row)))
        except ValueError as error:
            row["value"].reject(str(error))
    if value is _UNSET:
        return [] if numbered else {}
    return value


def _original(holder: Field) -> Any:
    try:
        held = read_yaml("", holder.text("original")).data if holder.given("original") else None
    except InvalidFiles:
        return _UNSET
    return resolve_as_typed(held[0]) if isinstance(held, list) else _UNSET


def _rows_and_leaves(value: Any, numbered: bool) -> list[tuple[FormRow, Any]]:
    if numbered:
        return [(row | {"row": str(n)}, leaf) for n, item in enumerate(value, 1) for row, leaf in _flatten(item, "")]
    return [] if value == {} else list(_flatten(value, ""))


def _flatten(value: Any, path: str) -> Iterator[tuple[FormRow, Any]]:
    match value:
        case {"$contains": text} | {"$matches": text}:
            yield {"path": path, "how": next(iter(value)), "value": text}, value
        case dict() if value:
            for key, item in value.items():
                yield from _flatten(item, f"{path}.{key}" if path else key)
        case list() if value:
            for number, item in enumerate(value, 1):
                yield from _flatten(item, f"{path}[{number}]")
        case dict() | list() | None:
            how = {"{}": "group", "[]": "list", "null": "null"}[json.dumps(value)]
            yield {"path": path, "how": how, "value": ""}, value
        case _:
            text = str(value) if isinstance(value, str | TypedNumber) else dump_json(value)
            yield {"path": path, "how": "is", "value": text}, value


def _leaf(row: Field) -> Any:
    how = row.text("how")
    text = row.text("value")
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
        if name:
            path.append(name)
        path += [int(number) - 1 for number in _ITEM_NUMBER.findall(part)]
    if len(path) > 30:
        raise ValueError("This name has too many parts.")
    return tuple(path)


def _put(into: Any, path: KeyPath, leaf: Any) -> Any:
    if not path:
        if into is not _UNSET:
            raise ValueError("An earlier line already says what this should be. Does each line have a name?")
        return leaf
    step = path[0]
    rest = path[1:]
    if into is _UNSET:
        into = [] if isinstance(step, int) else {}
    if isinstance(step, str) and isinstance(into, dict):
        return into | {step: _put(into.get(step, _UNSET), rest, leaf)}
    if not (isinstance(step, int) and isinstance(into, list)):
        raise ValueError("This does not fit with an earlier line about the same value.")
    if step > len(into):
        raise ValueError(f"Describe number {len(into) + 1} before number {step + 1}.")
    return [*into[:step], _put(into[step] if step < len(into) else _UNSET, rest, leaf), *into[step + 1 :]]
