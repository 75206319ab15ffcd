from django.urls import include, path

from blueprint.web.trying import views

_tries = [
    path("tools/<str:name>/", views.try_tool, name="tool"),
    path("pages/<str:name>/", views.try_page, name="page"),
]
urlpatterns = [path("try/", include((_tries, "try")))]
