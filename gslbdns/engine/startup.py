"""What a new replica waits for, before it reports and before it answers."""

from collections.abc import Collection

from gslbdns.engine.agenda import Agenda
from gslbdns.engine.stored import Stored
from gslbdns.fleet.mesh import Mesh
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import ARRIVAL, START
from gslbdns.model.decision import Decision
from gslbdns.model.keys import ClaimKey

RESTORE_AFTER = 2.5
"""Early enough that a stored site is probed by the time that it may be answered."""


class Startup:
    def __init__(self, fleet: Fleet, mesh: Mesh, stored: Stored, hosts: Collection[str]) -> None:
        self._fleet = fleet
        self._mesh = mesh
        self._stored = stored
        self._hosts = hosts
        self._unprobed: set[str] = set()
        self._answers = False

    @property
    def is_starting(self) -> bool:
        return not self._answers and self._uptime < ARRIVAL

    @property
    def _uptime(self) -> float:
        return self._fleet.now - self._fleet.own.started_at

    def arriving(self) -> set[str]:
        """The clusters whose first report is still waited for."""
        return self._mesh.expected() if self.is_starting else set()

    def expects_predecessor(self) -> bool:
        """Whether the report of an earlier replica of this cluster may yet turn up."""
        fleet = self._fleet
        active_report = fleet.clusters[fleet.tag].active_report
        if fleet.own.head.synced or (active_report and active_report.source == "live"):
            return False
        if fleet.tag in self.arriving():
            return True
        # A peer lists every report that it holds, so one that is heard has offered what it has.
        may_link = bool(fleet.peers or (fleet.config.fleet and fleet.config.fleet.siblings))
        return may_link and not fleet.heard_peers() and self._uptime < START - 0.5

    def tend_stored(self) -> None:
        if self._uptime >= RESTORE_AFTER:
            self._stored.restore_some(self.arriving())
            self._stored.expire()

    def note(self, host: str, decision: Decision | None) -> None:
        self._unprobed.discard(host)
        if decision and any(v.state.health == "ProbePending" for v in decision.sites):
            self._unprobed.add(host)

    def may_answer(self, dirty: Agenda) -> bool:
        """Once true, it is not asked again."""
        self._answers = not (
            any(map(self._is_being_asked, self._fleet.polled)) or self._stored.awaited()
        ) and (self._has_waited(dirty) if self._uptime >= START else self._knows_all(dirty))
        return self._answers

    def _has_waited(self, dirty: Agenda) -> bool:
        # Votes may never leave the agenda empty, but every claim must have been read.
        return dirty.only_sweeping and self._stored.has_a_report()

    def _knows_all(self, dirty: Agenda) -> bool:
        clusters = self._fleet.clusters.values()
        return (
            self._fleet.own.head.synced
            and not dirty
            and not self._unprobed
            and all(c.active_report and c.active_report.source != "saved" for c in clusters)
            and all(cluster.contact == "heard" for cluster in clusters)
        )

    def _is_being_asked(self, tag: str) -> bool:
        """A k8gb peer is answering, and has yet to speak of some host."""
        reported = self._fleet.entries_of(tag)
        heard = self._fleet.contact(tag) == "heard"
        return heard and any(ClaimKey(host) not in reported for host in self._hosts)
