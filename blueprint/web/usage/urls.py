from django.urls import path

from blueprint.credits.views import usage

app_name = "usage"
urlpatterns = [path("", usage, name="index")]
