"""API tokens. Each member keeps their own, and an owner sees everyone's."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from blueprint.accounts.access import issue_token
from blueprint.accounts.models import ApiToken, MemberRole, Membership
from blueprint.accounts.permissions import needs
from blueprint.web.accounts.naming import typed_name
from blueprint.web.confirming import ask_first
from blueprint.web.form_state import FormState
from blueprint.web.page_context import WorkspaceRequest, workspace_page

_MOST_TOKENS = 50


@never_cache
@workspace_page
@needs(to_change=MemberRole.VIEWER)
def index(request: WorkspaceRequest) -> HttpResponse:
    state, made = FormState.from_post(request.POST), None
    if request.method == "POST" and (name := typed_name(state)):
        if request.member.tokens.count() >= _MOST_TOKENS:
            state.reject("name", f"You may have at most {_MOST_TOKENS} tokens here. Revoke one first.")
        elif request.member.tokens.filter(name=name).exists():
            # Reloading the page that shows a new token sends its form again.
            state.reject("name", "You already have a token of this name. Revoke it, or choose another name.")
        else:
            state, made = FormState({}), issue_token(request.member, name)
    tokens = _within_reach(request.member).select_related("membership__user").order_by("-id")
    return render(request, "workspace/tokens.html", {"form": state.form, "made": made, "tokens": tokens})


@workspace_page
@needs(to_change=MemberRole.VIEWER)
def revoke(request: WorkspaceRequest, token: int) -> HttpResponse:
    revoked = get_object_or_404(_within_reach(request.member), pk=token)
    if request.method != "POST":
        question, back = f"Revoke “{revoked.name}”?", request.workspace.url("tokens:index")
        return ask_first(request, question, "Whatever uses this token stops working.", button="Revoke", back=back)
    revoked.delete()
    messages.success(request, f"“{revoked.name}” no longer works.")
    return redirect(request.workspace.url("tokens:index"))


def _within_reach(member: Membership) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(membership__workspace=member.workspace) if member.is_owner else member.tokens.all()
