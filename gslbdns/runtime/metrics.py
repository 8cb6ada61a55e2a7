"""The replica's own metrics, read at scrape time. Those of each host are in `web.host_metrics`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar, get_args

from prometheus_client import ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gslbdns import __version__
from gslbdns.model.report import Contact
from gslbdns.runtime.replica import Replica

_Key = TypeVar("_Key", bound=tuple[str, ...])


def register_metrics(replica: Replica) -> None:
    ProcessCollector(registry=replica.registry)
    replica.registry.register(_ReplicaCollector(replica))


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"gslbdns_{name}", text, value)


def _gauges(name: str, text: str, labels: Sequence[str], values: Mapping[_Key, float]) -> Metric:
    family = GaugeMetricFamily(f"gslbdns_{name}", text, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


class _ReplicaCollector(Collector):
    def __init__(self, replica: Replica) -> None:
        self._replica = replica

    def collect(self) -> Iterable[Metric]:
        return [
            *self._health(),
            *self._peers(),
            self._disagreement(),
            self._duplicates(),
            *self._drains(),
        ]

    def _health(self) -> Iterator[Metric]:
        replica, engine = self._replica, self._replica.engine
        info = replica.info()
        build = {(__version__, info.cluster): 1}
        yield _gauges("build_info", "Always 1.", ["version", "tag"], build)
        yield _gauge("ready", "1 while /readyz passes.", info.ready)
        yield _gauge("complete", "1 when every cluster's names are known.", engine.complete)
        yield _gauge("source_synced", "1 once this cluster's objects are read.", info.synced)
        yield _gauge("source_stale", "1 while the source cannot be followed.", info.stale)
        stale_for = engine.fleet.own.head.stale_for or 0.0
        yield _gauge("source_stale_seconds", "How long it could not be followed.", stale_for)
        yield _gauge("saved_state_in_use", "1 while answers rest on it.", info.saved_state)
        yield _gauge("faults", "Things wrong now; `get info` lists them.", len(replica.faults()))
        yield _gauge("config_current", "1 if the file is in force.", not replica.reloader.faults)
        yield _gauge("hosts", "Hosts with a decision.", info.hosts)
        yield _gauge("probes", "Probes that this replica runs.", engine.voter.orders.running)
        if replica.fleet and (expiry := replica.fleet.certificate_expiry):
            text = "When the fleet certificate, or its CA, expires."
            yield _gauge("certificate_expiry_timestamp_seconds", text, expiry)
        failures = CounterMetricFamily(
            "gslbdns_task_failures", "Errors that a task has survived.", labels=["task"]
        )
        for name, count in replica.supervisor.failures.items():
            failures.add_metric([name], count)
        yield failures

    def _peers(self) -> Iterator[Metric]:
        peers = self._replica.info().peers
        contacts = {(p.cluster, c): p.contact == c for p in peers for c in get_args(Contact)}
        yield _gauges(
            "peer_state", "1 for the state that a peer is in.", ["peer", "state"], contacts
        )
        linked = {(peer.cluster,): peer.linked for peer in peers}
        yield _gauges("peer_linked", "1 while there is a direct link.", ["peer"], linked)
        stale = {(peer.cluster,): peer.stale for peer in peers}
        yield _gauges("peer_stale", "1 while its report is only the last known.", ["peer"], stale)
        silent = {
            (p.cluster,): min(r.silent_seconds for r in p.replicas) for p in peers if p.replicas
        }
        yield _gauges("peer_silent_seconds", "Since it was last heard.", ["peer"], silent)

    def _disagreement(self) -> Metric:
        engine = self._replica.engine
        counts = {(tag,): 0 for tag in engine.fleet.clusters}
        for origin, agrees in engine.agreement().items():
            counts[origin.cluster,] += agrees is False
        text = "Replicas of a cluster whose last heartbeat showed other answers than this one's."
        return _gauges("disagreeing_replicas", text, ["peer"], counts)

    def _duplicates(self) -> Metric:
        found = {duplicate[:3]: 1 for duplicate in self._replica.engine.duplicates.found()}
        text = "1 for each installation that uses the tag of another, whose report counts."
        return _gauges("duplicate_installation", text, ["tag", "speaking", "other"], found)

    def _drains(self) -> Iterator[Metric]:
        ledger = self._replica.engine.ledger
        drains = {
            (
                f"{drain.cluster}/{drain.namespace}/{drain.name}",
                drain.site,
                drain.host,
            ): drain.changed
            for drain in ledger.drains.values()
            if drain.state == "active"
        }
        text = "When each drain in force began."
        yield _gauges("drain_start_timestamp_seconds", text, ["drain", "site", "host"], drains)
