from django.urls import include, path

from blueprint.web.delivery import users, webhooks

_users = [path("", users.index, name="index"), path("remove/", users.remove, name="remove")]
_webhooks = [path("", webhooks.index, name="index"), path("<int:number>/remove/", webhooks.remove, name="remove")]
urlpatterns = [path("users/", include((_users, "users"))), path("webhooks/", include((_webhooks, "webhooks")))]
