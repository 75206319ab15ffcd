"""Pages: tables and forms, for certain roles."""

from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import render

from blueprint.common.problems import KeyPath
from blueprint.spec.models import AppFile
from blueprint.store.models import App
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.audience import audience_choices, audience_from_form, audience_to_form
from blueprint.web.editors.entries import Kind
from blueprint.web.editors.queries import TypedQuery
from blueprint.web.editors.typed import tidy
from blueprint.web.form_state import Field
from blueprint.web.page_context import AppRequest, app_page

_BLOCK_KINDS = (("", "A table of rows"), ("form", "A form that uses a tool"))


@app_page
def index(request: AppRequest) -> HttpResponse:
    return render(request, "editors/pages.html", {"pages": list(request.app.latest.blueprint.app.pages.items())})


class Pages(Kind):
    noun, namespace = "page", "pages"
    can_try = True

    def to_form(self, entry: Data, app: AppFile) -> Data:
        blocks = [block | {"kind": "form" * ("form" in block)} for block in entry.get("blocks", [{}])]
        return audience_to_form(entry, app) | {"title": entry.get("title"), "blocks": blocks}

    def from_form(self, form: Field) -> Data:
        if not len(form["blocks"]):
            form["blocks"].reject("Add at least one table or form.")
        blocks = [_block(block) for block in form["blocks"]]
        return audience_from_form(form) | {"title": form.text("title").strip(), "blocks": blocks}

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        fields: dict[KeyPath, str] = {(key,): key for key in ("title", "roles", "blocks")}
        for index, block in enumerate(form["blocks"]):
            fields["blocks", index] = block["form" if block.given("kind") else "table"].field_name
        return fields

    def queries(self, form: Field, entry: Data) -> list[TypedQuery]:
        return [
            TypedQuery(form["blocks"][str(index)]["table"], block["table"], only_reads=True)
            for index, block in enumerate(entry.get("blocks", ()))
            if block.get("table")
        ]

    def choices(self, app: App) -> Data:
        spec = app.latest.blueprint.app
        return audience_choices(spec) | {"block_kinds": _BLOCK_KINDS, "tools": [("", "Choose a tool"), *spec.tools]}


def _block(form: Field) -> Data:
    title = form.text("title").strip()
    if not form.given("kind"):
        return {"title": title, "table": tidy(form.text("table"))}
    if not form.given("form"):
        form["form"].reject("Choose a tool.")
    return {"title": title, "form": form.text("form"), "button": form.text("button").strip() or None}
