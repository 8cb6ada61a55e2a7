"""The replica's own metrics, read at scrape time. Per-host series are in `web.host_metrics`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.feature.metrics import gauge, labelled
from gslbdns.model.info import PeerInfo
from gslbdns.model.report import Contact
from gslbdns.runtime.replica import Replica


@dataclass(eq=False)
class ReplicaCollector(Collector):
    replica: Replica

    def collect(self) -> Iterator[Metric]:
        replica, view = self.replica, self.replica.engine.view
        info, status = replica.info(), view.status()
        build = {(info.version, info.cluster): 1}
        yield labelled("build_info", "Always 1.", build, "version", "tag")
        yield gauge("ready", "1 while /readyz passes.", info.ready)
        yield gauge("complete", "1 when every cluster's names are known.", view.state.complete)
        yield gauge("source_synced", "1 once this cluster's objects are read.", info.synced)
        yield gauge("source_stale", "1 while the source cannot be followed.", info.stale)
        yield gauge("source_stale_seconds", "How long it could not be followed.", status.stale_for)
        yield gauge("saved_state_in_use", "1 while answers rest on it.", info.saved_state)
        yield gauge("faults", "Things wrong now; `get info` lists them.", len(replica.faults()))
        invalid = len(replica.catalog.faults())
        yield gauge("object_faults", "Those faults that are in users' objects.", invalid)
        yield gauge("config_current", "1 if the file is in force.", not replica.reloader.faults)
        yield gauge("hosts", "Hosts with a decision.", info.hosts)
        yield gauge("probes", "Probes that this replica runs.", status.probes)
        if replica.fleet and (expiry := replica.fleet.certificate_expiry):
            text = "When the fleet certificate, or its CA, expires."
            yield gauge("certificate_expiry_timestamp_seconds", text, expiry)
        text = "Errors that a task has survived."
        yield labelled("task_failures_total", text, replica.supervisor.failures, "task")
        yield from _peers(info.peers)

        disagreeing = dict.fromkeys(replica.config.clusters, 0)
        for each in view.agreement():
            disagreeing[each.cluster] += each.agrees is False
        text = "Replicas of a cluster whose last heartbeat showed other answers than this one's."
        yield labelled("disagreeing_replicas", text, disagreeing, "peer")

        duplicates = {duplicate[:3]: 1 for duplicate in status.duplicates}
        text = "1 for each installation that uses the tag of another, whose report counts."
        yield labelled("duplicate_installation", text, duplicates, "tag", "speaking", "other")


def _peers(peers: Sequence[PeerInfo]) -> Iterator[Metric]:
    contacts = {(p.cluster, c): p.contact == c for p in peers for c in get_args(Contact)}
    yield labelled("peer_state", "1 for the state that a peer is in.", contacts, "peer", "state")
    linked = {peer.cluster: peer.linked for peer in peers}
    yield labelled("peer_linked", "1 while there is a direct link.", linked, "peer")
    stale = {peer.cluster: peer.stale for peer in peers}
    yield labelled("peer_stale", "1 while its report is only the last known.", stale, "peer")
    silent = {p.cluster: min(r.silent_seconds for r in p.replicas) for p in peers if p.replicas}
    yield labelled("peer_silent_seconds", "Since it was last heard.", silent, "peer")
