"""Builds Prometheus metric families with the `gslbdns_` prefix."""

from collections.abc import Mapping
from typing import TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

_Labels = TypeVar("_Labels", bound=str | tuple[str, ...])


def gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"gslbdns_{name}", text, value)


def labelled(name: str, text: str, values: Mapping[_Labels, float], *labels: str) -> Metric:
    """A counter if `name` ends in `_total`, else a gauge. Each key holds the label values."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"gslbdns_{name}", text, labels=labels)
    for key, value in values.items():
        family.add_metric([key] if isinstance(key, str) else key, value)
    return family
