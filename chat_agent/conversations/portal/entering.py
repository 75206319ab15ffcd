"""Accepting an invite, and signing in and out. An app's users have no passwords: a link proves the address."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from blueprint.common.text import is_email
from blueprint.delivery.queue import queue_link
from blueprint.delivery.users import find_link, use_link
from blueprint.spec.base import digest_of
from blueprint.store.models import Version
from blueprint.web.form_state import FormState
from chat_agent.conversations.portal.visitors import client_of, portal_page, session_key, signed_in_user
from chat_agent.conversations.store.rates import RateLimit, TooMany

_LINKS_FOR_AN_ADDRESS = RateLimit("link from", 10, 60)
_LINKS_FOR_A_PERSON = RateLimit("link to", 5, 3600)


@portal_page
def enter(request: HttpRequest, version: Version, key: str) -> HttpResponse:
    """Opening the link uses nothing up, because mail scanners open links. The button does."""
    app = version.app
    link = find_link(app, key)
    if link and link.role and link.role not in version.blueprint.app.roles:
        link = None
    if link and request.method != "POST":
        return _render(request, version, "enter", link=link)
    user = use_link(link) if link else None
    if user:
        request.session.cycle_key()
        rotate_token(request)
        request.session[session_key(app)] = user.pk
        return redirect(app.url("portal:chat"))
    return _render(request, version, "enter", status=410)


@portal_page
def sign_in(request: HttpRequest, version: Version) -> HttpResponse:
    app = version.app
    state = FormState.from_post(request.POST)
    status = 200
    email = state.form.text("email").strip()
    if request.method == "POST" and not is_email(email):
        state.reject("email", "This is not an email address.")
    elif request.method == "POST":
        try:
            _LINKS_FOR_AN_ADDRESS.spend(client_of(request, app))
            _LINKS_FOR_A_PERSON.spend(digest_of([app.pk, email.lower()]))
        except TooMany as error:
            state.reject("email", str(error))
            status = 429
        else:
            known = app.users.filter(email__iexact=email).first()
            if known:
                queue_link(app, known.email)
            # The same answer either way, so that nobody learns who uses the app.
            return _render(request, version, "sign_in", asked_for=email)
    user = signed_in_user(request, app)
    role_is_gone = user and user.role not in version.blueprint.app.roles
    return _render(request, version, "sign_in", status, form=state.form, role_is_gone=role_is_gone)


@require_POST
@portal_page
def sign_out(request: HttpRequest, version: Version) -> HttpResponse:
    request.session.pop(session_key(version.app), None)
    return redirect(version.app.url("portal:chat"))


def _render(request: HttpRequest, version: Version, name: str, status: int = 200, **context: Any) -> HttpResponse:
    context |= {"app": version.app, "app_name": version.blueprint.app.name}
    return render(request, f"chat/{name}.html", context, status=status)
