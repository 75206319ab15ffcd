"""Data: the tables, and the migrations and hooks behind them."""

from django.http import HttpResponse
from django.shortcuts import render

from blueprint.runtime.live.migration_ledger import pending
from blueprint.runtime.schema.catalog import Column, Relation
from blueprint.spec.folder import MIGRATIONS
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.hooks import EVENTS
from blueprint.web.editors.schema import schema_of
from blueprint.web.page_context import AppRequest, app_page


@app_page
def index(request: AppRequest) -> HttpResponse:
    blueprint, applied = request.app.latest.blueprint, request.app.applied_migrations()
    schema = schema_of(request.app)
    due = {step.file for step in pending(applied, blueprint.migrations) if step.runs != "once"}
    applied = {file: entry for file, entry in applied.items() if file not in due}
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


def _rules(table: Relation, column: Column) -> list[str]:
    rules = []
    for key in table.keys:
        if column.name in key.columns and key.condition is None:
            kind = "key" if key.columns == table.primary_key else "unique"
            others = ", ".join(f"`{name}`" for name in key.columns if name != column.name)
            rules.append(f"{kind} with {others}" if others else kind)
    for reference in table.references:
        if column.name in reference.columns:
            rules.append(f"refers to `{reference.table}.{reference.to_columns[reference.columns.index(column.name)]}`")
    if column.sequence:
        rules.append("numbered automatically")
    elif column.default:
        rules.append(f"{'worked out as' if column.is_generated else 'default'} `{column.plain_default}`")
    elif column.is_required:
        rules.append("required")
    return rules + [f"one of {', '.join(column.choices)}"] * bool(column.choices)
