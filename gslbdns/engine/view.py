"""The engine's read-only interface: frozen values, and live mappings that cannot be changed."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Final, NamedTuple

from msgspec.structs import replace

from gslbdns.config.schema import Config
from gslbdns.engine.agreement import agree
from gslbdns.engine.decisions import Decisions
from gslbdns.engine.drains import Drains
from gslbdns.engine.ledger import FleetLedger
from gslbdns.engine.snapshot import PersistedEntry, SavedCluster, Snapshot
from gslbdns.engine.zones import Zones
from gslbdns.exclusive.elections import Elections
from gslbdns.fleet.duplicates import Duplicate, Duplicates
from gslbdns.fleet.mesh import Mesh
from gslbdns.fleet.report import Report
from gslbdns.fleet.state import Fleet
from gslbdns.health.voter import ProbeVoter
from gslbdns.model.answer import TableState
from gslbdns.model.decision import Distances
from gslbdns.model.entries import Claim
from gslbdns.model.explanation import Agreement
from gslbdns.model.fault import Fault
from gslbdns.model.info import PeerInfo, ReplicaInfo
from gslbdns.model.keys import ClaimKey, DrainKey, EntryKey, ReplicaKey
from gslbdns.model.objects import SourceState
from gslbdns.model.report import Contact, Entry
from gslbdns.policy.capabilities import PARTIAL_DRAINS, partial_drain_refused


class EngineStatus(NamedTuple):
    synced: bool
    """This replica's report has all of its source's entries."""
    stale_for: float
    """Seconds since the source could last be watched."""
    saved_state: bool
    """Some cluster is known only from persisted state."""
    probes: int
    glue: tuple[str, ...]
    duplicates: tuple[Duplicate, ...]


class ClusterState(NamedTuple):
    contact: Contact
    is_complete: bool
    """The cluster's report is live and complete, so an entry that it lacks does not exist."""
    entries: Mapping[EntryKey, Entry]


class EngineView:
    def __init__(
        self,
        fleet: Fleet,
        mesh: Mesh,
        ledger: FleetLedger,
        drains: Drains,
        voter: ProbeVoter,
        duplicates: Duplicates,
        decisions: Decisions,
        zones: Zones,
        elections: Elections,
    ) -> None:
        self._fleet = fleet
        self._mesh = mesh
        self._ledger = ledger
        self._voter = voter
        self._duplicates = duplicates
        self._zones = zones
        self._drains = drains
        self._cache = decisions.cache
        self.boot: Final = fleet.own.origin.boot
        self.decisions: Final = MappingProxyType(decisions.by_host)
        self.nodes: Final = MappingProxyType(zones.table)
        self.drains: Final = MappingProxyType(ledger.drains)
        # These methods return new values, so a caller cannot change the engine through them.
        self.claims: Final = fleet.claims
        self.drains_on_every_host: Final = drains.on_every_host
        self.elections: Final = elections.status
        self.endpoints: Final = decisions.endpoints
        self.evidence: Final = decisions.evidence
        self.delegation: Final = zones.delegation
        self.overridden_records: Final = zones.overridden_records

    @property
    def config(self) -> Config:
        return self._fleet.config

    @property
    def source(self) -> SourceState:
        return self._fleet.source

    @property
    def state(self) -> TableState:
        return self._zones.state

    @property
    def unix_time(self) -> float:
        """The fleet's clock, by which drains and tokens expire."""
        return self._ledger.clock.now

    @property
    def distances(self) -> tuple[Distances, ...]:
        return self._cache.distances

    @property
    def refused_drains(self) -> dict[DrainKey, Fault]:
        """This cluster's partial Drains that have not begun."""
        clusters = self.unhonoured(PARTIAL_DRAINS)
        return {key: partial_drain_refused(key, clusters) for key in sorted(self._drains.refused)}

    def unhonoured(self, setting: str) -> dict[str, str]:
        """The clusters that are not known to honour a setting, each with the reason."""
        return dict(sorted(self._cache.unhonoured.get(setting, {}).items()))

    def copies(self, key: EntryKey) -> Iterator[Entry | None]:
        """The entry in the report of each other replica that is heard."""
        fleet = self._fleet
        others = (report for report in fleet.reports() if report is not fleet.own)
        return (r.entries.get(key) for r in others if r.contact(fleet.now) == "heard")

    def replica_entries(self, tag: str, key: ReplicaKey) -> list[Entry | None]:
        """The entry of each replica of a cluster that may be answering, this one included.

        Empty unless the cluster is heard, or is this one.
        """
        fleet, cluster = self._fleet, self._fleet.clusters[tag]
        if cluster.contact != "heard" and tag != fleet.tag:
            return []
        entries = [r.entries.get(key) for r in cluster.running(fleet.now) if r is not fleet.own]
        return [*entries, fleet.own_entry(key)] if tag == fleet.tag else entries

    def status(self) -> EngineStatus:
        fleet = self._fleet
        return EngineStatus(
            fleet.own.head.synced,
            fleet.own.head.stale_for or 0.0,
            any(report.source == "restored" for report in fleet.reports()),
            self._voter.probe_changes.running,
            self._zones.glue(fleet.tag),
            tuple(self._duplicates.found()),
        )

    def cluster(self, tag: str) -> ClusterState:
        """`tag` must be one of the config's clusters."""
        cluster = self._fleet.clusters[tag]
        return ClusterState(cluster.contact, cluster.is_complete, MappingProxyType(cluster.entries))

    def is_stale(self, tag: str, host: str) -> bool:
        """Whether the readiness of a cluster's site for the host is only the last known."""
        cluster = self._fleet.clusters.get(tag)
        if cluster is None:
            return False
        if cluster.stale or not (cluster.active_report and cluster.active_report.head.partial):
            return cluster.stale
        claim = cluster.entries.get(key := ClaimKey(host))
        unread = isinstance(claim, Claim) and claim.site and claim.site.unread_since is not None
        return bool(unread) or cluster.source_of(key) is not cluster.active_report

    def peers(self, errors: Mapping[str, str]) -> Iterator[PeerInfo]:
        """`errors` has each tag's dialling error."""
        linked = {link.cluster for link in self._mesh.links if link.peer}
        for tag, cluster in self._fleet.clusters.items():
            if tag != self._fleet.tag:
                yield PeerInfo(
                    tag,
                    cluster.contact,
                    cluster.stale,
                    hosts=cluster.active_report.hosts if cluster.active_report else 0,
                    linked=tag in linked,
                    replicas=tuple(self._replica(r) for _, r in sorted(cluster.reports.items())),
                    error="" if tag in linked else errors.get(tag, ""),
                )

    def agreement(self, host: str | None = None) -> Iterator[Agreement]:
        """Whether each other replica's answer for `host`, or for all hosts, matched this replica's
        at its last heartbeat. A cluster with no live report is listed as unknown."""
        fleet = self._fleet
        for tag, cluster in fleet.clusters.items():
            live = [r for _, r in sorted(cluster.reports.items()) if r.source == "live"]
            if not live:
                yield Agreement(tag, "", None)
            for report in live:
                if report is not fleet.own:
                    theirs = report.head.answers if report.contact(fleet.now) == "heard" else b""
                    yield Agreement(*report.origin, agree(fleet.answers, theirs, host))

    def snapshot(self) -> Snapshot[PersistedEntry]:
        clusters = {
            tag: SavedCluster(
                self._fleet.wall - (self._fleet.now - cluster.active_report.fresh_at),
                tuple([e for e in cluster.entries.values() if isinstance(e, PersistedEntry)]),
            )
            for tag, cluster in self._fleet.clusters.items()
            if cluster.active_report is not None
        }
        return replace(self.ledger_snapshot(), clusters=clusters)

    def ledger_snapshot(self) -> Snapshot[PersistedEntry]:
        return Snapshot(
            self._fleet.tag,
            ledger=tuple(self._ledger.entries()),
            drain_objects=tuple(sorted(map(str, self._ledger.drain_objects))),
            incumbents=tuple(entry for _, entry in sorted(self._fleet.incumbents.by_tag.items())),
        )

    def _replica(self, report: Report) -> ReplicaInfo:
        link = self._mesh.routes.get(report.origin)
        return ReplicaInfo(
            report.origin.boot,
            report.head.synced,
            stale=report.is_stale,
            silent_seconds=round(self._fleet.now - report.heard_at, 1),
            via=link.cluster if link else "",
            lost=report.contact(self._fleet.now) == "lost",
        )
