"""Signing in to the API with a token."""

from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from blueprint.accounts.access import membership_of_token
from blueprint.accounts.models import MemberRole, Membership
from blueprint.accounts.permissions import is_looking, refusal


class TokenRequest(HttpRequest):
    auth: Membership


class BearerToken(HttpBearer):
    """A token has its member's role of the moment. On every route, a viewer's can only read."""

    def authenticate(self, request: HttpRequest, token: str) -> Membership | None:
        member = membership_of_token(token)
        if member and not member.can_build and not is_looking(request.method):
            raise HttpError(403, refusal(member, MemberRole.BUILDER))
        return member
