from django.http import HttpResponse
from django.urls import URLResolver, include, path

# Placeholders, to be replaced.
urlpatterns: list[URLResolver] = [
    path("blueprint/agent/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "agent"))),
    path("blueprint/roles/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "roles"))),
    path("blueprint/tools/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "tools"))),
    path("blueprint/data/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "data"))),
    path("blueprint/outbound/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "outbound"))),
    path("blueprint/pages/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "pages"))),
]
