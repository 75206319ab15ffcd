"""Adding ready-made tools for one of the app's tables."""

from django.http import HttpResponse
from django.shortcuts import redirect

from blueprint.runtime.schema.catalog import Relation
from blueprint.runtime.tools.table_tools import Offer, TableTools, holds_an_address
from blueprint.web.editors.entry_kinds import audience_choices, audience_from_form
from blueprint.web.editors.saving import Editing
from blueprint.web.editors.schema import schema_of
from blueprint.web.page_context import AppRequest, app_page

_ACTIONS = {"get": "Look one up", "list": "List and search", "create": "Create", "update": "Update"}


@app_page
def add_tools(request: AppRequest) -> HttpResponse:
    schema = schema_of(request.app)
    first = {"table": next(iter(schema.tables), ""), "actions": list(_ACTIONS), "audience": "everyone"}
    editing = Editing(request, lambda: first)
    form = editing.form
    table = schema.tables.get(form.text("table"))
    owners = _possible_owners(table) if table else {}
    if form.text("owner") not in owners:
        if editing.wants_to_save and form.text("owner"):
            form["owner"].reject("The table has no such column.")
        editing.state.values["owner"] = ""
    maker = TableTools(table, form.text("owner") or None) if table else None
    if editing.save(lambda: _save(editing, maker.offers(editing.app.tools) if maker else [])):
        return redirect(request.app.url("tools:index"))
    offers = maker.offers(editing.app.tools) if maker else []
    left_out = [name for name, each in table.columns.items() if each not in maker.shown] if table and maker else []
    context = {
        "problem": schema.problem,
        "tables": list(schema.tables),
        "actions": [(offer.action, _ACTIONS[offer.action]) for offer in offers],
        "owners": [("", "Every row"), *owners.items()],
        "offers": offers,
        "left_out": left_out,
    }
    return editing.render("editors/from_table.html", audience_choices(editing.app) | context)


def _possible_owners(table: Relation) -> dict[str, str]:
    ids = {*table.primary_key, *(name for reference in table.references for name in reference.columns)}
    return {
        name: f"Those whose {name} is the user's {'email address' if holds_an_address(column) else 'id'}"
        for name, column in table.columns.items()
        if holds_an_address(column) or (name in ids and not column.is_generated)
    }


def _save(editing: Editing, offers: list[Offer]) -> bool:
    form = editing.form
    data = editing.app.as_data()
    chosen = [offer for offer in offers if offer.action in form["actions"].field_ticked]
    audience = audience_from_form(form)
    if not offers:
        form["table"].reject("The latest version has no such table.")
    elif not chosen:
        form["actions"].reject("Tick at least one tool.")
    tools = {offer.name: {"description": offer.tool["description"], **audience, **offer.tool} for offer in chosen}
    data["tools"] = data.get("tools", {}) | tools
    app = editing.check(data, {})
    if app is None:
        return False
    needs_id = [name for name, tool in tools.items() if ":me.id" in tool["sql"]]
    lacking = [role for name in needs_id[:1] for role in app.roles_of(app.tools[name]) if not app.roles[role].profile]
    advice = [f"The role `{role}` needs a profile query that gives an `id` before it can use them." for role in lacking]
    return editing.land_app(app, f"Added the tools {', '.join(tools)}", {}, advice)
