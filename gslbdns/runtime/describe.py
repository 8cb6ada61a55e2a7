"""The peers, as a replica's info shows them."""

from collections.abc import Iterator, Mapping

from gslbdns.engine.engine import Engine
from gslbdns.fleet.report import Report
from gslbdns.model.info import PeerInfo, ReplicaInfo


def describe_peers(engine: Engine, errors: Mapping[str, str]) -> Iterator[PeerInfo]:
    linked = {link.cluster for link in engine.mesh.links if link.greeted}
    for tag, cluster in engine.fleet.clusters.items():
        if tag != engine.config.cluster:
            yield PeerInfo(
                tag,
                cluster.contact,
                cluster.stale,
                hosts=cluster.active_report.hosts if cluster.active_report else 0,
                linked=tag in linked,
                replicas=tuple(_replica(engine, r) for _, r in sorted(cluster.reports.items())),
                error="" if tag in linked else errors.get(tag, ""),
            )


def _replica(engine: Engine, report: Report) -> ReplicaInfo:
    feed = engine.mesh.feeds.get(report.origin)
    return ReplicaInfo(
        report.origin.boot,
        report.head.synced,
        stale=report.head.stale_for is not None,
        silent_seconds=round(engine.fleet.now - report.heard_at, 1),
        via=feed.cluster if feed else "",
    )
