"""Making, renaming and leaving a workspace."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render

from blueprint.accounts import teams
from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.web.form_state import FormState
from blueprint.web.page_context import WorkspaceRequest, workspace_page
from blueprint.web.responses import ask_first, done


@login_required
def new(request: WorkspaceRequest) -> HttpResponse:
    state = FormState.from_post(request.POST)
    try:
        teams.require_may_found(request.user)
        name = state.form["name"].one_line(100) if request.method == "POST" else None
        if name:
            teams.found_workspace(request.user, name)
            return done(request, f"“{name}” was created.")
    except teams.TeamChangeRefused as error:
        raise PermissionDenied(str(error)) from error
    return render(request, "workspace/new.html", {"form": state.form})


@workspace_page
def rename(request: WorkspaceRequest) -> HttpResponse:
    workspace = request.workspace
    state = FormState.from_post(request.POST) if request.method == "POST" else FormState({"name": workspace.name})
    name = state.form["name"].one_line(100) if request.method == "POST" else None
    if name:
        workspace.name = name
        workspace.save(update_fields=["name"])
        return done(request, "The workspace was renamed.", workspace.url("workspace:index"))
    context = {"form": state.form, "is_last_owner": teams.is_last_owner(request.member)}
    return render(request, "workspace/settings.html", context)


@workspace_page
@needs(to_change=MemberRole.VIEWER)
def leave(request: WorkspaceRequest) -> HttpResponse:
    back = request.workspace.url("workspace:index")
    if request.method != "POST":
        question = f"Leave “{request.workspace}”?"
        return ask_first(request, question, "You will need a new invitation to come back.", button="Leave", back=back)
    try:
        teams.leave(request.member)
    except teams.TeamChangeRefused as error:
        messages.error(request, str(error))
        return redirect(back)
    return done(request, f"You have left “{request.workspace}”.")
