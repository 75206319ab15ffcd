"""What every page of an app shares: who may see it, and its navigation."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, resolve_url
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from blueprint import extensions
from blueprint.accounts.models import User
from blueprint.models import App


class AppRequest(HttpRequest):
    """A request that `app_page` has let through."""

    user: User
    app: App


def app_page(view: Callable[Concatenate[AppRequest, ...], HttpResponse]) -> Callable[..., HttpResponse]:
    """Needs sign-in. An app in somebody else's workspace does not exist."""

    @wraps(view)
    def guarded(request: Any, workspace: str, app: str, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.htmx:
                return HttpResponseClientRefresh()
            return redirect_to_login(request.get_full_path(), resolve_url("account_login"))
        mine = App.objects.filter(workspace__members__user=request.user).select_related("workspace")
        request.app = get_object_or_404(mine, workspace__slug=workspace, slug=app)
        with timezone.override(request.app.latest.blueprint.app.zone):
            return view(request, **arguments)

    return guarded


def next_page(request: HttpRequest) -> str | None:
    """Where the posted form asks to go back to, if that is on this site."""
    path = request.POST.get("next", "")
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else None


def app_context(request: HttpRequest) -> dict[str, Any]:
    app: App | None = getattr(request, "app", None)
    if app is None or request.resolver_match is None:
        return {}
    section = request.resolver_match.view_name.partition(":")[0]
    navigation: dict[str, list[dict[str, Any]]] = {"use": [], "blueprint": [], "manage": []}
    for item in extensions.navigation:
        is_current = item.url_name.partition(":")[0] == section
        navigation[item.group].append({"label": item.label, "url": app.url(item.url_name), "current": is_current})
    return {"app": app, "navigation": navigation}
