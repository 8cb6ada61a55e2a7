"""Every report that this replica holds, its own included."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.config.schema import Config
from gslbdns.fleet.cluster import Cluster, speaker_among, understudy_among
from gslbdns.fleet.report import Item, Origin, Report
from gslbdns.fleet.timing import FORGET_AFTER, HEARTBEAT, LOST, SETTLE
from gslbdns.model.entries import Claim, Drain, Hold, Vote, Votes
from gslbdns.model.objects import SourceState
from gslbdns.model.report import Contact, Entry, Head

STALL = 0.5
"""Steps come ten times a second. After a longer gap than this, it was we who were away."""
FROZEN = 3.0
"""After a longer one than this, peers have closed their links, and may have taken us for lost."""
MAX_REPLICAS = 64
"""Of one cluster, counting those that have just gone."""


@dataclass(slots=True)
class News:
    """What has changed since the engine last looked."""

    entries: set[tuple[str, str]] = field(default_factory=set)
    contacts: set[str] = field(default_factory=set)
    staleness: set[str] = field(default_factory=set)
    shared: list[Drain | Hold] = field(default_factory=list)


class Fleet:
    def __init__(self, config: Config, boot: str, now: float) -> None:
        self.now = now
        self.clusters: dict[str, Cluster] = {}
        self.own = Report(Head(config.cluster, boot, number=1, revision=1), now)
        self.own.hops = 0
        self.majority_since: float | None = None
        """Since when this cluster and those that it hears are more than half of the fleet."""
        self.thawed_at = -math.inf
        """When this process last came back from being frozen."""
        self.heartbeats = 0
        self.answering: frozenset[str] = frozenset()
        """Silent clusters' addresses at which this replica's probes find some host alive."""
        self.installation = ""
        """What tells this cluster from a clone that has its tag: the uid of `kube-system`."""
        self.answers = b""
        """The digest that the next heartbeat will carry."""
        self._news = News()
        self._unpublished: dict[str, Entry | None] = {}
        self._blanked: set[str] = set()
        self._stale_since: float | None = None
        self._leaving = False
        self.configure(config)
        self.clusters[config.cluster].reports[boot] = self.own

    def configure(self, config: Config) -> None:
        self.tag = config.cluster
        self.peers = config.peers
        for tag in self.clusters.keys() - config.clusters:
            self._news.entries.update((tag, key) for key in self.clusters[tag].word)
            self._news.contacts.add(tag)
        self.clusters = {tag: self.clusters.get(tag) or Cluster() for tag in config.clusters}

    # What the reports say.

    def word(self, cluster: str) -> Mapping[str, Entry]:
        return self.clusters[cluster].word if cluster in self.clusters else {}

    def contact(self, cluster: str) -> Contact:
        return self.clusters[cluster].contact if cluster in self.clusters else "unknown"

    def is_stale(self, cluster: str) -> bool:
        return cluster in self.clusters and self.clusters[cluster].stale

    def claims(self, host: str) -> dict[str, Claim]:
        """By cluster, in order of tag."""
        key = f"host/{host}"
        return {
            tag: claim
            for tag, cluster in self.clusters.items()
            if isinstance(claim := cluster.word.get(key), Claim)
        }

    def cast(self, host: str) -> dict[tuple[str, bool], list[tuple[str, Vote]]]:
        """The votes on a host's addresses, one for each cluster at most."""
        key = f"votes/{host}"
        cast: dict[tuple[str, bool], list[tuple[str, Vote]]] = {}
        for tag, cluster in self.clusters.items():
            for report in cluster.voters:
                if key not in report.entries:
                    continue
                entry = report.entries[key]
                for vote in entry.votes if isinstance(entry, Votes) else ():
                    if vote.doubtful and (tag != self.tag or not self.alone):
                        continue
                    votes = cast.setdefault((vote.address, vote.lifesign), [])
                    if not votes or votes[-1][0] != tag:
                        votes.append((tag, vote))
        return cast

    def heard_peers(self) -> list[str]:
        return [tag for tag in self.peers if self.clusters[tag].contact == "heard"]

    @property
    def alone(self) -> bool:
        return bool(self.peers) and not self.heard_peers()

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

    def publish(self, key: str, entry: Entry | None) -> None:
        """Takes effect at the next `refresh`, with all else published until then."""
        self._unpublished[key] = entry

    @property
    def has_unpublished(self) -> bool:
        return bool(self._unpublished)

    def leave(self) -> None:
        self._leaving = True

    @property
    def catching_up(self) -> bool:
        """What changed in the source during a stall may still be waiting unread."""
        return self.now - self.thawed_at < SETTLE

    def _advance_own(self, source: SourceState) -> None:
        if not source.stale and not self.catching_up:
            self._stale_since = None
        elif self._stale_since is None:
            self._stale_since = self.now
        own, last = self.own, self.own.head
        head = replace(
            last,
            number=last.number + 1,
            synced=source.synced,
            partial=source.partial,
            leaving=self._leaving,
            answers=self.answers,
            stale_for=None if self._stale_since is None else round(self.now - self._stale_since, 3),
        )
        self._blank_withdrawn(partial=source.partial)
        items = {
            key: Item(entry)
            for key, entry in self._unpublished.items()
            if own.entries.get(key) != entry
        }
        self._unpublished.clear()
        if items:
            self._note(own, own.change(replace(head, revision=head.number), items, self.now))
        elif self.now - own.head_at >= HEARTBEAT - 0.01 or head.flags != last.flags:
            own.hear(head, self.now)
            self.heartbeats += 1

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
        if head.boot in cluster.reports or head.age < LOST:
            return True
        offered = Report(head, self.now)
        reports = [*cluster.reports.values(), offered]
        speaker = speaker_among(reports)
        return offered in (speaker, understudy_among(reports, speaker))

    def take(self, head: Head, since: int, items: Mapping[str, Item | None]) -> bool:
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
        report = reports[head.boot] = report or Report(head, self.now)
        changed = report.change(head, items, self.now, whole=since == 0)
        self._note(report, changed)
        if head.age < FORGET_AFTER:  # Or it may repeat a drain whose end has been forgotten.
            entries = map(report.entries.get, changed)
            self._news.shared += (entry for entry in entries if isinstance(entry, Drain | Hold))
        return True

    def restore(self, cluster: str, entries: Mapping[str, Entry], age: float) -> None:
        """Stand in for a cluster until a live report of it turns up."""
        if cluster in self.clusters:
            head = Head(cluster, "saved", 1, 1, synced=True, stale_for=0.0, age=age + LOST)
            report = self.clusters[cluster].reports[head.boot] = Report(head, self.now, "saved")
            report.entries.update(entries)

    def expire_saved(self, age: float) -> None:
        for report in self.reports():
            if report.source == "saved" and self.now - report.fresh_at > age:
                report.head = replace(report.head, synced=False)

    def polled(self, cluster: str, entries: Mapping[str, Entry | None]) -> bool:
        """A k8gb cluster has answered this replica, which keeps a report on its behalf.

        Returns whether to step at once.
        """
        if cluster in self.clusters:
            first = Head(cluster, "k8gb", 1, 1, synced=True)
            reports = self.clusters[cluster].reports
            report = reports.setdefault(first.boot, Report(first, self.now, "polled"))
            number = report.head.number + 1
            items = {key: Item(entry) for key, entry in entries.items()}
            head = replace(first, number=number, revision=number)
            changed = report.change(head, items, self.now)
            self._note(report, changed)
            return bool(changed) or self.contact(cluster) != "heard"
        return False

    def _admits(self, head: Head) -> bool:
        if head.cluster != self.tag and head.cluster not in self.peers:
            return False
        reports = self.clusters[head.cluster].reports
        held = reports.get(head.boot)
        if held is None:
            return len(reports) < MAX_REPLICAS
        return held is not self.own and held.source == "live"

    def _note(self, report: Report, keys: list[str]) -> None:
        tag = report.origin.cluster
        if report not in (self.clusters[tag].speaker, self.clusters[tag].understudy):
            keys = [key for key in keys if key.startswith("votes/")]
        self._news.entries.update((tag, key) for key in keys)

    # Time.

    def tell_time(self, now: float) -> None:
        if now - self.now > STALL:
            for report in self.reports():
                report.excused += now - self.now - STALL
        if now - self.now > FROZEN and self.own.head.synced:
            self.thawed_at = now
            if self._stale_since is None:
                self._stale_since = self.now
            if self.majority_since is not None:
                self.majority_since = now
        self.now = max(now, self.now)

    def refresh(self, source: SourceState) -> News:
        self._advance_own(source)
        for tag, cluster in self.clusters.items():
            contact, freshness = cluster.contact, (cluster.stale, cluster.voice)
            self._news.entries.update(
                (tag, key) for key in cluster.refresh(self.now, self.answering)
            )
            if cluster.contact != contact:
                self._news.contacts.add(tag)
            if (cluster.stale, cluster.voice) != freshness:
                self._news.staleness.add(tag)
        if not self.is_majority(len(self.heard_peers())):
            self.majority_since = None
        elif self.majority_since is None:
            self.majority_since = self.now
        news, self._news = self._news, News()
        return news
