from django.urls import path

from blueprint.web.manage import apps

urlpatterns = [path("", apps.home, name="home"), path("apps/new/", apps.new_app, name="new_app")]
