"""Making, renaming and leaving a workspace, and who is in it or invited to it."""

from allauth.core import ratelimit
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import validate_email
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from blueprint.accounts import teams
from blueprint.accounts.models import MemberRole
from blueprint.accounts.permissions import needs
from blueprint.common.text import is_email
from blueprint.delivery import workspace_invitations
from blueprint.delivery.account_mail import NotMailed, can_mail
from blueprint.web.form_state import FormState
from blueprint.web.page_context import WorkspaceRequest, workspace_page
from blueprint.web.responses import ask_first, done

_CHOOSE_A_ROLE = "Choose viewer, builder or owner."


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


@never_cache
@workspace_page
def members(request: WorkspaceRequest) -> HttpResponse:
    workspace = request.workspace
    state = FormState({"role": MemberRole.BUILDER.value})
    handed = None
    if request.method == "POST":
        posted = FormState.from_post(request.POST)
        email = posted.form.text("email").strip().lower()
        link = _invite(request, posted, email)
        if posted.errors:
            state = posted
        elif link:
            handed = {"email": email, "link": link}
        else:
            return done(request, f"An invitation was sent to {email}.", workspace.url("members:index"))
    context = {
        "form": state.form,
        "handed": handed,
        "can_mail": can_mail(),
        "days": workspace_invitations.LIFETIME.days,
        "roles": MemberRole.choices,
        "members": workspace.members.select_related("user").order_by("user__email"),
        "invitations": workspace.invitations.filter(expires_at__gt=timezone.now()).order_by("email"),
        "is_last_owner": teams.is_last_owner(request.member),
    }
    return render(request, "workspace/members.html", context)


def _invite(request: WorkspaceRequest, state: FormState, email: str) -> str | None:
    """Returns the link to pass on by hand, if it could not be mailed. A refusal is placed on the form."""
    if not _is_address(email):
        state.reject("email", "This is not an email address.")
    elif state.form.text("role") not in MemberRole.values:
        state.reject("role", _CHOOSE_A_ROLE)
    elif not ratelimit.consume(request, action="invite", key=request.workspace.slug):
        state.reject("email", "This workspace has sent too many invitations for one day. Try again tomorrow.")
    else:
        try:
            return workspace_invitations.invite(request.member, email, MemberRole(state.form.text("role")))
        except (teams.TeamChangeRefused, NotMailed) as error:
            state.reject("email", f"No invitation was made. {error}")
    return None


def _is_address(email: str) -> bool:
    """Whether the sign-in form would take it too."""
    try:
        validate_email(email)
    except ValidationError:
        return False
    return is_email(email)


@workspace_page
@require_POST
def change_role(request: WorkspaceRequest, member: int) -> HttpResponse:
    changed = get_object_or_404(request.workspace.members, pk=member)
    role = request.POST.get("role", "")
    try:
        if role not in MemberRole.values:
            raise teams.TeamChangeRefused(_CHOOSE_A_ROLE)
        teams.change_role(request.member, changed, MemberRole(role))
        messages.success(request, f"The role of {changed.user} is now {role}.")
    except teams.TeamChangeRefused as error:
        messages.error(request, str(error))
    return redirect(request.workspace.url("members:index"))


@workspace_page
@needs(to_look=MemberRole.OWNER)
def remove_member(request: WorkspaceRequest, member: int) -> HttpResponse:
    removed = get_object_or_404(request.workspace.members.exclude(pk=request.member.pk), pk=member)
    back = request.workspace.url("members:index")
    if request.method != "POST":
        consequence = "Their tokens stop working, and they need a new invitation to come back. What they built stays."
        return ask_first(request, f"Remove {removed.user}?", consequence, button="Remove", back=back)
    try:
        teams.remove_member(request.member, removed)
        messages.success(request, f"{removed.user} was removed, and their tokens no longer work.")
    except teams.TeamChangeRefused as error:
        messages.error(request, str(error))
    return redirect(back)


@workspace_page
@needs(to_look=MemberRole.OWNER)
def withdraw(request: WorkspaceRequest, invitation: int) -> HttpResponse:
    withdrawn = get_object_or_404(request.workspace.invitations, pk=invitation)
    back = request.workspace.url("members:index")
    if request.method != "POST":
        question = f"Withdraw the invitation to {withdrawn.email}?"
        return ask_first(request, question, "Its link stops working.", button="Withdraw", back=back)
    withdrawn.delete()
    return done(request, f"The invitation to {withdrawn.email} was withdrawn.", back)
