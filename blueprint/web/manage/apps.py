"""The list of a builder's apps, the three ways to make one, and deleting one."""

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from blueprint.accounts.models import MemberRole, Membership
from blueprint.accounts.permissions import needs, refusal
from blueprint.accounts.teams import may_found
from blueprint.common.problems import InvalidFiles
from blueprint.runtime.live.live_data import LiveServer
from blueprint.spec.folder import APP_FILE
from blueprint.spec.yaml.writer import write_yaml
from blueprint.store import extensions
from blueprint.store.databases import forget_templates, key_of
from blueprint.store.example_app import create_example
from blueprint.store.models import App, LiveDatabase
from blueprint.store.versions import PushOutcome, push_folder
from blueprint.web.form_state import FormState
from blueprint.web.manage.archives import uploaded_files
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import done


@login_required
def home(request: AppRequest) -> HttpResponse:
    members = list(request.user.memberships.select_related("workspace").order_by("id"))
    apps = list(App.objects.filter(workspace__members__user=request.user).select_related("workspace"))
    if len(members) == len(apps) == 1 and "all" not in request.GET:
        return redirect(_first_page(apps[0]))
    listed = [(app, _first_page(app), app.url("versions:download")) for app in apps]
    context = {
        "places": [(each, [row for row in listed if row[0].workspace_id == each.workspace_id]) for each in members],
        "may_found": may_found(request.user),
    }
    return render(request, "blueprint/home.html", context)


@login_required
def new_app(request: AppRequest) -> HttpResponse:
    members = list(request.user.memberships.select_related("workspace").order_by("id"))
    member = _destination(members, request.GET.get("workspace"))
    start = request.POST.get("start")
    problems = []
    pushed = None
    state = FormState.from_post(request.POST) if start == "nothing" else FormState({"role": "member"})
    try:
        if start == "example":
            pushed = create_example(member)
        elif start == "zip":
            pushed = push_folder(member, uploaded_files(request), note="Uploaded", as_new=True)
        elif start == "nothing":
            pushed = _from_nothing(member, state)
    except InvalidFiles as invalid:
        problems = invalid.problems
    if pushed is None:
        places = {"chosen": member, "places": [each for each in members if each.can_build]}
        return render(request, "blueprint/new_app.html", {"form": state.form, "problems": problems, **places})
    url = pushed.app.url("agent:index") if start == "nothing" else _first_page(pushed.app)
    return done(request, f"“{pushed.app.name}” was created.", url, pushed.notes)


def _destination(members: list[Membership], slug: str | None) -> Membership:
    """The workspace that was asked for, or else the first in which they can build."""
    asked = [each for each in members if slug in (None, each.workspace.slug)]
    if not asked:
        raise Http404
    for member in asked:
        if member.can_build:
            return member
    raise PermissionDenied(refusal(asked[0], MemberRole.BUILDER))


def _from_nothing(member: Membership, state: FormState) -> PushOutcome | None:
    name = state.form["name"].one_line(200)
    role = state.form["role"].one_line(100)
    if state.errors:
        return None
    app = {"version": 1, "name": name, "roles": {role: {"user": {"email": "sam@example.com"}}}}
    return push_folder(member, {APP_FILE: write_yaml(app)}, note="A new app", as_new=True)


def _first_page(app: App) -> str:
    return app.url([item for item in extensions.navigation if item.group == "blueprint"][-1].url_name)


@app_page
@needs(to_look=MemberRole.OWNER)
def delete(request: AppRequest) -> HttpResponse:
    app = request.app
    state = FormState.from_post(request.POST)
    if request.method == "POST":
        if state.form.text("slug").strip() == app.slug:
            _delete(app)
            return done(request, f"Deleted “{app}”.")
        state.reject("slug", f"Type `{app.slug}` to delete the app.")
    return render(request, "blueprint/delete_app.html", {"form": state.form})


def _delete(app: App) -> None:
    """The live database goes last, so that a failure never leaves an app that has lost its data."""
    key = key_of(app)
    with transaction.atomic():
        app.lock()
        live = LiveDatabase.objects.filter(app=app)
        names = list(live.values_list("name", flat=True))
        live.delete()
        App.objects.filter(pk=app.pk).update(published=None)
        app.delete()
    for name in names:
        LiveServer(settings.DATABASE_URL).drop(name)
    forget_templates(key)
