"""API tokens. Each member keeps their own, and an owner sees everyone's."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from blueprint.accounts.access import issue_token
from blueprint.accounts.models import ApiToken, MemberRole, Membership
from blueprint.accounts.permissions import needs
from blueprint.web.form_state import FormState
from blueprint.web.page_context import WorkspaceRequest, workspace_page
from blueprint.web.responses import ask_first, done

_MOST_TOKENS = 50


@never_cache
@workspace_page
@needs(to_change=MemberRole.VIEWER)
def index(request: WorkspaceRequest) -> HttpResponse:
    state = FormState.from_post(request.POST)
    name = state.form["name"].one_line(100) if request.method == "POST" else None
    made = None
    if name:
        if request.member.tokens.count() >= _MOST_TOKENS:
            state.reject("name", f"You may have at most {_MOST_TOKENS} tokens here. Revoke one first.")
        elif request.member.tokens.filter(name=name).exists():
            # Reloading the page that shows a new token sends its form again.
            state.reject("name", "You already have a token of this name. Revoke it, or choose another name.")
        else:
            made = issue_token(request.member, name)
            state = FormState({})
    tokens = _tokens_seen_by(request.member).select_related("membership__user").order_by("-id")
    return render(request, "workspace/tokens.html", {"form": state.form, "made": made, "tokens": tokens})


@workspace_page
@needs(to_change=MemberRole.VIEWER)
def revoke(request: WorkspaceRequest, token: int) -> HttpResponse:
    revoked = get_object_or_404(_tokens_seen_by(request.member), pk=token)
    back = request.workspace.url("tokens:index")
    if request.method != "POST":
        question = f"Revoke “{revoked.name}”?"
        return ask_first(request, question, "Whatever uses this token stops working.", button="Revoke", back=back)
    revoked.delete()
    return done(request, f"“{revoked.name}” no longer works.", back)


def _tokens_seen_by(member: Membership) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(membership__workspace=member.workspace) if member.is_owner else member.tokens.all()
