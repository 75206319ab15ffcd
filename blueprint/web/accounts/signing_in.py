"""Signing in: with an operator's link, with a password, after resetting it, or by accepting an invitation."""

from typing import Any

from allauth.account import views as allauth
from allauth.account.fields import SetPasswordField
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from blueprint.accounts.access import mark_proven, use_sign_in_link
from blueprint.accounts.models import User
from blueprint.accounts.teams import TeamChangeRefused
from blueprint.delivery import workspace_invitations
from blueprint.delivery.account_mail import can_mail
from blueprint.web.responses import done

_SITE_OPTIONS = {"can_mail": can_mail, "can_sign_up": lambda: settings.SIGN_UP_IS_OPEN}
sign_in = allauth.LoginView.as_view(extra_context=_SITE_OPTIONS)
ask_for_reset = allauth.PasswordResetView.as_view(extra_context=_SITE_OPTIONS)


@require_GET
@never_cache
def sign_in_link(request: HttpRequest, key: str) -> HttpResponse:
    user = use_sign_in_link(key)
    if user:
        login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "account/link_used.html", status=410)
    return redirect("home")


class Reset(allauth.PasswordResetFromKeyView):  # type: ignore[misc]
    success_url = reverse_lazy("account_login")

    def form_valid(self, form: Any) -> Any:
        mark_proven(self.reset_user)
        return super().form_valid(form)


class _NewAccount(forms.Form):
    password = SetPasswordField(label="Choose a password")


@never_cache
@sensitive_post_parameters()
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    """Opening the link uses nothing up, because mail scanners open links. The button does."""
    found = workspace_invitations.find(key)
    if found is None:
        return render(request, "account/invitation_gone.html", status=410)
    user = request.user if isinstance(request.user, User) else None
    is_theirs = user is not None and user.email == found.email
    is_posted = request.method == "POST"
    form = None
    if not user and workspace_invitations.lets_in(found):
        form = _NewAccount(request.POST if is_posted else None)
    try:
        if is_posted and user and is_theirs:
            workspace_invitations.accept(found, user)
        elif form and form.is_valid():
            login(request, workspace_invitations.accept_with_password(found, form.cleaned_data["password"]))
        else:
            context = {"invitation": found, "is_theirs": is_theirs, "form": form}
            return render(request, "account/invitation.html", context, status=403 if is_posted and not form else 200)
    except TeamChangeRefused as error:
        messages.error(request, str(error))
        return redirect(request.path)
    return done(request, f"You have joined “{found.workspace}”.")
