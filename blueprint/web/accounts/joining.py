"""The page that an invitation's link opens."""

from allauth.account.fields import SetPasswordField
from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from blueprint.accounts.models import User
from blueprint.accounts.teams import TeamChangeRefused
from blueprint.delivery import workspace_invitations
from blueprint.web.responses import done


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
