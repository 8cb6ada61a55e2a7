"""Finds two installations that use one tag, such as a cluster and its restored backup."""

from collections.abc import Iterator
from typing import NamedTuple

from gslbdns.fleet.report import Origin, Report
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Claim
from gslbdns.model.fault import Fault
from gslbdns.model.keys import ClaimKey
from gslbdns.model.report import Entry

COMPARE_EVERY = 5.0
LASTING = 10.0
"""Replicas of one cluster follow the same API, so they never differ for this long."""


class Duplicate(NamedTuple):
    cluster: str
    speaking: str
    other: str
    """Each is an installation's identity or, where that does not tell them apart, a boot id."""
    host: str = ""
    """One that they report differently, where that is how they were found."""

    @property
    def fault(self) -> Fault:
        remedy = "stop the clone, or give it a tag and credentials of its own"
        if not self.host:
            problem = (
                f"two installations use this tag: {self.speaking}, whose report counts, "
                f"and {self.other} (each is the uid of its kube-system namespace)"
            )
        else:
            problem = (
                f"two installations seem to use this tag: the replica {self.speaking}, whose "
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
        if self._fleet.now - self._compared_at >= COMPARE_EVERY:
            self._compared_at = self._fleet.now
            self._comparisons = {
                (active_report.origin, other.origin): self._compare(active_report, other)
                for active_report, other in self._siblings()
            }

    def found(self) -> list[Duplicate]:
        found = {
            Duplicate(tag, cluster.active_report.head.installation, rival.head.installation)
            for tag, cluster in self._fleet.clusters.items()
            for rival in cluster.rivals
            if cluster.active_report and rival.contact(self._fleet.now) != "lost"
        }
        for (active_report, other), comparison in self._comparisons.items():
            since = comparison.differing_since
            if lasting := [host for host in since if self._compared_at - since[host] >= LASTING]:
                found.add(
                    Duplicate(active_report.cluster, active_report.boot, other.boot, min(lasting))
                )
        return sorted(found)

    def _siblings(self) -> Iterator[tuple[Report, Report]]:
        """Each speaker, with each other replica whose report should equal its own."""
        for cluster in self._fleet.clusters.values():
            if (active_report := cluster.active_report) and self._is_current(active_report):
                others = (report for report in cluster.members if report is not active_report)
                yield from ((active_report, other) for other in others if self._is_current(other))

    def _is_current(self, report: Report) -> bool:
        head, heard = report.head, report.contact(self._fleet.now) == "heard"
        return heard and head.synced and not (head.partial or report.is_stale)

    def _compare(self, active_report: Report, other: Report) -> _Comparison:
        revisions = active_report.head.revision, other.head.revision
        last = self._comparisons.get((active_report.origin, other.origin))
        if last and last.revisions == revisions:
            return last
        ours, theirs = active_report.entries, other.entries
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
    """In a host's presence, readiness or addresses. Siblings may rightly differ in the rest."""
    if not (isinstance(one, Claim) and isinstance(other, Claim)):
        return True
    if not (one.valid and other.valid and one.site and other.site):
        return False
    looked_up = any(site.hostnames or site.blank for site in (one.site, other.site))
    moved = one.site.addresses != other.site.addresses and not looked_up
    return moved or one.site.ready != other.site.ready
