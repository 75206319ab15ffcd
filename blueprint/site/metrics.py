"""`/healthz`, and `/metrics` for Prometheus. Both read the databases, so any web process tells of the whole site."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from django.conf import settings
from django.db import Error
from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.deprecation import MiddlewareMixin
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from blueprint.delivery.models import Delivery
from blueprint.queue.celery_app import QUEUES
from blueprint.queue.celery_app import app as celery
from blueprint.queue.kinds import work_kinds
from blueprint.queue.models import ACTIVE
from blueprint.queue.workers import living_workers, worker_is_alive
from blueprint.runtime.postgres.connecting import connect
from blueprint.store import extensions, site_facts
from blueprint.store.gauges import count_by_status, gauge

logger = logging.getLogger(__name__)
_THROWAWAY = "select count(*) from pg_database where datname ^@ 'greenroom_trial_'"
_IMPATIENT = {"socket_connect_timeout": 2, "socket_timeout": 2}


def healthz(request: HttpRequest) -> JsonResponse:
    """Whether the database, the broker and a worker of each queue answer."""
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


class ServeMetrics(MiddlewareMixin):
    """Ahead of the check on the host's name, since a scraper calls a machine by its own."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        token = os.environ.get("GREENROOM_METRICS_TOKEN", "").strip()
        is_scrape = token and request.path == "/metrics" and request.method == "GET"
        if is_scrape and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
            return HttpResponse(generate_latest(_Site()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
        return None


class _Site(Collector):
    def collect(self) -> Iterator[Metric]:
        failed = {}
        for read in (work, workers, scheduler, throwaway_databases, deliveries, *extensions.metrics):
            try:
                yield from list(read())
                failed[read.__name__] = 0
            except Exception as error:
                logger.warning("The metrics of %s could not be read: %s", read.__name__, error)
                failed[read.__name__] = 1
        yield gauge("unreadable", "1 if this part could not be read, and is missing from the scrape.", "part", failed)


def work() -> Iterator[Metric]:
    queued, running, waits = {}, {}, {}
    is_queued = Q(status="queued")
    for kind in work_kinds:
        if kind.is_background:
            continue
        found = kind.rows.filter(status__in=ACTIVE).aggregate(
            active=Count("pk"), queued=Count("pk", filter=is_queued), since=Min("touched_at", filter=is_queued)
        )
        queued[kind.name] = found["queued"]
        running[kind.name] = found["active"] - found["queued"]
        waits[kind.name] = _seconds_since(found["since"])
    yield gauge("work_queued", "Work that waits for a worker.", "kind", queued)
    yield gauge("work_running", "Work that a worker has in hand.", "kind", running)
    yield gauge("work_oldest_wait_seconds", "How long the oldest queued work has waited.", "kind", waits)


def deliveries() -> Iterator[Metric]:
    counts = count_by_status(Delivery.objects.all(), (*ACTIVE, "sent", "failed", "unaddressed"))
    waiting = counts.pop("queued") + counts.pop("running")
    yield gauge("deliveries", "Stored emails and signals.", "status", {"waiting": waiting, **counts})
    oldest = Delivery.objects.filter(status__in=ACTIVE).aggregate(at=Min("created_at"))["at"]
    meaning = "The age of the oldest delivery that is waiting."
    yield GaugeMetricFamily("greenroom_delivery_oldest_wait_seconds", meaning, _seconds_since(oldest))


def workers() -> Iterator[Metric]:
    alive = {name: living_workers(queue).count() for name, queue in QUEUES.items()}
    yield gauge("workers", "Workers that have lately given a sign of life.", "queue", alive)


def scheduler() -> Iterator[Metric]:
    ended_at = float(site_facts.read(site_facts.LAST_ROUND) or 0)
    meaning = "When a scheduler last ended a round."
    yield GaugeMetricFamily("greenroom_scheduler_last_round_timestamp_seconds", meaning, ended_at)


def throwaway_databases() -> Iterator[Metric]:
    with connect(settings.TRIAL_DATABASE_URL) as server:
        for (count,) in server.execute(_THROWAWAY):
            yield GaugeMetricFamily("greenroom_throwaway_databases", "Throwaway databases that exist.", count)


def _seconds_since(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else 0
