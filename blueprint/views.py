from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from blueprint import extensions
from blueprint.models import App
from blueprint.pages import AppRequest, app_page


@login_required
def home(request: AppRequest) -> HttpResponse:
    apps = list(App.objects.filter(workspace__members__user=request.user).select_related("workspace"))
    landing = extensions.blueprint_navigation[-1].url_name
    if len(apps) == 1 and "all" not in request.GET:
        return redirect(apps[0].url(landing))
    return render(request, "blueprint/home.html", {"apps": [(app, app.url(landing)) for app in apps]})


@app_page
def overview(request: AppRequest) -> HttpResponse:
    blueprint = request.app.latest.blueprint
    spec = blueprint.app
    tools = [
        (name, tool, [role for role in spec.roles if name in spec.tools_for(role)]) for name, tool in spec.tools.items()
    ]
    return render(
        request, "blueprint/overview.html", {"spec": spec, "tools": tools, "migrations": blueprint.migrations}
    )
