"""Every report that this replica holds, its own included."""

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
from gslbdns.model.keys import ClaimKey, DrainKey, EntryKey, HoldKey, IncumbentKey
from gslbdns.model.objects import SourceState
from gslbdns.model.report import Contact, Entry, Head

STALL = 0.1
"""The engine steps at every heartbeat. A step that is later than this shows that this process was
stalled, and that time is not counted as peers' silence."""
FROZEN = 3.0
"""After a longer gap than this, peers have closed their links, and may have taken us for lost."""
MAX_REPLICAS = 64
"""Of one cluster, counting those that have just gone."""


@dataclass(slots=True)
class News:
    """What has changed since the engine last looked."""

    entries: set[tuple[str, EntryKey]] = field(default_factory=set)
    contacts: set[str] = field(default_factory=set)
    staleness: set[str] = field(default_factory=set)
    isolation: bool = False
    """Whether this replica has lost its last peer, or regained its first."""
    shared: list[Drain | Hold] = field(default_factory=list)


class Fleet:
    def __init__(self, config: Config, boot: str, now: float) -> None:
        self.now = now
        self.wall = 0.0
        """This machine's Unix time, as of the last step."""
        self.clusters: dict[str, Cluster] = {}
        self.incumbents = Incumbents()
        self.majority_since: float | None = None
        """Since when this cluster and those that it hears are more than half of the fleet."""
        self.alone_since: float | None = None
        """While it has peers and hears none, when it last heard one."""
        self.thawed_at = -math.inf
        """When this process last came back from being frozen."""
        self.heartbeats = 0
        self.source = SourceState()
        """How far this cluster's objects have been read."""
        self.leaving = False
        self.installation = ""
        """What tells this cluster from a clone that has its tag: the uid of `kube-system`."""
        self.answers = b""
        """The digest that the next heartbeat will carry."""
        self._news = News()
        self._beat_at = now
        self._unpublished: dict[EntryKey, Entry | None] = {}
        self._urgent = False
        self._unmerged: dict[Report, set[EntryKey]] = {}
        """The keys of drains and holds that have arrived, until their author is known to count."""
        self._blanked: set[EntryKey] = set()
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
            self._news.entries.update((tag, key) for key in cluster.entries)
            self._news.entries.update((tag, key) for r in cluster.voters for key in r.entries)
            self._news.contacts.add(tag)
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
        """By cluster, in order of tag."""
        key = ClaimKey(host)
        return {
            tag: claim
            for tag, cluster in self.clusters.items()
            if isinstance(claim := cluster.entries.get(key), Claim)
        }

    @property
    def is_clone(self) -> bool:
        """Another installation speaks under this replica's tag."""
        return self.own in self.clusters[self.tag].rivals

    def heard_peers(self) -> list[str]:
        return [tag for tag in self.peers if self.clusters[tag].contact == "heard"]

    def is_majority(self, peers: int) -> bool:
        """Whether this cluster and so many peers are more than half of the fleet."""
        return 2 * (peers + 1) > len(self.peers) + 1

    def reports(self) -> Iterator[Report]:
        for cluster in self.clusters.values():
            yield from cluster.reports.values()

    def report(self, origin: Origin) -> Report | None:
        cluster = self.clusters.get(origin.cluster)
        return cluster.reports.get(origin.boot) if cluster else None

    # This replica's own report.

    def publish(self, key: EntryKey, entry: Entry | None, *, urgent: bool = True) -> None:
        """Takes effect at the next `refresh`, with all else published until then. What is not
        urgent waits for something that is, or for the next heartbeat."""
        self._unpublished[key] = entry
        self._urgent |= urgent

    def own_entry(self, key: EntryKey) -> Entry | None:
        """As last published, whether or not that has taken effect."""
        return self._unpublished[key] if key in self._unpublished else self.own.entries.get(key)

    @property
    def has_unpublished(self) -> bool:
        return self._urgent

    def note_incumbents(self, entries: Iterable[Incumbent]) -> None:
        for entry in self.incumbents.merge(entries):
            self.publish(entry.key, entry)

    @property
    def catching_up(self) -> bool:
        """What changed in the source during a stall may still be waiting unread."""
        return self.now - self.thawed_at < SETTLE

    def _advance_own(self, synced: bool) -> None:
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
            uptime=round(self.now - own.started_at, 3),
            installation=self.installation,
            clock=round(self.wall, 3),
            preceded=0.0 if synced else self._preceded(),
        )
        beats = self.now >= self._beat_at + self.timing.heartbeat - 0.01 or head.flags != last.flags
        if not (beats or self._urgent):
            return
        self._blank_withdrawn(partial=source.partial)
        items = {
            key: Item(entry)
            for key, entry in self._unpublished.items()
            if own.entries.get(key) != entry
        }
        self._unpublished, self._urgent = {}, False
        if items:
            self._note(own, own.change(replace(head, revision=head.number), items, self.now))
        elif beats:
            own.hear(head, self.now)
        if beats:
            self._beat_at = self.now
            self.heartbeats += 1

    def _preceded(self) -> float:
        started = self.own.started_at
        return max(
            round(started - report.unbroken_since, 3)
            for report in (self.own, *self.clusters[self.tag].members)
            if report.head.uptime is not None and started - report.heard_at < report.timing.lost
        )

    def _blank_withdrawn(self, *, partial: bool) -> None:
        """What a partial report lacks comes from the last whole one, which would bring a deleted
        host's site back. So its claim stays, with no site, until the source is whole."""
        if not partial:
            self._unpublished = dict.fromkeys(self._blanked) | self._unpublished
            self._blanked.clear()
            return
        whole = [r for r in self.clusters[self.tag].reports.values() if not r.head.partial]
        for key, entry in self._unpublished.items():
            self._blanked.discard(key)
            old = None if entry else self.own.entries.get(key)
            if isinstance(old, Claim) and any(key in report.entries for report in whole):
                self._blanked.add(key)
                self._unpublished[key] = Claim(old.host, old.owner, site=None, valid=False)

    # Other replicas' reports.

    def wants(self, head: Head) -> bool:
        """Whether to hold this report: a dead replica's only while it is its cluster's word."""
        if not self._admits(head):
            return False
        cluster = self.clusters[head.cluster]
        if head.boot in cluster.reports or head.age < self.timing_of(head).lost:
            return True
        offered = Report(head, self.now, self.timing_of(head))
        reports = [*cluster.reports.values(), offered]
        alike = [report for report in reports if report.head.installation == head.installation]
        if head.installation and any(report.contact(self.now) != "lost" for report in alike):
            reports = alike  # A clone's fresher report does not speak for this installation.
        active_report = active_report_among(reports)
        return offered in (active_report, last_full_report_among(reports, active_report))

    def take(self, head: Head, since: int, items: Mapping[EntryKey, Item | None]) -> bool:
        """Apply a link's changes. False if they start after the revision that we hold."""
        if not self._admits(head):
            return True
        reports = self.clusters[head.cluster].reports
        report = reports.get(head.boot)
        if since > (report.head.revision if report else 0):
            return False
        if report is not None and head.revision <= report.head.revision:
            report.hear(head, self.now)
            return True
        if head.uptime is None and (report is None or report.head.uptime is None):
            items = _with_last_addresses(items, self.entries_of(head.cluster))
        report = reports[head.boot] = report or Report(head, self.now, self.timing_of(head))
        changed = report.change(head, items, self.now, whole=since == 0)
        self._note(report, changed)
        notes = (report.entries.get(key) for key in changed if isinstance(key, IncumbentKey))
        self.note_incumbents(entry for entry in notes if isinstance(entry, Incumbent))
        shared = [key for key in changed if isinstance(key, DrainKey | HoldKey)]
        if shared and head.age < FORGET_AFTER:  # Or it may repeat a drain whose end is forgotten.
            self._unmerged.setdefault(report, set()).update(shared)
        return True

    def restore(
        self, cluster: str, name: str, entries: Mapping[EntryKey, Entry], age: float
    ) -> None:
        """Stand in for a cluster until a live report of it turns up. `name` is as a boot id."""
        head = Head(cluster, name, 1, 1, synced=True, stale_for=0.0)
        timing = self.timing_of(head)
        report = Report(replace(head, age=age + timing.lost), self.now, timing, "saved")
        report.entries.update(entries)
        self.clusters[cluster].reports[name] = report

    def take_polled(self, cluster: str, entries: Mapping[EntryKey, Entry | None]) -> bool:
        """Update the report that is kept on behalf of a k8gb cluster. True if that is news."""
        if cluster not in self.clusters:
            return False
        first, reports = Head(cluster, "k8gb", 1, 1, synced=True), self.clusters[cluster].reports
        if first.boot not in reports:
            reports[first.boot] = Report(first, self.now, self.timing_of(first), "polled")
        report = reports[first.boot]
        number = report.head.number + 1
        items = {key: Item(entry) for key, entry in entries.items()}
        changed = report.change(replace(first, number=number, revision=number), items, self.now)
        self._note(report, changed)
        return bool(changed) or self.contact(cluster) != "heard"

    def _admits(self, head: Head) -> bool:
        if head.cluster != self.tag and head.cluster not in self.peers:
            return False
        reports = self.clusters[head.cluster].reports
        held = reports.get(head.boot)
        if held is None:
            return len(reports) < MAX_REPLICAS
        return held is not self.own and held.source == "live"

    def _note(self, report: Report, keys: list[EntryKey]) -> None:
        tag = report.origin.cluster
        if report not in (self.clusters[tag].active_report, self.clusters[tag].last_full_report):
            keys = [key for key in keys if isinstance(key, VOTE_KEYS)]
        self._news.entries.update((tag, key) for key in keys)

    # Time.

    def tell_time(self, now: float) -> None:
        late = now - self.now - self.timing.heartbeat - STALL
        if late > 0:
            for report in self.reports():
                report.excused += late
        if now - self.now > FROZEN and self.own.head.synced:
            self.thawed_at = now
            if self._stale_since is None:
                self._stale_since = self.now
            if self.majority_since is not None:
                self.majority_since = now
        self.now = max(now, self.now)

    def next_refresh(self) -> float:
        """When a heartbeat is due, or a silence reaches one of its limits."""
        changes = (report.contact_changes_at(self.now) for report in self.reports())
        return min(self._beat_at + self.timing.heartbeat, *changes)

    def refresh(self, *, synced: bool) -> News:
        """`synced`: this replica's report may replace its predecessor's."""
        self._advance_own(synced)
        for tag, cluster in self.clusters.items():
            for report in cluster.reports.values():
                report.timing = self.timing_of(report.head)
            contact, freshness = cluster.contact, (cluster.currency, cluster.voice)
            if changed := cluster.refresh(self.now, self.incumbents.installation(tag)):
                self._news.entries.update((tag, key) for key in changed)
            if cluster.contact != contact:
                self._news.contacts.add(tag)
            if (cluster.currency, cluster.voice) != freshness:
                self._news.staleness.add(tag)
        self._share_ledgers()
        heard = self.heard_peers()
        if not self.is_majority(len(heard)):
            self.majority_since = None
        elif self.majority_since is None:
            self.majority_since = self.now
        alone = bool(self.peers) and not heard
        if alone != (self.alone_since is not None):
            last_heard = (self.clusters[peer].heard_at for peer in self.peers)
            self.alone_since, self._news.isolation = max(last_heard) if alone else None, True
        news, self._news = self._news, News()
        return news

    def _share_ledgers(self) -> None:
        """A clone's drains and holds are kept back while it is one, and go when it does."""
        for report in list(self._unmerged):
            cluster = self.clusters.get(report.origin.cluster)
            if cluster is None or report not in cluster.rivals:
                entries = map(report.entries.get, sorted(self._unmerged.pop(report), key=str))
                if cluster and (report in cluster.members or not _is_foreign(report, cluster)):
                    self._news.shared += (e for e in entries if isinstance(e, Drain | Hold))


def _is_foreign(report: Report, cluster: Cluster) -> bool:
    return report.head.installation not in ("", cluster.installation)


def _with_last_addresses(
    items: Mapping[EntryKey, Item | None], word: Mapping[EntryKey, Entry]
) -> Mapping[EntryKey, Item | None]:
    """Version 0.1 leaves it to its peers to keep a site's addresses while a name is looked up."""
    bridged = dict(items)
    for key, item in items.items():
        claim = item and item.entry
        if item and isinstance(claim, Claim) and (site := claim.site) and site.unresolved:
            last = word.get(key)
            if not site.addresses and isinstance(last, Claim) and last.site:
                kept = replace(claim, site=replace(site, addresses=last.site.addresses))
                bridged[key] = Item(kept, item.verbatim or encode(claim))
    return bridged
