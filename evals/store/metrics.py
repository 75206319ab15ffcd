"""What evals add to the site's Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import Metric

from blueprint.store.gauges import count_by_status, gauge
from evals.store.models import StoredRun


def runs() -> Iterator[Metric]:
    counts = count_by_status(StoredRun.objects.all(), ("queued", "running", "passed", "failed", "error", "cancelled"))
    yield gauge("runs", "Stored runs.", "status", counts)
