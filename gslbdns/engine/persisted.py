"""Restores a cluster's entries from the state file or the ConfigMap, if it has no live report."""

from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec import Raw
from msgspec.structs import replace

from gslbdns.engine.snapshot import MAX_SAVED_STATE_AGE, PersistedEntry, SavedCluster, entries_of
from gslbdns.fleet.state import Fleet
from gslbdns.health.liveness import TCP_ONLY_SECONDS
from gslbdns.model.entries import Claim
from gslbdns.model.keys import EntryKey

FROM_FILE, FROM_CONFIG_MAP = "saved", "remembered"
"""The boot ids of restored reports."""
RESTORE_AFTER = 2.5
"""The uptime at which to restore. It leaves time to probe the sites before the replica is ready."""
_ENTRIES_PER_STEP = 200

EntriesAndAge = tuple[Mapping[EntryKey, PersistedEntry], float]


class PersistedState:
    def __init__(self, fleet: Fleet) -> None:
        self.file: dict[str, SavedCluster[Raw]] = {}
        self.config_map: dict[str, Callable[[], Iterable[PersistedEntry]]] = {}
        self._fleet = fleet

    def to_restore(self) -> list[str]:
        return [tag for tag in self._fleet.clusters if self._source_for(tag)]

    def has_live_or_saved_report(self) -> bool:
        reports = filter(None, (c.active_report for c in self._fleet.clusters.values()))
        return any(r.source != "polled" and r.origin.boot != FROM_CONFIG_MAP for r in reports)

    def step(self, arriving: Collection[str]) -> None:
        """`arriving`: the clusters whose live reports are being received, and need no restore."""
        if self._fleet.uptime < RESTORE_AFTER:
            return
        self._restore_some(arriving)
        for report in self._fleet.reports():
            expired = self._fleet.now - report.fresh_at > MAX_SAVED_STATE_AGE
            if expired and report.source == "restored" and report.origin.boot == FROM_FILE:
                report.head = replace(report.head, synced=False)

    def own_entries(self) -> EntriesAndAge:
        tag = self._fleet.tag
        if self._is_in_file(tag):
            return self._load(tag, FROM_FILE)
        return self._load(tag, FROM_CONFIG_MAP)[0] if tag in self.config_map else {}, 0.0

    def _restore_some(self, arriving: Collection[str]) -> None:
        fleet = self._fleet
        for tag in self.to_restore():
            if tag not in arriving and (source := self._source_for(tag)):
                entries, age = self._load(tag, source)
                fleet.restore(tag, source, entries, age)
                self.file.pop(tag, None)
                if len(entries) > _ENTRIES_PER_STEP:
                    return
        for tag in self.file.keys() - arriving - {*self.to_restore()}:
            if tag != fleet.tag or fleet.own.head.synced:
                del self.file[tag]

    def _source_for(self, tag: str) -> str | None:
        cluster = self._fleet.clusters[tag]
        active = cluster.active_report
        if active is not None and (not active.head.partial or cluster.last_full_report):
            return None
        if self._is_in_file(tag):
            return FROM_FILE
        # The API that served the ConfigMap is about to serve this cluster's objects too. So their
        # persisted entries are needed only if another cluster's report lets the replica answer.
        can_wait = tag == self._fleet.tag and active is None and not self.has_live_or_saved_report()
        return FROM_CONFIG_MAP if tag in self.config_map and not can_wait else None

    def _is_in_file(self, tag: str) -> bool:
        return tag in self.file and self._age_in_file(tag) < MAX_SAVED_STATE_AGE

    def _age_in_file(self, tag: str) -> float:
        return max(self._fleet.wall - self.file[tag].confirmed, 0.0)

    def _load(self, tag: str, source: str) -> EntriesAndAge:
        if source == FROM_FILE:
            return entries_of(self.file[tag]), self._age_in_file(tag)
        entries: dict[EntryKey, PersistedEntry] = {}
        for entry in self.config_map[tag]():
            # The ConfigMap does not store readiness, so only a probe can show that a site is up.
            if isinstance(entry, Claim) and entry.site:
                site = replace(entry.site, incomplete=True, unread_since=self._fleet.wall)
                entry = replace(entry, site=site)
            entries[entry.key] = entry
        # Nor does it store ages. At this age, an open TCP port alone no longer keeps a site in.
        return entries, TCP_ONLY_SECONDS
