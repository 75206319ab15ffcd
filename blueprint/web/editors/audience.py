"""Who may use a tool or see a page, and which rows it sees.

It is everyone only when the builder says so, never for want of a tick.
"""

from blueprint.spec.models import AppFile
from blueprint.web.editors.app_file import Data
from blueprint.web.form_state import Field

_AUDIENCES = (("everyone", "Everyone who is signed in"), ("some", "Only some roles"))


def audience_to_form(entry: Data, app: AppFile) -> Data:
    ticked = [name for name in app.roles if name in entry.get("roles", ())]
    as_owner = "yes" if entry.get("as_owner") else ""
    return {"audience": "some" if "roles" in entry else "everyone", "roles": ticked, "as_owner": as_owner}


def audience_from_form(form: Field) -> Data:
    rights = {"as_owner": True} if form.given("as_owner") else {}
    if form.text("audience") == "everyone":
        return rights
    if not form["roles"].field_ticked:
        form["roles"].reject("Tick at least one role.")
    return {"roles": form["roles"].field_ticked, **rights}


def audience_choices(app: AppFile) -> Data:
    roles = [(name, f"{name} (public)" if role.public else name) for name, role in app.roles.items()]
    return {"audiences": _AUDIENCES, "roles": roles}
