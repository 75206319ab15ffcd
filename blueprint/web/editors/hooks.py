"""Hooks: code that runs when a table's rows change."""

from collections.abc import Mapping

from blueprint.common.problems import KeyPath
from blueprint.common.text import suggest
from blueprint.spec.models import AppFile
from blueprint.store.models import App
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.entries import Kind
from blueprint.web.editors.schema import schema_of
from blueprint.web.editors.typed import tidy
from blueprint.web.form_state import Field

EVENTS = {"insert": "added", "update": "changed", "delete": "deleted"}


class Hooks(Kind):
    noun, namespace = "hook", "data"

    def to_form(self, entry: Data, app: AppFile) -> Data:
        return entry | {"after": [event for event in EVENTS if event in entry.get("after", ["insert"])]}

    def from_form(self, form: Field) -> Data:
        after = form["after"].field_ticked
        if not after:
            form["after"].reject("Tick at least one.")
        return {"table": form.text("table").strip(), "after": after, "python": tidy(form.text("python"))}

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        return {(key,): key for key in ("table", "after", "python")}

    def choices(self, app: App) -> Data:
        return {"tables": list(schema_of(app).tables), "events": list(EVENTS.items())}

    def prove(self, app: App, form: Field, entry: Data) -> None:
        table, schema = entry["table"], schema_of(app)
        if schema.problem:
            form["table"].reject(f"The table cannot be checked until the migrations run. {schema.problem}")
        elif table and not schema.table(table):
            form["table"].reject(f"The migrations make no table `{table}`. {suggest(table, schema.tables)}")
