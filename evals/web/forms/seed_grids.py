"""A seed's rows as grids, one for each table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from blueprint.common.problems import InvalidFiles
from blueprint.common.text import clean_text, plural, unix_newlines
from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.schema.catalog import Column
from blueprint.runtime.seeds.seed_rows import BadRow, SeedRows
from blueprint.runtime.values import dump_json, load_json
from blueprint.store.databases import throwaway
from blueprint.store.extensions import Seeding
from blueprint.store.models import App
from blueprint.web.editors.schema import Schema, tables_only
from blueprint.web.form_state import Field, FormState
from evals.authoring.importing import limits
from evals.authoring.importing.seed_rows import read_rows, seed_key
from evals.authoring.importing.sheet import SeveralSheets

ADD_GRID = "add:seed.grids"
UPLOAD = "upload:seed"
_PROBLEMS_SHOWN = 50
_MOST_ROWS = 200
_MOST_CELLS = 4_000
Row = Mapping[str, Any]


def grids_to_form(seed: SeedRows, schema: Schema, room: int = _MOST_CELLS) -> list[dict[str, Any]]:
    """A table that is too large for a form is only named, and its rows are kept."""
    grids: list[dict[str, Any]] = []
    for table, rows in seed.items():
        columns = _column_names(table, rows, schema)
        if len(rows) > _MOST_ROWS or len(rows) * len(columns) > room:
            grids.append({"table": table, "kept": f"{len(rows):,}"})
        else:
            room -= len(rows) * len(columns)
            grids.append({"table": table, "columns": columns, "rows": [_row_to_form(row, columns) for row in rows]})
    return grids


def add_grid(state: FormState, schema: Schema) -> None:
    seed = state.form["seed"]
    table = seed.text("table")
    if table in _free_tables(seed, schema):
        state.apply(ADD_GRID)
        state.values["seed"]["grids"][-1] = {"table": table, "columns": _column_names(table, [], schema), "rows": [{}]}
        state.added = f"{state.added}.rows.0"
    if isinstance(seed.field_value, dict):
        seed.field_value.pop("table", None)


def add_uploaded_rows(state: FormState, upload: UploadedFile | None, schema: Schema, current: SeedRows) -> None:
    """Adds a file's rows to its table's grid, or rejects the file on the form."""
    seed = state.form["seed"]
    field = state.form["seed_file"]
    table = schema.table(seed.text("upload_table"))
    if upload is None or table is None:
        field.reject("Choose a table and a file.")
        return
    name = clean_text(upload.name or "the file")
    try:
        imported = read_rows(name, upload.read(limits.FILE_BYTES + 1), table)
    except SeveralSheets:
        field.reject(f"Several sheets of {name} fit this table. Name the right one `{table.bare_name}`.")
    except InvalidFiles as invalid:
        for problem in invalid.problems[:_PROBLEMS_SHOWN]:
            field.reject(problem.message)
        if len(invalid.problems) > _PROBLEMS_SHOWN:
            field.reject(f"And {plural(len(invalid.problems) - _PROBLEMS_SHOWN, 'more problem')}.")
    else:
        key = seed_key(table, {grid.text("table"): () for grid in seed["grids"]})
        # A new grid starts with one blank row, which the file's rows take the place of.
        typed = [row for row in grids_from_form(seed["grids"], current).get(key, ()) if row or key in current]
        rows = [*typed, *imported.rows]
        others = [grid for grid in seed["grids"] if grid.text("table") != key]
        used = sum(len(grid["rows"]) * len(grid["columns"]) for grid in others)
        (new,) = grids_to_form({key: rows}, schema, room=_MOST_CELLS - used)
        if "kept" in new:
            # Rows that are too many to edit, and not yet saved, travel with the form as one value.
            new["unsaved"] = dump_json(rows)
        summary = f"Added {plural(len(imported.rows), 'row')} from {name}. Save the set to keep them."
        new["notes"] = [summary, *imported.findings.warnings]
        grids = [new if grid.text("table") == key else grid.field_value for grid in seed["grids"]]
        seed.field_value["grids"] = grids if len(others) < len(grids) else [*grids, new]


def grids_from_form(grids: Field, current: SeedRows) -> dict[str, Sequence[Row]]:
    seed: dict[str, Sequence[Row]] = {}
    for grid in grids:
        table = grid.text("table")
        columns = [column.field_text for column in grid["columns"]]
        if grid.given("kept"):
            unsaved = [row for row in _json_or([], grid.text("unsaved"), list) if isinstance(row, dict)]
            rows = unsaved or current.get(table, ())
        else:
            rows = [_row_from_form(row, columns) for row in grid["rows"]]
        if rows or current.get(table) == ():
            seed[table] = rows
    return seed


def prove_rows(app: App, grids: Field, seed: SeedRows, now: datetime | None) -> None:
    """Tries them on a throwaway database, and rejects a bad one on the form. If none can be had, a run will tell."""
    no_rows_yet = Seeding("", "", lambda running: None, now)
    try:
        with suppress(SetupError, DatabaseUnavailable), throwaway(app, tables_only(app), no_rows_yet) as running:
            running.seed_rows(seed)
    except BadRow as bad:
        grid = next(grid for grid in grids if grid.text("table") == bad.table)
        grid.reject(bad.message)
        for index, column in enumerate(grid["columns"]):
            if bad.row and column.field_text in bad.columns:
                grid["rows"][str(bad.row - 1)]["cells"][str(index)].reject(bad.cause)
    except CodeError as error:
        grids.reject(error.message)


def grids_context(seed: Field, schema: Schema) -> dict[str, Any]:
    grids = []
    for grid in seed["grids"]:
        shape = schema.table(grid.text("table"))
        columns = [(name, shape.columns.get(name.field_text) if shape else None) for name in grid["columns"]]
        rows = [(row, _cells(row, columns)) for row in grid["rows"]]
        grids.append({"field": grid, "columns": columns, "rows": rows})
    tables = {"free_tables": _free_tables(seed, schema), "all_tables": list(schema.tables)}
    return {"grids": grids, **tables, "schema_problem": schema.problem}


def _cells(row: Field, columns: list[tuple[Field, Column | None]]) -> list[dict[str, Any]]:
    stored = _json_or({}, row.text("stored"), dict)
    return [
        {
            "field": row["cells"][str(index)],
            "is_long": "\n" in row["cells"].text(str(index)),
            "name": name,
            "column": column,
            "blank": _blank(name, column, stored),
        }
        for index, (name, column) in enumerate(columns)
    ]


def _blank(name: Field, column: Column | None, stored: Row) -> str:
    """What a blank cell stands for."""
    if name.field_text in stored and stored[name.field_text] in (None, ""):
        return "no value" if stored[name.field_text] is None else "empty text"
    if column is None:
        return ""
    return "automatic" if column.sequence else column.plain_default


def _free_tables(seed: Field, schema: Schema) -> list[str]:
    used = {grid.text("table").removeprefix("public.") for grid in seed["grids"]}
    return [name for name in schema.tables if name not in used]


def _column_names(table: str, rows: Sequence[Row], schema: Schema) -> list[str]:
    shape = schema.table(table)
    known = [column.name for column in shape.columns.values() if not column.is_generated] if shape else []
    return list(dict.fromkeys([*known, *(name for row in rows for name in row)]))


def _text(value: Any) -> str:
    if value is None:
        return ""
    return unix_newlines(value) if isinstance(value, str) else dump_json(value)


def _row_to_form(row: Row, columns: list[str]) -> dict[str, Any]:
    """The row carries the values that a cell cannot give back exactly, such as null and lists."""
    odd = {name: value for name, value in row.items() if _text(value) != value or not value.strip()}
    return {"cells": [_text(row.get(name)) for name in columns], "stored": dump_json(odd) if odd else ""}


def _json_or(default: Any, text: str, of_type: type) -> Any:
    with suppress(ValueError):
        value = load_json(text, as_typed=True)
        if isinstance(value, of_type):
            return value
    return default


def _row_from_form(row: Field, columns: list[str]) -> Row:
    stored = _json_or({}, row.text("stored"), dict)
    values = {}
    for index, name in enumerate(columns):
        text = row["cells"].text(str(index))
        if name in stored and text == _text(stored[name]):
            values[name] = stored[name]
        elif text.strip():
            # A list stays one, because an array column would not read it as text.
            values[name] = _json_or(text, text, list) if isinstance(stored.get(name), list) else text
    return values
