"""A file's rows, added to a grid of the set's form."""

from django.core.files.uploadedfile import UploadedFile

from blueprint.common.problems import InvalidFiles
from blueprint.common.text import clean_text, plural
from blueprint.runtime.seeds.seed_rows import SeedRows
from blueprint.web.editors.schema import Schema
from blueprint.web.form_state import FormState
from evals.authoring.importing import limits
from evals.authoring.importing.seed_rows import read_rows, seed_key
from evals.authoring.importing.sheet import SeveralSheets
from evals.web.forms.seed_grids import grids_from_form, replace_grid

UPLOAD = "upload:seed"
_PROBLEMS_SHOWN = 50


def add_uploaded_rows(state: FormState, upload: UploadedFile | None, schema: Schema, current: SeedRows) -> None:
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
        more = invalid.problems[_PROBLEMS_SHOWN:]
        if more:
            field.reject(f"And {plural(len(more), 'more problem')}.")
    else:
        key = seed_key(table, {grid.text("table"): () for grid in seed["grids"]})
        # A new grid starts with one blank row, which the file's rows take the place of.
        typed = [row for row in grids_from_form(seed["grids"], current).get(key, ()) if row or key in current]
        summary = f"Added {plural(len(imported.rows), 'row')} from {name}. Save the set to keep them."
        replace_grid(seed, key, [*typed, *imported.rows], schema)["notes"] = [summary, *imported.findings.warnings]
