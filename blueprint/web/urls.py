from django.urls import include, path

from blueprint.web.manage import archives, deleting, history, publish, secrets

_versions = [
    path("", history.index, name="index"),
    path("compare/", history.compare, name="compare"),
    path("<int:number>/restore/", history.restore, name="restore"),
    path("publish/", publish.publish_page, name="publish"),
    path("download/", archives.download, name="download"),
    path("upload/", archives.upload, name="upload"),
    path("delete-app/", deleting.delete, name="delete_app"),
]
_secrets = [
    path("", secrets.index, name="index"),
    path("new/", secrets.add, name="add"),
    path("<str:name>/", secrets.edit, name="edit"),
    path("<str:name>/delete/", secrets.delete, name="delete"),
]
urlpatterns = [
    path("versions/", include((_versions, "versions"))),
    path("secrets/", include((_secrets, "secrets"))),
]
