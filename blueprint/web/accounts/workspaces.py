"""Making, renaming and leaving a workspace."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from blueprint.accounts import teams
from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.web.accounts.naming import typed_name
from blueprint.web.confirming import ask_first
from blueprint.web.form_state import FormState
from blueprint.web.page_context import WorkspaceRequest, workspace_page


@login_required
def new(request: WorkspaceRequest) -> HttpResponse:
    state = FormState.from_post(request.POST)
    try:
        teams.require_may_found(request.user)
        if request.method == "POST" and (name := typed_name(state)):
            teams.found_workspace(request.user, name)
            messages.success(request, f"“{name}” was created.")
            return redirect(f"{reverse('home')}?all")
    except teams.TeamChangeRefused as error:
        raise PermissionDenied(str(error)) from error
    return render(request, "workspace/new.html", {"form": state.form})


@workspace_page
def rename(request: WorkspaceRequest) -> HttpResponse:
    workspace = request.workspace
    state = FormState.from_post(request.POST) if request.method == "POST" else FormState({"name": workspace.name})
    if request.method == "POST" and (name := typed_name(state)):
        workspace.name = name
        workspace.save(update_fields=["name"])
        messages.success(request, "The workspace was renamed.")
        return redirect(workspace.url("workspace:index"))
    context = {"form": state.form, "is_last_owner": teams.is_last_owner(request.member)}
    return render(request, "workspace/settings.html", context)


@workspace_page
@needs(to_change=MemberRole.VIEWER)
def leave(request: WorkspaceRequest) -> HttpResponse:
    if request.method != "POST":
        question, back = f"Leave “{request.workspace}”?", request.workspace.url("workspace:index")
        return ask_first(request, question, "You will need a new invitation to come back.", button="Leave", back=back)
    try:
        teams.leave(request.member)
    except teams.TeamChangeRefused as error:
        messages.error(request, str(error))
        return redirect(request.workspace.url("workspace:index"))
    messages.success(request, f"You have left “{request.workspace}”.")
    return redirect(f"{reverse('home')}?all")
