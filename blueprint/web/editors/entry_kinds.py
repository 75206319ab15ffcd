"""Tools: what the agent can do."""

from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import render

from blueprint.common.problems import KeyPath
from blueprint.spec.models import AppFile
from blueprint.spec.renames import mentions
from blueprint.spec.yaml.patcher import Renames
from blueprint.store.models import App
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.audience import audience_choices, audience_from_form, audience_to_form
from blueprint.web.editors.entries import Kind
from blueprint.web.editors.parameters import TYPE_CHOICES, parameters_from_form, parameters_to_form
from blueprint.web.editors.queries import TypedQuery
from blueprint.web.editors.typed import tidy
from blueprint.web.form_state import Field
from blueprint.web.page_context import AppRequest, app_page


@app_page
def index(request: AppRequest) -> HttpResponse:
    return render(request, "editors/tools.html", {"tools": list(request.app.latest.blueprint.app.tools.items())})


class Tools(Kind):
    noun, namespace = "tool", "tools"
    can_try = True

    def to_form(self, entry: Data, app: AppFile) -> Data:
        language = "python" if "python" in entry else "sql"
        return audience_to_form(entry, app) | {
            "description": entry.get("description"),
            "parameters": parameters_to_form(entry.get("parameters", {})),
            "language": language,
            "code": entry.get(language),
        }

    def from_form(self, form: Field) -> Data:
        return audience_from_form(form) | {
            "description": tidy(form.text("description")),
            "parameters": parameters_from_form(form["parameters"]),
            "python" if form.text("language") == "python" else "sql": tidy(form.text("code")),
        }

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        fields: dict[KeyPath, str] = {("roles",): "roles", ("sql",): "code", ("python",): "code"}
        return fields | {("parameters", row.text("name").strip()): row["name"].field_name for row in form["parameters"]}

    def queries(self, form: Field, entry: Data) -> list[TypedQuery]:
        return [TypedQuery(form["code"], entry["sql"])] if entry.get("sql") else []

    def follow(self, app: Data, name: str, form: Field, stored: Data, former: Renames) -> Renames:
        typed = {}
        for row in form["parameters"]:
            # Someone else may have renamed the parameter since this form was opened.
            was = former.get(("tools", name, "parameters", row.text("was")), row.text("was"))
            typed[was] = row.text("name").strip()
        renamed = {
            old: new for old, new in typed.items() if old in stored.get("parameters", {}) and new not in ("", old)
        }
        mentions.rename_parameters(app, name, renamed)
        return {("parameters", old): new for old, new in renamed.items()}

    def choices(self, app: App) -> Data:
        languages = (("sql", "SQL"), ("python", "Python"))
        return audience_choices(app.latest.blueprint.app) | {"languages": languages} | TYPE_CHOICES
