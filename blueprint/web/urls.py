from django.urls import include, path

from blueprint.web import usage_page
from blueprint.web.delivery import users, webhooks
from blueprint.web.manage import apps, archives, history, publish, secrets
from blueprint.web.trying.views import try_page, try_tool

_versions = [
    path("", history.index, name="index"),
    path("compare/", history.compare, name="compare"),
    path("<int:number>/restore/", history.restore, name="restore"),
    path("publish/", publish.publish_page, name="publish"),
    path("download/", archives.download, name="download"),
    path("upload/", archives.upload, name="upload"),
    path("delete-app/", apps.delete, name="delete_app"),
]
_secrets = [
    path("", secrets.index, name="index"),
    path("new/", secrets.add, name="add"),
    path("<str:name>/", secrets.edit, name="edit"),
    path("<str:name>/delete/", secrets.delete, name="delete"),
]
_tries = [path("tools/<str:name>/", try_tool, name="tool"), path("pages/<str:name>/", try_page, name="page")]
_users = [path("", users.index, name="index"), path("remove/", users.remove, name="remove")]
_webhooks = [path("", webhooks.index, name="index"), path("<int:number>/remove/", webhooks.remove, name="remove")]
_of_an_app = [
    path("", include("blueprint.web.editors.urls")),
    path("versions/", include((_versions, "versions"))),
    path("secrets/", include((_secrets, "secrets"))),
    path("try/", include((_tries, "try"))),
    path("users/", include((_users, "users"))),
    path("webhooks/", include((_webhooks, "webhooks"))),
]
urlpatterns = [
    path("", apps.home, name="home"),
    path("apps/new/", apps.new_app, name="new_app"),
    path("", include("blueprint.web.accounts.urls")),
    path("w/<str:workspace>/<str:app>/", include(_of_an_app)),
    path("workspaces/<str:workspace>/usage/", include(([path("", usage_page.usage, name="index")], "usage"))),
]
