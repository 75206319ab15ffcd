"""The addresses of the report on Build evals, under /operator/."""

from django.urls import path

from evals.web.views import build_benchmark

app_name = "build_benchmark"
urlpatterns = [
    path("", build_benchmark.report, name="report"),
    path("<str:run>/<str:key>/", build_benchmark.sample, name="sample"),
]
