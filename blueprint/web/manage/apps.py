"""The builder's apps, and the three ways to make another."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from blueprint.accounts.models import MemberRole, Membership
from blueprint.accounts.permissions import refusal
from blueprint.accounts.teams import may_found
from blueprint.common.problems import InvalidFiles
from blueprint.spec.folder import APP_FILE
from blueprint.spec.yaml.writer import write_yaml
from blueprint.store import extensions
from blueprint.store.example_app import create_example
from blueprint.store.models import App
from blueprint.store.versions import PushOutcome, create_app
from blueprint.web.form_state import FormState
from blueprint.web.manage.archives import uploaded_files
from blueprint.web.page_context import AppRequest

_LONGEST = {"name": 200, "role": 100}


@login_required
def home(request: AppRequest) -> HttpResponse:
    members = list(request.user.memberships.select_related("workspace").order_by("id"))
    apps = list(App.objects.filter(workspace__members__user=request.user).select_related("workspace"))
    if len(members) == len(apps) == 1 and "all" not in request.GET:
        return redirect(_landing(apps[0]))
    listed = [(app, _landing(app), app.url("versions:download")) for app in apps]
    context = {
        "places": [(each, [row for row in listed if row[0].workspace_id == each.workspace_id]) for each in members],
        "may_found": may_found(request.user),
    }
    return render(request, "blueprint/home.html", context)


@login_required
def new_app(request: AppRequest) -> HttpResponse:
    members = list(request.user.memberships.select_related("workspace").order_by("id"))
    member = _destination(members, request.GET.get("workspace"))
    start, problems, pushed = request.POST.get("start"), [], None
    state = FormState.from_post(request.POST) if start == "nothing" else FormState({"role": "member"})
    try:
        if start == "example":
            pushed = create_example(member)
        elif start == "zip":
            pushed = create_app(member, uploaded_files(request), note="Uploaded")
        elif start == "nothing":
            pushed = _from_nothing(member, state)
    except InvalidFiles as invalid:
        problems = invalid.problems
    if pushed is None:
        places = {"chosen": member, "places": [each for each in members if each.can_build]}
        return render(request, "blueprint/new_app.html", {"form": state.form, "problems": problems, **places})
    messages.success(request, f"“{pushed.app.name}” was created.")
    for note in pushed.notes:
        messages.warning(request, note)
    return redirect(pushed.app.url("agent:index") if start == "nothing" else _landing(pushed.app))


def _destination(members: list[Membership], slug: str | None) -> Membership:
    """The workspace that was asked for, or else the first in which they can build."""
    asked = [each for each in members if slug in (None, each.workspace.slug)]
    if not asked:
        raise Http404
    if found := next((each for each in asked if each.can_build), None):
        return found
    raise PermissionDenied(refusal(asked[0], MemberRole.BUILDER))


def _from_nothing(member: Membership, state: FormState) -> PushOutcome | None:
    typed = {key: " ".join(state.form.text(key).split()) for key in _LONGEST}
    for key, text in typed.items():
        if not 0 < len(text) <= _LONGEST[key]:
            state.reject(key, f"Use at most {_LONGEST[key]} characters." if text else "Fill this in.")
    if state.errors:
        return None
    app = {"version": 1, "name": typed["name"], "roles": {typed["role"]: {"user": {"email": "sam@example.com"}}}}
    return create_app(member, {APP_FILE: write_yaml(app)}, note="A new app")


def _landing(app: App) -> str:
    return app.url([item for item in extensions.navigation if item.group == "blueprint"][-1].url_name)
