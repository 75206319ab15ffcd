"""The page for an error that nothing else caught."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from blueprint.runtime.errors import DatabaseUnavailable


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the request, whose user and messages are in the database."""
    status = 503 if isinstance(sys.exception(), OperationalError | InterfaceError | DatabaseUnavailable) else 500
    return HttpResponse(render_to_string(f"{status}.html"), status=status)
