"""Real engines in clusters whose true state is kept apart from what the replicas have read."""

import math
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from gslbdns.model.objects import SourceState
from gslbdns.persistence.format.hosts import pack_hosts, unpack_hosts
from tests.lab.virtual import STALE, SYNCED, WALL, config_for, reread
from tests.lab.world import Member, World
from tests.persistence.documents import finish
from tests.simulation.clusters import TIMEOUT, Cluster, outcome_of

TICK = 0.125
"""The heartbeat at `lostAfterSeconds: 1`."""
SOURCES = {
    "current": SYNCED,
    "stale": STALE,
    "no API": SourceState(),
    "still listing": SourceState(),
    "unread endpoints": SourceState(synced=True, partial=True),
    "unread Gslbs": SourceState(synced=True, partial=True),
}
"""How much a replica can read. One that is still listing has its identity and ConfigMaps."""


@dataclass(eq=False)
class Replica:
    cluster: Cluster
    member: Member
    source: str = "no API"
    identified: bool = False
    restored: object = None
    """The cluster's ConfigMaps, as they were when this replica read them."""
    published: dict = field(default_factory=dict)
    resolved: dict = field(default_factory=dict)

    @property
    def tag(self):
        return self.cluster.tag

    @property
    def follows(self):
        """It sees changes in its cluster's API, of the kinds that it can read."""
        return SOURCES[self.source].synced and self.source != "stale"

    @property
    def has_address(self):
        """It has read the true address of its site."""
        cluster = self.cluster
        named = not cluster.balancer_name or cluster.balancer_name in self.resolved
        return self.follows and self.source != "unread Gslbs" and named and not cluster.blank


@dataclass(eq=False)
class Stored:
    """A saved state or a cluster's ConfigMaps, with what its writer was sure to know."""

    snapshot: object
    knowledge: object


class Fleet(World):
    def __init__(self, clusters, random):
        super().__init__(self._outcome, tick=TICK, wall=WALL)
        self.clusters = {cluster.tag: cluster for cluster in clusters}
        self.tags = tuple(self.clusters)
        self.clone = None
        self.replicas = []
        self.firewalled = set()
        """Pairs of tags, the first of which can never reach the second's ingress."""
        self.unreachable = set()
        """The same, for as long as a partition lasts."""
        self.cannot_probe = set()
        """The tags whose probes reach nothing, their own ingress included."""
        self.half_open_until = -math.inf
        """Until when a link that was blocked in one direction may still deliver in the other."""
        self._random = random
        self._clones = set()
        self._skewed = set()

    def replicas_of(self, cluster):
        return [replica for replica in self.replicas if replica.cluster is cluster]

    def has_had_wrong_clock(self, tag):
        return tag in self._skewed

    def reaches(self, tag, other):
        pair = tag, other
        return not (tag in self.cannot_probe or pair in self.firewalled or pair in self.unreachable)

    def groups(self):
        """The replicas, by who can reach whom over links that work both ways."""
        left = list(self.replicas)
        while left:
            group = [left.pop()]
            for one in group:
                near = [other for other in left if self._is_linked(one, other)]
                left = [other for other in left if other not in near]
                group += near
            yield group

    # Replicas.

    def boot(self, cluster, source, skew, saved=None):
        config = config_for(cluster.tag, self.tags)
        config = replace(config, fleet=replace(config.fleet, lost_after_seconds=cluster.lost_after))
        replica = Replica(cluster, self.start(config, self._random.randbytes(4).hex(), skew))
        self.replicas.append(replica)
        if skew:
            self._skewed.add(cluster.tag)
        if cluster.is_clone:
            self._clones.add(replica.member)
        if saved is not None:
            replica.member.engine.restore(reread(saved.snapshot), self.wall(replica.member))
        self.set_source(replica, source)
        return replica

    def end(self, replica):
        self.replicas.remove(replica)
        self.stop(replica.member)

    def set_source(self, replica, source):
        replica.source, engine, cluster = source, replica.member.engine, replica.cluster
        if source != "no API" and not replica.identified:
            replica.identified = True
            engine.identify(cluster.identity)
            if cluster.config_maps is not None:
                replica.restored = cluster.config_maps
                _restore(engine, cluster.config_maps.snapshot)
        self._read(replica)
        engine.set_source(SOURCES[source])
        replica.member.due = self.now

    def deliver_changes(self):
        for replica in self.replicas:
            self._read(replica)

    def _read(self, replica):
        if not replica.follows:
            return
        cluster, entries = replica.cluster, {}
        if cluster.balancer_name and cluster.resolves and not cluster.blank:
            replica.resolved[cluster.balancer_name] = cluster.address
        if replica.source != "unread Gslbs":
            claims = cluster.claims(replica.resolved, endpoints_read=replica.source == "current")
            entries = claims | cluster.objects
        before, replica.published = replica.published, entries
        changed = [key for key in before | entries if before.get(key) != entries.get(key)]
        if changed:
            replica.member.engine.publish({key: entries.get(key) for key in changed})
            replica.member.due = self.now

    # The network, and the passing of time.

    def takes_a_step(self, member):
        """As in the server: only when it is woken, or at the time that it asked for."""
        return member.due <= self.now

    def may_link(self, one, other):
        """A clone looks for siblings in its own cluster, so only peers link it to the original."""
        return one.tag != other.tag or (one in self._clones) == (other in self._clones)

    def _is_linked(self, one, other):
        ways = {(one.tag, other.tag), (other.tag, one.tag)}
        return self.may_link(one.member, other.member) and self.blocked.isdisjoint(ways)

    def _outcome(self, tag, probe):
        reply = TIMEOUT
        for cluster in filter(None, (*self.clusters.values(), self.clone)):
            if cluster.address == probe.address and self.reaches(tag, cluster.tag):
                reply = cluster.reply(to_configured_probe=not probe.unconfigured)
        return outcome_of(reply, unconfigured=probe.unconfigured)


def _restore(engine, snapshot):
    """The hosts pass through the stored format, which leaves out readiness."""
    entries = {tag: saved.entries for tag, saved in snapshot.clusters.items()}
    data = finish(pack_hosts(snapshot.cluster, entries)).data
    loaders = {tag: partial(unpack_hosts, data, tag) for tag in entries}
    engine.restore_hosts(loaders)
    engine.restore_ledger(snapshot.ledger, snapshot.drain_objects, snapshot.incumbents)
