"""Helpers for the functions in `extensions.metrics`."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Count, QuerySet
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily


def gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"greenroom_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def count_by_status(rows: QuerySet[Any], always: Iterable[str]) -> dict[str, float]:
    return dict.fromkeys(always, 0.0) | dict(rows.order_by().values_list("status").annotate(rows=Count("*")))
