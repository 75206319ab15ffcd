"""An app's own address: who is there, one of its users or a member of the public, and how they sign in and out.

An app's users have no passwords: a link proves the address.
"""

import secrets
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from blueprint.common.text import clean_text, is_email
from blueprint.delivery.models import AppUser
from blueprint.delivery.queue import queue_link
from blueprint.delivery.users import find_link, use_link
from blueprint.runtime.app import Caller
from blueprint.spec.base import digest_of
from blueprint.store.models import App, Version
from blueprint.web.form_state import FormState
from chat_agent.conversations.models import Channel
from chat_agent.conversations.store.conversations import Speaker
from chat_agent.conversations.store.rates import RateLimit, TooMany
from chat_agent.conversations.views.visit import Action, Visit

View = Callable[..., HttpResponse]
_DAY = 86_400
_FOR_A_USER = {
    "message": RateLimit("message", 30, 60),
    "form": RateLimit("form", 60, 60),
    "look": RateLimit("look", 300, 60),
}
_FOR_AN_ADDRESS = {
    "message": RateLimit("message", 10, 60),
    "form": RateLimit("form", 10, 60),
    "look": RateLimit("look", 60, 60),
}
# Messages cost model calls and forms send mail, so many addresses together have a ceiling too.
_FOR_THE_PUBLIC = {"message": RateLimit("public message", 1000, _DAY), "form": RateLimit("public form", 1000, _DAY)}
_LINKS_FOR_AN_ADDRESS = RateLimit("link from", 10, 60)
_LINKS_FOR_A_PERSON = RateLimit("link to", 5, 3600)


def portal_page(view: View) -> View:
    """Gives the view the published version. An app that has none does not exist."""

    @never_cache
    @wraps(view)
    def found(request: HttpRequest, workspace: str, app: str, **arguments: Any) -> HttpResponse:
        apps = App.objects.select_related("workspace", "published").defer("published__files")
        hosted = apps.filter(workspace__slug=clean_text(workspace), slug=clean_text(app)).first()
        if hosted is None or hosted.published is None:
            return render(request, "404.html", {"portal": {"home": None}}, status=404)
        hosted.published.app = hosted
        with timezone.override(hosted.published.blueprint.app.zone):
            return view(request, hosted.published, **arguments)

    return found


def as_visitor(view: View) -> View:
    @portal_page
    def visited(request: HttpRequest, version: Version, **arguments: Any) -> HttpResponse:
        visit = _users_visit(request, version) or _public_visit(request, version)
        if visit:
            return view(request, visit, **arguments)
        if request.headers.get("HX-Request"):
            return HttpResponseClientRefresh()
        return redirect(version.app.url("portal:sign_in"))

    return visited


def _session_key(app: App) -> str:
    return f"app_user {app.pk}"


def _signed_in_user(request: HttpRequest, app: App) -> AppUser | None:
    return app.users.filter(pk=request.session.get(_session_key(app), 0)).first()


def _client_of(request: HttpRequest, app: App) -> str:
    return f"{app.pk} {request.META['REMOTE_ADDR']}"


def _users_visit(request: HttpRequest, version: Version) -> Visit | None:
    user = _signed_in_user(request, version.app)
    if user is None or user.role not in version.blueprint.app.roles:
        return None
    speaker = Speaker(Channel.USER, f"user:{user.pk}", Caller(user.role, user.email))
    return Visit(version.app, version, speaker, lambda action: _FOR_A_USER[action].spend(speaker.owner))


def _public_visit(request: HttpRequest, version: Version) -> Visit | None:
    roles = version.blueprint.app.roles
    public = [name for name, role in roles.items() if role.public]
    if not public:
        return None
    role = request.GET["role"] if request.GET.get("role") in public else public[0]
    # Only someone who does something gets a session, so that crawlers leave no rows.
    if request.method == "POST":
        request.session.setdefault("visitor", secrets.token_hex(16))
    visitor = request.session.get("visitor")
    speaker = Speaker(Channel.PUBLIC, f"visitor:{visitor}", Caller(role, None))
    frame = {"public_roles": public if len(public) > 1 else [], "can_sign_in": len(public) < len(roles)}
    query = {} if role == public[0] else {"role": role}
    return Visit(version.app, version, speaker, partial(_spend_publicly, request, version.app), query, frame)


def _spend_publicly(request: HttpRequest, app: App, action: Action) -> None:
    _FOR_AN_ADDRESS[action].spend(_client_of(request, app))
    if action in _FOR_THE_PUBLIC:
        _FOR_THE_PUBLIC[action].spend(app.pk)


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
        request.session[_session_key(app)] = user.pk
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
            _LINKS_FOR_AN_ADDRESS.spend(_client_of(request, app))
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
    user = _signed_in_user(request, app)
    role_is_gone = user and user.role not in version.blueprint.app.roles
    return _render(request, version, "sign_in", status, form=state.form, role_is_gone=role_is_gone)


@require_POST
@portal_page
def sign_out(request: HttpRequest, version: Version) -> HttpResponse:
    request.session.pop(_session_key(version.app), None)
    return redirect(version.app.url("portal:chat"))


def _render(request: HttpRequest, version: Version, name: str, status: int = 200, **context: Any) -> HttpResponse:
    context |= {"app": version.app, "app_name": version.blueprint.app.name}
    return render(request, f"chat/{name}.html", context, status=status)
