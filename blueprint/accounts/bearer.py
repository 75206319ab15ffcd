from django.http import HttpRequest
from ninja.security import HttpBearer

from blueprint.accounts.access import membership_of_token
from blueprint.accounts.models import Membership


class TokenRequest(HttpRequest):
    auth: Membership


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Membership | None:
        return membership_of_token(token)
