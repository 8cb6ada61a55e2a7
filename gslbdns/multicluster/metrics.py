"""Metrics of imports and exports. `nameserver.metrics` has those of the DNS listener."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.feature.metrics import gauge, labelled
from gslbdns.multicluster.clusterset import ClusterSet
from gslbdns.multicluster.objects import Name


class ImportsCollector(Collector):
    def __init__(self, services: ClusterSet) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        services, views = self._services, self._services.views()
        imports = Counter((view.type, view.producer) for view in views)
        yield labelled("imports", "Imports that are served.", imports, "type", "producer")

        reasons = Counter[str]()
        for view in views:
            conflict = services.conflicts.get(Name(view.namespace, view.name))
            for notice in view.notices:
                several = conflict.reasons if conflict and notice == conflict.notice else None
                reasons.update(several or [notice.reason])
        yield labelled("import_notices", "Imports with something to report.", reasons, "reason")

        text = "Imports whose name a local Service keeps to itself."
        yield gauge("imports_shadowed", text, sum(view.shadowed for view in views))
        text = "Ready endpoints of all imports."
        yield gauge("import_endpoints", text, sum(view.ready_endpoints for view in views))
        yield gauge("exports", "Services that this cluster exports.", services.export_count)
        text = "Services whose exports differ between clusters."
        yield gauge("export_conflicts", text, len(services.conflicts))
