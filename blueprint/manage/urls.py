from django.http import HttpResponse
from django.urls import URLResolver, include, path

# Placeholders, to be replaced.
urlpatterns: list[URLResolver] = [
    path(
        "versions/",
        include(
            (
                [
                    path("", lambda r, **k: HttpResponse(), name="index"),
                    path("publish/", lambda r, **k: HttpResponse(), name="publish"),
                ],
                "versions",
            )
        ),
    ),
    path("secrets/", include(([path("", lambda r, **k: HttpResponse(), name="index")], "secrets"))),
]
