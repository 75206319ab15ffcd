from django.urls import path

from blueprint.web.usage.views import usage

app_name = "usage"
urlpatterns = [path("", usage, name="index")]
