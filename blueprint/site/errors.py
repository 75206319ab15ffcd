"""Error pages: where they lead, and the one for an error that nothing else caught."""

import re
import sys
from typing import Any
from urllib.parse import quote

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from blueprint.runtime.errors import DatabaseUnavailable


def portal_context(request: HttpRequest) -> dict[str, Any]:
    """At an app's own address, an error page leads back to the app. Its users cannot use the builders' sign-in."""
    if not request.path.startswith("/a/"):
        return {}
    home = re.match("/a/[^/]+/[^/]+/", request.path)
    return {"portal": {"home": quote(home[0]) if home else None}}


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the request, whose user and messages are in the database."""
    status = 503 if isinstance(sys.exception(), OperationalError | InterfaceError | DatabaseUnavailable) else 500
    return HttpResponse(render_to_string(f"{status}.html", portal_context(request)), status=status)
