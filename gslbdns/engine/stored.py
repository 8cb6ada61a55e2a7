"""Entries from saved state or from the cluster's memory, for clusters with no live report."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from gslbdns.engine.snapshot import SAVED_STATE_LASTS, Kept, SavedCluster, entries_of
from gslbdns.fleet.state import Fleet
from gslbdns.health.liveness import BARE_TCP_HOLDS
from gslbdns.model.entries import Claim
from gslbdns.model.keys import EntryKey

SAVED, REMEMBERED = "saved", "remembered"
"""In place of a boot id."""
_LARGE = 200
"""After restoring more entries than this, the rest wait for the next step."""


class Entries(NamedTuple):
    by_key: Mapping[EntryKey, Kept]
    age: float


class Stored:
    def __init__(self, fleet: Fleet) -> None:
        self.saved: dict[str, SavedCluster[Raw]] = {}
        self.remembered: Mapping[str, Callable[[], Iterable[Kept]]] = {}
        self._fleet = fleet

    def awaited(self) -> list[str]:
        """The clusters for which something stored would fill a gap."""
        return [tag for tag in self._fleet.clusters if self._source_for(tag)]

    def has_a_report(self) -> bool:
        """Whether some cluster has one that is live, or from saved state."""
        active_reports = filter(
            None, (cluster.active_report for cluster in self._fleet.clusters.values())
        )
        return any(r.source != "polled" and r.origin.boot != REMEMBERED for r in active_reports)

    def restore_some(self, arriving: Collection[str]) -> None:
        """`arriving`: the clusters whose live reports are on their way."""
        fleet = self._fleet
        for tag in self.awaited():
            if tag not in arriving and (source := self._source_for(tag)):
                entries = self._load(tag, source)
                fleet.restore(tag, source, *entries)
                self.saved.pop(tag, None)
                if len(entries.by_key) > _LARGE:
                    return
        for tag in self.saved.keys() - arriving - {*self.awaited()}:
            if tag != fleet.tag or fleet.own.head.synced:
                del self.saved[tag]

    def expire(self) -> None:
        for report in self._fleet.reports():
            age = self._fleet.now - report.fresh_at
            if report.source == "saved" and report.origin.boot == SAVED and age > SAVED_STATE_LASTS:
                report.head = replace(report.head, synced=False)

    def own(self) -> Entries:
        """What this cluster last reported."""
        tag = self._fleet.tag
        if self._is_saved(tag):
            return self._load(tag, SAVED)
        return Entries(self._load(tag, REMEMBERED).by_key if tag in self.remembered else {}, 0.0)

    def _source_for(self, tag: str) -> str | None:
        cluster = self._fleet.clusters[tag]
        active_report = cluster.active_report
        if active_report is not None and not (
            active_report.head.partial and cluster.last_full_report is None
        ):
            return None
        if self._is_saved(tag):
            return SAVED
        # The memory was read from this cluster's API, so its own objects are about to follow. Only
        # a replica that a peer's report lets answer before then needs the memory of them.
        follows = tag == self._fleet.tag and active_report is None and not self.has_a_report()
        return REMEMBERED if tag in self.remembered and not follows else None

    def _is_saved(self, tag: str) -> bool:
        return tag in self.saved and self._age(tag) < SAVED_STATE_LASTS

    def _age(self, tag: str) -> float:
        return max(self._fleet.wall - self.saved[tag].confirmed, 0.0)

    def _load(self, tag: str, source: str) -> Entries:
        if source == SAVED:
            return Entries(entries_of(self.saved[tag]), self._age(tag))
        # The memory has no times, so an open port alone must not keep a site on its account.
        entries = map(self._without_readiness, self.remembered[tag]())
        return Entries({entry.key: entry for entry in entries}, BARE_TCP_HOLDS)

    def _without_readiness(self, entry: Kept) -> Kept:
        """The cluster's memory does not follow readiness, so only a probe can speak for it."""
        if not isinstance(entry, Claim) or entry.site is None:
            return entry
        site = replace(entry.site, incomplete=True, unread_since=self._fleet.wall)
        return replace(entry, site=site)
