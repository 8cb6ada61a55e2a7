"""Metrics of imports and exports. The listener's own come from the nameserver's collector."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gslbdns.multicluster.clusterset import ClusterSet
from gslbdns.multicluster.objects import Name


class ImportsCollector(Collector):
    def __init__(self, services: ClusterSet) -> None:
        self._services = services

    def collect(self) -> Iterator[GaugeMetricFamily]:
        views = self._services.views()
        imports = GaugeMetricFamily(
            "gslbdns_imports", "Imports that are served.", labels=["type", "producer"]
        )
        for labels, count in Counter((view.type, view.producer) for view in views).items():
            imports.add_metric(labels, count)
        yield imports

        notices = GaugeMetricFamily(
            "gslbdns_import_notices", "Imports with something to report.", labels=["reason"]
        )
        reasons = Counter[str]()
        for view in views:
            conflict = self._services.conflicts.get(Name(view.namespace, view.name))
            for notice in view.notices:
                several = conflict.reasons if conflict and notice == conflict.notice else None
                reasons.update(several or [notice.reason])
        for reason, count in reasons.items():
            notices.add_metric([reason], count)
        yield notices

        yield GaugeMetricFamily(
            "gslbdns_imports_shadowed",
            "Imports whose name a local Service keeps to itself.",
            sum(view.shadowed for view in views),
        )
        yield GaugeMetricFamily(
            "gslbdns_import_endpoints",
            "Ready endpoints of all imports.",
            sum(view.ready_endpoints for view in views),
        )
        yield GaugeMetricFamily(
            "gslbdns_exports", "Services that this cluster exports.", self._services.export_count
        )
        yield GaugeMetricFamily(
            "gslbdns_export_conflicts",
            "Services whose exports differ between clusters.",
            len(self._services.conflicts),
        )
