from django.urls import path

from evals.build_evals import views

app_name = "build_evals"
urlpatterns = [path("", views.report, name="report"), path("<str:run>/<str:key>/", views.sample, name="sample")]
