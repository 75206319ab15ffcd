from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from blueprint import extensions
from blueprint.models import App
from blueprint.pages import AppRequest


@login_required
def home(request: AppRequest) -> HttpResponse:
    apps = list(App.objects.filter(workspace__members__user=request.user).select_related("workspace"))
    landing = [item for item in extensions.navigation if item.group == "blueprint"][-1].url_name
    if len(apps) == 1 and "all" not in request.GET:
        return redirect(apps[0].url(landing))
    return render(request, "blueprint/home.html", {"apps": [(app, app.url(landing)) for app in apps]})
