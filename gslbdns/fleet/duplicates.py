"""Finds two installations that use one tag, such as a cluster and its restored backup."""

from typing import NamedTuple

from gslbdns.fleet.report import Origin, Report
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Claim
from gslbdns.model.fault import Fault
from gslbdns.model.keys import ClaimKey
from gslbdns.model.report import Entry

COMPARE_EVERY = 5.0
MAX_SIBLING_LAG = 10.0
"""Replicas of one cluster watch the same API, so their reports never differ for this long."""


class Duplicate(NamedTuple):
    cluster: str
    active: str
    other: str
    """`active` and `other` are installations' identities or, where those are equal, boot ids."""
    host: str = ""
    """A host that the two report differently. Empty if their identities told them apart."""

    @property
    def fault(self) -> Fault:
        remedy = "stop the clone, or give it a tag and credentials of its own"
        if not self.host:
            problem = (
                f"two installations use this tag: {self.active}, whose report counts, "
                f"and {self.other} (each is the uid of its kube-system namespace)"
            )
        else:
            problem = (
                f"two installations seem to use this tag: the replica {self.active}, whose "
                f"report counts, and the replica {self.other} go on differing about {self.host}"
            )
            remedy += ", or if both are replicas of one cluster, give them the same config"
        return Fault(f"cluster {self.cluster}", problem, remedy)


class _Comparison(NamedTuple):
    revisions: tuple[int, int]
    differing_since: dict[str, float]


class Duplicates:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._compared_at = fleet.now
        self._comparisons: dict[tuple[Origin, Origin], _Comparison] = {}

    def step(self) -> None:
        """Compare each active report with its siblings' reports, which should say the same."""
        if self._fleet.now - self._compared_at >= COMPARE_EVERY:
            self._compared_at = self._fleet.now
            self._comparisons = {
                (active.origin, other.origin): self._compare(active, other)
                for cluster in self._fleet.clusters.values()
                if (active := cluster.active_report) and self._is_comparable(active)
                for other in cluster.members
                if other is not active and self._is_comparable(other)
            }

    def found(self) -> list[Duplicate]:
        found = {
            Duplicate(tag, cluster.active_report.head.installation, clone.head.installation)
            for tag, cluster in self._fleet.clusters.items()
            for clone in cluster.clones
            if cluster.active_report and clone.contact(self._fleet.now) != "lost"
        }
        for (active, other), comparison in self._comparisons.items():
            since = comparison.differing_since
            if hosts := [
                host for host in since if self._compared_at - since[host] >= MAX_SIBLING_LAG
            ]:
                found.add(Duplicate(active.cluster, active.boot, other.boot, min(hosts)))
        return sorted(found)

    def _is_comparable(self, report: Report) -> bool:
        return report.is_current and report.contact(self._fleet.now) == "heard"

    def _compare(self, active: Report, other: Report) -> _Comparison:
        revisions = active.head.revision, other.head.revision
        last = self._comparisons.get((active.origin, other.origin))
        if last and last.revisions == revisions:
            return last
        ours, theirs = active.entries, other.entries
        since = last.differing_since if last else {}
        hosts = (
            key.host
            for key in ours.keys() | theirs.keys()
            if isinstance(key, ClaimKey)
            and ours.get(key) is not theirs.get(key)
            and _differ(ours.get(key), theirs.get(key))
        )
        return _Comparison(revisions, {host: since.get(host, self._fleet.now) for host in hosts})


def _differ(one: Entry | None, other: Entry | None) -> bool:
    """Compares only presence, readiness and addresses. Siblings may rightly differ in the rest."""
    if not (isinstance(one, Claim) and isinstance(other, Claim)):
        return True
    if not (one.valid and other.valid and one.site and other.site):
        return False
    looked_up = any(site.hostnames or site.blank for site in (one.site, other.site))
    moved = one.site.addresses != other.site.addresses and not looked_up
    return moved or one.site.ready != other.site.ready
