from django.urls import include, path

from blueprint import health
from blueprint.site.api import api, no_such_route
from blueprint.site.errors import server_error

handler500 = server_error
urlpatterns = [
    path("", include("blueprint.manage.app_urls")),
    path("healthz", health.healthz),
    path("api/v1/", api.urls),
    path("api/v1/<path:route>", no_such_route),
    path("operator/build-evals/", include("evals.build_evals.urls")),
    path("", include("blueprint.accounts.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.editors.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.manage.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.trying.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.delivery.urls")),
    path("w/<str:workspace>/<str:app>/", include("chat_agent.urls")),
    path("workspaces/<str:workspace>/usage/", include("blueprint.credits.urls")),
    path("workspaces/<str:workspace>/models/", include("chat_agent.views.workspace_models")),
    path("a/<str:workspace>/<str:app>/", include("chat_agent.portal.urls")),
    path("w/<str:workspace>/<str:app>/", include("evals.urls")),
]
