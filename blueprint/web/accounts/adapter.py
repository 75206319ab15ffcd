"""Fits allauth to this site: its mail, its links, and how it counts wrong passwords."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import render
from django.urls import reverse

from blueprint.delivery.account_mail import NotMailed, send_account_mail


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return settings.SIGN_UP_IS_OPEN

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("home")

    def get_client_ip(self, request: HttpRequest) -> str:
        return str(request.META["REMOTE_ADDR"])

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """allauth's own includes the Host header, so each port number would get its own five guesses."""
        return credentials.get("email", credentials.get("username", "")).lower()

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        name = template_prefix.rpartition("/")[2].removesuffix("_signup")
        # allauth builds its links from the Host header, which whoever asks for the mail chooses.
        links = {key: settings.SITE_URL + urlsplit(url).path for key, url in context.items() if key.endswith("_url")}
        try:
            send_account_mail(name, email, links)
        except NotMailed as error:
            page = render(self.request, "account/not_mailed.html", {"reason": error}, status=503)
            raise ImmediateHttpResponse(page) from error
