"""`/healthz`: whether the database, the broker and a worker of each queue answer."""

from contextlib import suppress

from django.db import Error
from django.http import HttpRequest, JsonResponse

from blueprint.queue.celery_app import QUEUES
from blueprint.queue.celery_app import app as celery
from blueprint.queue.workers import worker_is_alive

_IMPATIENT = {"socket_connect_timeout": 2, "socket_timeout": 2}


def healthz(request: HttpRequest) -> JsonResponse:
    parts = {"database": False, "worker": False, "broker": False}
    with suppress(Error):
        parts["worker"] = all(map(worker_is_alive, QUEUES.values()))
        parts["database"] = True
    with suppress(Exception), celery.connection_for_write(transport_options=_IMPATIENT) as broker:
        broker.ensure_connection(max_retries=0)
        parts["broker"] = True
    response = JsonResponse(parts, status=200 if all(parts.values()) else 503)
    # Not ready yet is an answer, not an error for the log.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
