from collections.abc import Iterator

from django.db.models import Min
from django.utils import timezone
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from blueprint.delivery.models import Delivery
from blueprint.site.metrics import count_by_status, gauge


def deliveries() -> Iterator[Metric]:
    counts = count_by_status(Delivery.objects.all(), ("waiting", "sent", "failed", "unaddressed"))
    yield gauge("deliveries", "Stored emails and signals.", "status", counts)
    now = timezone.now()
    oldest = Delivery.objects.filter(status="waiting").aggregate(at=Min("created_at"))["at"] or now
    meaning = "The age of the oldest delivery that is waiting."
    yield GaugeMetricFamily("greenroom_delivery_oldest_wait_seconds", meaning, (now - oldest).total_seconds())
