"""Roles: who talks to the app."""

from collections.abc import Mapping

from django.http import HttpResponse
from django.shortcuts import render

from blueprint.common.problems import KeyPath
from blueprint.common.text import plural
from blueprint.delivery.renames import as_published
from blueprint.spec.models import AppFile
from blueprint.store.models import App
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.entries import Kind
from blueprint.web.editors.queries import TypedQuery
from blueprint.web.editors.typed import tidy
from blueprint.web.form_state import Field
from blueprint.web.page_context import AppRequest, app_page


@app_page
def index(request: AppRequest) -> HttpResponse:
    app = request.app.latest.blueprint.app
    roles = [(name, role, list(app.tools_for(name))) for name, role in app.roles.items()]
    return render(request, "editors/roles.html", {"roles": roles})


class Roles(Kind):
    noun, namespace = "role", "roles"

    def to_form(self, entry: Data, app: AppFile) -> Data:
        return entry | {"email": entry.get("user", {}).get("email"), "public": "yes" * entry.get("public", False)}

    def from_form(self, form: Field) -> Data:
        email, is_public = form.text("email").strip(), bool(form.given("public"))
        if email and is_public:
            form["email"].reject("Nobody signs in to a public role. Clear this, or untick “Public”.")
        return {
            "instructions": tidy(form.text("instructions")),
            "user": {"email": email} if email and not is_public else None,
            "profile": tidy(form.text("profile")) or None,
            "public": is_public,
        }

    def fields(self, form: Field) -> Mapping[KeyPath, str]:
        return {("user",): "email", ("profile",): "profile"}

    def queries(self, form: Field, entry: Data) -> list[TypedQuery]:
        return [TypedQuery(form["profile"], entry["profile"])] if entry.get("profile") else []

    def left_behind(self, app: App, name: str) -> list[str]:
        count = app.users.filter(role=as_published(app.latest, "roles", name)).count()
        advice = f"The role `{name}` has {plural(count, 'user')}, who will need a new invite once you publish."
        return [advice] if count else []
