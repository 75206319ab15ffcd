"""Refuses a request that is too large, in words, before any of it is parsed or stored."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from blueprint.site.errors import portal_context

_CHUNK_BYTES = 1_000_000
_MOST_CHUNKS_DISCARDED = 2_000

Respond = Callable[[HttpRequest], HttpResponse]


def refuse_oversize(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponse:
        length, most = request.headers.get("Content-Length", ""), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if not length.isdecimal() or int(length) <= most:
            return respond(request)
        # A client that is still sending would see a broken connection, and not the answer.
        for _ in range(_MOST_CHUNKS_DISCARDED):
            if not request.read(_CHUNK_BYTES):
                break
        message = f"A push or an upload may be at most {most // 1_000_000} MB. Nothing was changed."
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": message}, status=413)
        return HttpResponse(render_to_string("413.html", {"message": message, **portal_context(request)}), status=413)

    return middleware
