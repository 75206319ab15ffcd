"""A worked example as a form. Arguments and results are lines of `name: value`, so that no JSON is typed."""

import json
import re
from collections.abc import Collection
from typing import Any

from blueprint.spec.models import AppFile, WorkedExample
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.typed import text_of, tidy, value_of
from blueprint.web.form_state import Field

RESULT_SHAPES = (("rows", "Rows, as SQL gives"), ("record", "One group of values"), ("value", "One value, or nothing"))
_LINE = re.compile(r'("(?:[^"\\]|\\.)*"|[^:]+):(.*)')


def example_to_form(example: WorkedExample, app: AppFile) -> Data:
    result = example.result
    if isinstance(result, list) and all(isinstance(row, dict) and row for row in result):
        shape, text = "rows", "\n\n".join(map(_lines, result))
    elif isinstance(result, dict):
        shape, text = "record", _lines(result)
    else:
        shape, text = "value", "" if result is None else text_of(result) or '""'
    args = _lines(example.args, _text_parameters(app, example.tool))
    return example.model_dump() | {"args": args, "shape": shape, "result": text}


def example_from_form(form: Field, app: AppFile) -> Data:
    tool, result = form.given("tool"), form["result"]
    if not tool and (form.given("args") or form.given("result")):
        form["tool"].reject("Choose the tool that these arguments and this result belong to, or clear them.")
    args = _record(form["args"], form.text("args"), _text_parameters(app, tool))
    for name in args:
        if tool in app.tools and name not in app.tools[tool].parameters:
            form["args"].reject(f"`{tool}` has no parameter `{name}`.")
    value: Any = None
    if form.text("shape") == "value" or not tool:
        value = value_of(result.field_text) if form.given("result") else None
    elif form.text("shape") == "record":
        value = _record(result, result.field_text)
    else:
        value = [_record(result, row) for row in re.split(r"\n\s*\n", result.field_text) if row.strip()]
    texts = {key: tidy(form.text(key)) for key in ("say", "reply")}
    return texts | {"role": form.given("role"), "tool": tool, "args": args, "result": value}


def _text_parameters(app: AppFile, tool: str | None) -> list[str]:
    parameters = app.tools[tool].parameters if tool in app.tools else {}
    return [name for name, schema in parameters.items() if schema.get("type") == "string"]


def _lines(record: Data, as_text: Collection[str] = ()) -> str:
    def line(name: str, value: Any) -> str:
        is_bare = name in as_text and isinstance(value, str) and value.isdecimal()
        is_plain_name = re.fullmatch(r"\w([\w .-]*\w)?", name)
        return (
            f"{name if is_plain_name else json.dumps(name, ensure_ascii=False)}: {value if is_bare else text_of(value)}"
        )

    return "\n".join(line(name, value) for name, value in record.items())


def _record(field: Field, text: str, as_text: Collection[str] = ()) -> Data:
    record = {}
    for line in filter(str.strip, text.split("\n")):
        if (found := _LINE.fullmatch(line.strip())) is None:
            field.reject(f"Write `{line.strip()}` as `name: value`.")
            continue
        name, typed = found.group(1).strip(), found.group(2).strip()
        name, value = str(value_of(name)) if name.startswith('"') else name, value_of(typed)
        if name in record:
            field.reject(f"`{name}` is given twice. Leave a blank line between rows.")
        record[name] = typed if name in as_text and type(value) in (int, float, bool) else value
    return record
