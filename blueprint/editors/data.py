"""Data: the tables, and the migrations and hooks behind them."""

from django.http import HttpResponse
from django.shortcuts import render

from blueprint.editors.app_file import Data
from blueprint.editors.hooks import EVENTS
from blueprint.editors.schema import schema_of
from blueprint.pages import AppRequest, app_page
from blueprint.runtime.catalog import Column, TableShape
from blueprint.spec.folder import MIGRATIONS


@app_page
def index(request: AppRequest) -> HttpResponse:
    blueprint, applied = request.app.latest.blueprint, request.app.applied_migrations()
    schema = schema_of(request.app)
    stray = schema.stray_hooks(blueprint.app)
    context: Data = {
        "problem": schema.problem,
        "tables": [
            (name, [(column, _rules(table, column)) for column in table.columns.values()])
            for name, table in schema.tables.items()
        ],
        "migrations": [
            (step.file.removeprefix(f"{MIGRATIONS}/"), applied.get(step.file), step.file == schema.failed_file)
            for step in blueprint.migrations
        ],
        "hooks": [
            (name, hook.table, " or ".join(EVENTS[event] for event in hook.after), name in stray)
            for name, hook in blueprint.app.hooks.items()
        ],
    }
    return render(request, "editors/data.html", context)


def _rules(table: TableShape, column: Column) -> list[str]:
    rules = []
    for constraint in table.constraints:
        others = ", ".join(f"`{name}`" for name in constraint.columns if name != column.name)
        if column.name in constraint.columns and constraint.parent:
            target = constraint.parent_columns[constraint.columns.index(column.name)]
            rules.append(f"refers to `{constraint.parent}.{target}`")
        elif column.name in constraint.columns and constraint.kind in ("key", "unique"):
            rules.append(f"{constraint.kind} with {others}" if others else constraint.kind)
    if column.sequence:
        rules.append("numbered automatically")
    elif column.default:
        rules.append(f"{'worked out as' if column.is_computed else 'default'} `{column.plain_default}`")
    elif column.is_required:
        rules.append("required")
    return rules + [f"one of {', '.join(column.choices)}"] * bool(column.choices)
