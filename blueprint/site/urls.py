from django.urls import include, path

from blueprint.site.api import api, no_such_route
from blueprint.site.errors import server_error
from blueprint.site.health import healthz

handler500 = server_error
urlpatterns = [
    path("", include("blueprint.web.manage.app_urls")),
    path("healthz", healthz),
    path("api/v1/", api.urls),
    path("api/v1/<path:route>", no_such_route),
    path("operator/build-evals/", include("evals.web.operator_urls")),
    path("", include("blueprint.web.accounts.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.web.editors.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.web.manage.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.web.trying.urls")),
    path("w/<str:workspace>/<str:app>/", include("blueprint.web.delivery.urls")),
    path("w/<str:workspace>/<str:app>/", include("chat_agent.urls")),
    path("workspaces/<str:workspace>/usage/", include("blueprint.web.usage.urls")),
    path("workspaces/<str:workspace>/models/", include("chat_agent.billing.views")),
    path("a/<str:workspace>/<str:app>/", include("chat_agent.conversations.portal.urls")),
    path("w/<str:workspace>/<str:app>/", include("evals.web.urls")),
]
