from django.http import HttpResponse
from django.urls import URLResolver, include, path

# Placeholders, to be replaced.
urlpatterns: list[URLResolver] = [
    path(
        "try/",
        include(
            (
                [
                    path("tools/<str:name>/", lambda r, **k: HttpResponse(), name="tool"),
                    path("pages/<str:name>/", lambda r, **k: HttpResponse(), name="page"),
                ],
                "try",
            )
        ),
    ),
]
