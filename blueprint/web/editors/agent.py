"""The agent, with the app's name and time zone."""

from functools import cache, partial
from zoneinfo import available_timezones

from django.http import HttpResponse
from django.shortcuts import redirect, render

from blueprint.common.problems import KeyPath
from blueprint.spec.folder import APP_FILE, Files
from blueprint.spec.models import AppFile
from blueprint.spec.yaml.writer import write_yaml
from blueprint.store.models import Version
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.examples import RESULT_SHAPES, example_from_form, example_to_form
from blueprint.web.editors.saving import Editing
from blueprint.web.editors.typed import read_changes, tidy
from blueprint.web.form_state import Field
from blueprint.web.page_context import AppRequest, app_page

_CONFLICT = "Someone else changed the agent after you opened it. Save again to replace their change with yours."


@app_page
def edit(request: AppRequest) -> HttpResponse:
    editing = Editing.start(request, lambda: _to_form(request.app.latest.blueprint.app))
    if editing.save(lambda: _save(editing)):
        return redirect(request.app.url("agent:index"))
    choices = {
        "zones": _zones(),
        "roles": [("", "Any role"), *editing.app.roles],
        "tools": [("", "No tool"), *editing.app.tools],
        "result_shapes": RESULT_SHAPES,
    }
    return render(request, "editors/agent.html", editing.context | choices)


def _save(editing: Editing) -> bool:
    if editing.meets_newer_save(_as_file, _CONFLICT):
        return False
    form = editing.form
    before = editing.app
    typed = read_changes(form, _part(before), _to_form(before), partial(_from_form, app=before))
    fields: dict[KeyPath, str] = {("name",): "name", ("timezone",): "timezone", ("agent", "max_steps"): "max_steps"}
    for index, example in enumerate(form["examples"]):
        fields |= {
            ("agent", "examples", index, key): example[key].field_name for key in ("role", "say", "tool", "reply")
        }
    app = editing.check(before.as_data() | typed, fields)
    return app is not None and editing.land_app(app, "Edited the agent", {})


def _part(app: AppFile) -> Data:
    return {key: value for key, value in app.as_data().items() if key in ("name", "timezone", "agent")}


def _as_file(version: Version) -> Files:
    return {APP_FILE: write_yaml(_part(version.blueprint.app))}


def _to_form(app: AppFile) -> Data:
    return {
        "name": app.name,
        "timezone": app.timezone,
        "instructions": app.agent.instructions,
        "max_steps": str(app.agent.max_steps),
        "examples": [example_to_form(example, app) for example in app.agent.examples],
    }


def _from_form(form: Field, app: AppFile) -> Data:
    agent = {
        "instructions": tidy(form.text("instructions")),
        "max_steps": form.given("max_steps"),
        "examples": [example_from_form(example, app) for example in form["examples"]],
    }
    return {"name": form.text("name").strip(), "timezone": form.text("timezone").strip() or None, "agent": agent}


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
