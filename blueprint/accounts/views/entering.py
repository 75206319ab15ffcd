from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from blueprint.accounts.access import use_sign_in_link


@require_GET
@never_cache
def sign_in_link(request: HttpRequest, key: str) -> HttpResponse:
    if user := use_sign_in_link(key):
        login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "account/link_used.html", status=410)
    return redirect("home")
