"""Every report that this replica holds, including its own, and what has changed in them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.config.schema import Config
from gslbdns.fleet.cluster import VOTE_KEYS, Cluster, active_report_among, last_full_report_among
from gslbdns.fleet.codec import encode
from gslbdns.fleet.incumbents import Incumbents
from gslbdns.fleet.report import Item, Origin, Report
from gslbdns.fleet.timing import FORGET_AFTER, LOST, SETTLE, Timing, timing_for
from gslbdns.model.entries import Claim, Drain, Hold, Incumbent
from gslbdns.model.keys import (
    ClaimKey,
    DrainKey,
    EntryKey,
    HoldKey,
    IncumbentKey,
    ReplicaKey,
    TokenKey,
)
from gslbdns.model.objects import SourceState
from gslbdns.model.report import Contact, Entry, Head
from gslbdns.model.token import Token

STALL = 0.1
"""The engine steps at every heartbeat. If a step is later than that by more than this, the process
was stalled, and the delay does not count as its peers' silence."""
EARLY = 0.002
"""A step this close before a heartbeat is due sends it."""
FROZEN = 3.0
"""After a stall this long, peers have closed their links, and may count this replica as lost."""
MAX_REPLICAS = 64
"""The most reports held for one cluster, including those of replicas that have just stopped."""


@dataclass(slots=True)
class FleetChanges:
    """What has changed since the last `refresh`. The first three fields are as in `Effects`."""

    entries: set[tuple[str, EntryKey]] = field(default_factory=set)
    contacts: set[str] = field(default_factory=set)
    staleness: set[str] = field(default_factory=set)
    isolation: bool = False
    """Whether this replica has lost its last peer, or regained its first."""
    ledger: list[Drain | Hold] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)


class Fleet:
    def __init__(self, config: Config, boot: str, now: float) -> None:
        self.now = now
        self.wall = 0.0
        """This machine's Unix time, as of the last step."""
        self.clusters: dict[str, Cluster] = {}
        self.incumbents = Incumbents()
        self.majority_since: float | None = None
        """Since when this cluster and the peers that it hears have been a majority of the fleet."""
        self.isolated_since: float | None = None
        """When this replica last heard a peer. None unless it has peers and hears none."""
        self.resumed_at = -math.inf
        """When this process last resumed after a stall longer than FROZEN."""
        self.known_at_freeze: frozenset[Origin] = frozenset()
        """The replicas whose reports it held then."""
        self.heartbeats = 0
        self.source = SourceState()
        self.leaving = False
        self.installation = ""
        """The uid of `kube-system`, which distinguishes this cluster from a clone with its tag."""
        self.answers = b""
        """The digest that the next heartbeat will carry."""
        self.has_urgent_changes = False
        self._changes = FleetChanges()
        self._beat_at = now
        self._unpublished: dict[EntryKey, Entry | None] = {}
        self._unmerged: dict[Report, set[EntryKey]] = {}
        """Received drains, holds and tokens, held back while their sender may be a clone."""
        self._tombstones: set[EntryKey] = set()
        self._stale_since: float | None = None
        self.configure(config)
        head = Head(config.cluster, boot, 1, 1, lost_after=self.timing.lost, uptime=0.0)
        self.own = self.clusters[config.cluster].reports[boot] = Report(head, now, self.timing)
        self.own.hops = 0

    def configure(self, config: Config) -> None:
        self.config = config
        self.tag = config.cluster
        self.peers = config.peers
        self.polled = frozenset(config.k8gb.peers if config.k8gb else ())
        """The clusters that run k8gb."""
        self.timing = timing_for(config.fleet.lost_after_seconds if config.fleet else LOST)
        for tag in self.clusters.keys() - config.clusters:
            cluster = self.clusters[tag]
            self._changes.entries.update((tag, key) for key in cluster.entries)
            self._changes.entries.update((tag, key) for r in cluster.voters for key in r.entries)
            self._changes.contacts.add(tag)
        self.clusters = {tag: self.clusters.get(tag) or Cluster() for tag in config.clusters}

    # What the reports say.

    def entries_of(self, cluster: str) -> Mapping[EntryKey, Entry]:
        return self.clusters[cluster].entries if cluster in self.clusters else {}

    def contact(self, cluster: str) -> Contact:
        return self.clusters[cluster].contact if cluster in self.clusters else "unknown"

    def timing_of(self, head: Head) -> Timing:
        """A replica is judged by the larger of its own `lostAfterSeconds` and ours."""
        return self.timing if head.lost_after <= self.timing.lost else timing_for(head.lost_after)

    def claims(self, host: str) -> dict[str, Claim]:
        key = ClaimKey(host)
        return {
            tag: claim
            for tag, cluster in self.clusters.items()
            if isinstance(claim := cluster.entries.get(key), Claim)
        }

    @property
    def is_clone(self) -> bool:
        """Whether another installation counts under this replica's tag."""
        return self.own in self.clusters[self.tag].clones

    def heard_peers(self) -> list[str]:
        return [tag for tag in self.peers if self.clusters[tag].contact == "heard"]

    def is_majority(self, peers: int) -> bool:
        """Whether this cluster and this many peers are more than half of the fleet."""
        return 2 * (peers + 1) > len(self.peers) + 1

    @property
    def hears_half(self) -> bool:
        """Whether this cluster and its heard peers are at least half of the fleet."""
        return 2 * (len(self.heard_peers()) + 1) >= len(self.peers) + 1

    def reports(self) -> Iterator[Report]:
        for cluster in self.clusters.values():
            yield from cluster.reports.values()

    def report(self, origin: Origin) -> Report | None:
        cluster = self.clusters.get(origin.cluster)
        return cluster.reports.get(origin.boot) if cluster else None

    # This replica's own report.

    def publish(self, key: EntryKey, entry: Entry | None, *, urgent: bool = True) -> None:
        """Changes take effect together, at the next `refresh` that has an urgent change or a
        heartbeat to send."""
        self._unpublished[key] = entry
        self.has_urgent_changes |= urgent

    def own_entry(self, key: EntryKey) -> Entry | None:
        """The entry as last published, whether or not that has taken effect."""
        return self._unpublished[key] if key in self._unpublished else self.own.entries.get(key)

    def merge_incumbents(self, entries: Iterable[Incumbent]) -> None:
        for entry in filter(self.incumbents.merge, entries):
            self.publish(entry.key, entry)

    @property
    def uptime(self) -> float:
        return self.now - self.own.started_at

    @property
    def catching_up(self) -> bool:
        """True just after a freeze, when changes in the source may still be unread."""
        return self.now - self.resumed_at < SETTLE

    @property
    def is_reconnecting(self) -> bool:
        """Whether a replica counts as heard only because this one was frozen."""
        return any(r.predates_freeze and r.contact(self.now) == "heard" for r in self.reports())

    def _update_own_report(self, synced: bool) -> None:
        source = self.source
        if not source.stale and not self.catching_up:
            self._stale_since = None
        elif self._stale_since is None:
            self._stale_since = self.now
        own, last = self.own, self.own.head
        head = replace(
            last,
            number=last.number + 1,
            synced=synced,
            partial=source.partial,
            leaving=self.leaving,
            answers=self.answers,
            stale_for=None if self._stale_since is None else round(self.now - self._stale_since, 3),
            lost_after=self.timing.lost,
            uptime=round(self.uptime, 3),
            installation=self.installation,
            clock=round(self.wall, 3),
            preceded=0.0 if synced else self._seconds_preceded(),
        )
        due = self.now >= self._beat_at + self.timing.heartbeat - EARLY
        beats = due or head.flags != last.flags
        if not (beats or self.has_urgent_changes):
            return
        self._add_tombstones(partial=source.partial)
        items = {
            key: Item(entry)
            for key, entry in self._unpublished.items()
            if own.entries.get(key) != entry
        }
        self._unpublished, self.has_urgent_changes = {}, False
        if items:
            head = replace(head, revision=head.number)
            self._record_changes(own, own.apply_changes(head, items, self.now))
        elif beats:
            own.apply_heartbeat(head, self.now)
        if beats:
            # Heartbeats fall on multiples of their interval in Unix time. Those of peers then
            # arrive together, and wake this process once.
            late = (self.wall + EARLY) % self.timing.heartbeat - EARLY
            self._beat_at = self.now - late
            self.heartbeats += 1

    def _seconds_preceded(self) -> float:
        started = self.own.started_at
        return max(
            round(started - report.unbroken_since, 3)
            for report in (self.own, *self.clusters[self.tag].members)
            if not report.head.is_legacy and started - report.heard_at < report.timing.lost
        )

    def _add_tombstones(self, *, partial: bool) -> None:
        """The last full report fills in whatever a partial one lacks, so it would bring a deleted
        host's site back. A claim with no site masks it, until the source is complete."""
        if not partial:
            self._unpublished = dict.fromkeys(self._tombstones) | self._unpublished
            self._tombstones.clear()
            return
        full = [r for r in self.clusters[self.tag].reports.values() if not r.head.partial]
        for key, entry in self._unpublished.items():
            self._tombstones.discard(key)
            old = None if entry else self.own.entries.get(key)
            if isinstance(old, Claim) and any(key in report.entries for report in full):
                self._tombstones.add(key)
                self._unpublished[key] = Claim(old.host, old.owner, site=None, valid=False)

    # Other replicas' reports.

    def wants(self, head: Head) -> bool:
        """Whether to fetch a report. A lost replica's is wanted only if it would supply entries."""
        if not self._admits(head):
            return False
        cluster = self.clusters[head.cluster]
        if head.boot in cluster.reports or head.age < self.timing_of(head).lost:
            return True
        candidate = Report(head, self.now, self.timing_of(head))
        reports = [*cluster.reports.values(), candidate]
        alike = [report for report in reports if report.head.installation == head.installation]
        if head.installation and any(report.contact(self.now) != "lost" for report in alike):
            reports = alike  # A clone's fresher report must not displace this installation's.
        active_report = active_report_among(reports)
        return candidate in (active_report, last_full_report_among(reports, active_report))

    def apply_changes(self, head: Head, since: int, items: Mapping[EntryKey, Item | None]) -> bool:
        """Returns False if the changes start after the revision held, so that some are missing."""
        if not self._admits(head):
            return True
        reports = self.clusters[head.cluster].reports
        report = reports.get(head.boot)
        if since > (report.head.revision if report else 0):
            return False
        if report is not None and head.revision <= report.head.revision:
            report.apply_heartbeat(head, self.now)
            return True
        if head.is_legacy and (report is None or report.head.is_legacy):
            items = _with_last_addresses(items, self.entries_of(head.cluster))
        report = reports[head.boot] = report or Report(head, self.now, self.timing_of(head))
        changed = report.apply_changes(head, items, self.now, full=since == 0)
        self._record_changes(report, changed)
        records = (report.entries.get(key) for key in changed if isinstance(key, IncumbentKey))
        self.merge_incumbents(entry for entry in records if isinstance(entry, Incumbent))
        ledger_keys = [key for key in changed if isinstance(key, DrainKey | HoldKey | TokenKey)]
        # An older report could bring back a drain whose end has been pruned from the ledger.
        if ledger_keys and head.age < FORGET_AFTER:
            self._unmerged.setdefault(report, set()).update(ledger_keys)
        return True

    def restore(self, tag: str, boot: str, entries: Mapping[EntryKey, Entry], age: float) -> None:
        """Add a report from persisted state. It counts as lost, and a synced live one beats it."""
        head = Head(tag, boot, 1, 1, synced=True, stale_for=0.0)
        timing = self.timing_of(head)
        report = Report(replace(head, age=age + timing.lost), self.now, timing, "restored")
        report.entries.update(entries)
        self.clusters[tag].reports[boot] = report

    def apply_polled(self, cluster: str, entries: Mapping[EntryKey, Entry | None]) -> bool:
        """Update the report kept for a k8gb cluster. Returns whether to step at once."""
        if cluster not in self.clusters:
            return False
        first, reports = Head(cluster, "k8gb", 1, 1, synced=True), self.clusters[cluster].reports
        if first.boot not in reports:
            reports[first.boot] = Report(first, self.now, self.timing_of(first), "polled")
        report = reports[first.boot]
        number = report.head.number + 1
        items = {key: Item(entry) for key, entry in entries.items()}
        head = replace(first, number=number, revision=number)
        changed = report.apply_changes(head, items, self.now)
        self._record_changes(report, changed)
        return bool(changed) or self.contact(cluster) != "heard"

    def _admits(self, head: Head) -> bool:
        if head.cluster != self.tag and head.cluster not in self.peers:
            return False
        reports = self.clusters[head.cluster].reports
        held = reports.get(head.boot)
        if held is None:
            return len(reports) < MAX_REPLICAS
        return held is not self.own and held.source == "live"

    def _record_changes(self, report: Report, keys: list[EntryKey]) -> None:
        tag = report.origin.cluster
        if report not in (self.clusters[tag].active_report, self.clusters[tag].last_full_report):
            keys = [key for key in keys if isinstance(key, VOTE_KEYS)]
        self._changes.entries.update((tag, k) for k in keys if not isinstance(k, ReplicaKey))

    # Time.

    def advance_time(self, now: float) -> None:
        late = now - self.now - self.timing.heartbeat - STALL
        was_frozen = now - self.now > FROZEN and self.own.head.synced
        if late > 0:
            for report in self.reports():
                # Once for each silence, or a replica that keeps freezing would never see a loss.
                may_reconnect = was_frozen and report is not self.own and not report.predates_freeze
                if may_reconnect and report.contact(self.now) == "heard":
                    report.allow_reconnection(now)
                else:
                    report.stalled_for += late
        if was_frozen:
            self.resumed_at = now
            self.known_at_freeze = frozenset(report.origin for report in self.reports())
            self.incumbents.restart_absences()
            if self._stale_since is None:
                self._stale_since = self.now
            if self.majority_since is not None:
                self.majority_since = now
        self.now = max(now, self.now)

    def next_refresh(self) -> float:
        """When a heartbeat is due, or a silence reaches one of its limits."""
        changes = (report.contact_changes_at(self.now) for report in self.reports())
        return min(self._beat_at + self.timing.heartbeat, *changes)

    def refresh(self, *, synced: bool) -> FleetChanges:
        """`synced`: this replica's report is ready to replace the previous replica's."""
        self._update_own_report(synced)
        for tag, cluster in self.clusters.items():
            for report in cluster.reports.values():
                report.timing = self.timing_of(report.head)
            contact, freshness = cluster.contact, (cluster.freshness, cluster.active_contact)
            if changed := cluster.refresh(self.now, self.incumbents.installation(tag)):
                self._changes.entries.update((tag, key) for key in changed)
            if cluster.contact != contact:
                self._changes.contacts.add(tag)
            if (cluster.freshness, cluster.active_contact) != freshness:
                self._changes.staleness.add(tag)
        self._release_ledger_entries()
        heard = self.heard_peers()
        if not self.is_majority(len(heard)):
            self.majority_since = None
        elif self.majority_since is None or self.is_reconnecting:
            self.majority_since = self.now
        alone = bool(self.peers) and not heard
        if alone != (self.isolated_since is not None):
            last_heard = (self.clusters[peer].heard_at for peer in self.peers)
            self.isolated_since, self._changes.isolation = max(last_heard) if alone else None, True
        changes, self._changes = self._changes, FleetChanges()
        return changes

    def _release_ledger_entries(self) -> None:
        """A clone's drains and holds wait in case it takes over, and are dropped if it retires."""
        for report in list(self._unmerged):
            cluster = self.clusters.get(report.origin.cluster)
            incumbent = self.incumbents.installation(report.origin.cluster)
            if cluster and cluster.may_be_clone(report, self.now, incumbent):
                if report.origin.boot not in cluster.reports:
                    del self._unmerged[report]
            else:
                entries = [*map(report.entries.get, sorted(self._unmerged.pop(report), key=str))]
                sender = report.head.installation
                if cluster and (report in cluster.members or sender in ("", cluster.installation)):
                    self._changes.ledger += (e for e in entries if isinstance(e, Drain | Hold))
                    self._changes.tokens += (e for e in entries if isinstance(e, Token))


def _with_last_addresses(
    items: Mapping[EntryKey, Item | None], previous: Mapping[EntryKey, Entry]
) -> Mapping[EntryKey, Item | None]:
    """Version 0.1 relies on its peers to keep a site's addresses while it resolves a hostname."""
    filled = dict(items)
    for key, item in items.items():
        claim = item and item.entry
        if item and isinstance(claim, Claim) and (site := claim.site) and site.unresolved:
            last = previous.get(key)
            if not site.addresses and isinstance(last, Claim) and last.site:
                kept = replace(claim, site=replace(site, addresses=last.site.addresses))
                filled[key] = Item(kept, item.verbatim or encode(claim))
    return filled
