from django.urls import include, path

from blueprint import health, views
from blueprint.site.api import api, no_such_route

urlpatterns = [
    path("", views.home, name="home"),
    path("healthz", health.healthz),
    path("api/v1/", api.urls),
    path("api/v1/<path:route>", no_such_route),
    path("accounts/", include("blueprint.accounts.urls")),
    path("w/<str:workspace>/<str:app>/blueprint/", views.overview, name="overview"),
    path("w/<str:workspace>/<str:app>/", include("evals.urls")),
]
