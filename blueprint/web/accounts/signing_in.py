"""Signing in: with an operator's link, with a password, or after resetting it."""

from typing import Any

from allauth.account import views as allauth
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from blueprint.accounts.access import mark_proven, use_sign_in_link
from blueprint.delivery.account_mail import can_mail


@require_GET
@never_cache
def sign_in_link(request: HttpRequest, key: str) -> HttpResponse:
    if user := use_sign_in_link(key):
        login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "account/link_used.html", status=410)
    return redirect("home")


class _WithSiteOptions:
    @property
    def extra_context(self) -> dict[str, bool]:
        return {"can_mail": can_mail(), "can_sign_up": settings.SIGN_UP_IS_OPEN}


class SignIn(_WithSiteOptions, allauth.LoginView):  # type: ignore[misc]
    pass


class AskForReset(_WithSiteOptions, allauth.PasswordResetView):  # type: ignore[misc]
    pass


class Reset(allauth.PasswordResetFromKeyView):  # type: ignore[misc]
    success_url = reverse_lazy("account_login")

    def form_valid(self, form: Any) -> Any:
        mark_proven(self.reset_user)
        return super().form_valid(form)
