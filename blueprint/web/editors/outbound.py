"""Outbound: the notifications and signals that code may send."""

import re
from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import render

from blueprint.common.problems import KeyPath
from blueprint.spec.renames.mentions import referrers
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.entries import Kind
from blueprint.web.editors.typed import tidy
from blueprint.web.form_state import Field
from blueprint.web.page_context import AppRequest, app_page

_UNCLOSED = re.compile(r"\{\{(?![^{}]*\}\})(?!\{)")


@app_page
def index(request: AppRequest) -> HttpResponse:
    app = request.app.latest.blueprint.app.as_data()
    context = {
        section: [(name, entry, referrers(app, section, name)) for name, entry in app.get(section, {}).items()]
        for section in ("notifications", "signals")
    }
    return render(request, "editors/outbound.html", context)


class Notifications(Kind):
    noun, namespace = "notification", "outbound"

    def from_form(self, form: Field) -> Data:
        if not form.given("subject"):
            form["subject"].reject("Give it a subject.")
        for key in ("subject", "body"):
            if _UNCLOSED.search(form.text(key)):
                form[key].reject("A `{{` is not closed. Write a value as `{{ name }}`, with two braces on each side.")
        return {"subject": form.text("subject").strip(), "body": tidy(form.text("body"))}

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        return {("subject",): "subject", ("body",): "body"}


class Signals(Kind):
    noun, namespace = "signal", "outbound"

    def from_form(self, form: Field) -> Data:
        return {"description": tidy(form.text("description"))}

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        return {("description",): "description"}
