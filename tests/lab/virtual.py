"""A fleet in virtual time, whose clusters, pods and ingresses a test can break."""

import random
from collections import defaultdict
from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from gslbdns.config.schema import Config, FleetConfig, SourceConfig, ZoneConfig
from gslbdns.engine.snapshot import Snapshot, encode_in_pieces
from gslbdns.model.entries import Claim, Site
from gslbdns.model.keys import ClaimKey
from gslbdns.model.objects import Key, SourceState
from gslbdns.model.policy import Check, Policy
from gslbdns.model.probe import Outcome
from tests.lab.world import World

ZONE = "cloud.example.com"
HOST = f"app.{ZONE}"
TAGS = ("eu", "us", "ap", "sa", "af", "me", "oc")
ADDRESS = {tag: f"192.0.2.{number}" for number, tag in enumerate(TAGS, 1)}
TAG_AT = {address: tag for tag, address in ADDRESS.items()}
FAILOVER = Policy("failover", tiers=(("eu",), ("us",)))
HTTP = Check("HTTP", 80, interval=1, timeout=0.75)
WALL = 1_800_000_000.0
SYNCED = SourceState(synced=True)
STALE = SourceState(synced=True, stale=True)


def config_for(tag, tags, **settings):
    peers = {peer: () for peer in tags if peer != tag}
    settings.setdefault("zones", (ZoneConfig(ZONE),))
    return Config(cluster=tag, source=SourceConfig("."), fleet=FleetConfig(".", peers), **settings)


def claim(tag, host=HOST, policy=FAILOVER, *, ready=1, namespace="shop", addresses=None, **fields):
    site = Site(tag, (ADDRESS[tag],) if addresses is None else addresses, ready > 0, ready)
    fields.setdefault("liveness_probe", Check("HTTP", 80))
    return Claim(host, Key("core.gslbdns.io", "Gslb", namespace, "app"), site, policy, **fields)


def parts_of(engine):
    """The engine's private parts, for the tests to which its view does not show enough."""
    names = "fleet", "mesh", "ledger", "zones"
    return SimpleNamespace(**{name: getattr(engine, f"_{name}") for name in names})


def reread(snapshot):
    return msgspec.json.decode(b"".join(encode_in_pieces(snapshot)), type=Snapshot[msgspec.Raw])


class VirtualFleet(World):
    def __init__(self, clusters=3, *, tick=0.1, seed=0, **settings):
        super().__init__(self._outcome, tick=tick, wall=WALL)
        self.tags = TAGS[:clusters]
        self.objects = defaultdict(dict)
        """What each cluster's API holds, as entries."""
        self.dead = set()
        """Addresses that do not reply."""
        self.unreachable = set()
        """Pairs of a cluster and an address that it alone cannot reach."""
        self.status = {}
        """HTTP statuses by address, where not 200."""
        self.tried = []
        self._settings = settings
        self._boots = random.Random(seed)

    @classmethod
    def serving(cls, policy=FAILOVER, clusters=3, **fields):
        """A settled fleet in which every cluster serves HOST."""
        fleet = cls(clusters)
        for tag in fleet.tags:
            fleet.put(tag, claim(tag, policy=policy, **fields))
            fleet.boot(tag)
        fleet.run(3)
        return fleet

    def __getitem__(self, tag):
        return self.replicas(tag)[0]

    def replicas(self, tag):
        return [member for member in self.members if member.tag == tag]

    def boot(self, tag, *, source=SYNCED, skew=0.0, saved=None, boot=None):
        config = config_for(tag, self.tags, **self._settings)
        member = self.start(config, boot or self._boots.randbytes(4).hex(), skew)
        if saved is not None:
            member.engine.restore(reread(saved), self.wall(member))
        self.set_source(member, source)
        return member

    def set_source(self, member, source):
        """A replica whose source is current catches up with the cluster's objects."""
        if source.synced and not source.stale:
            member.engine.publish(self.objects[member.tag])
        member.engine.set_source(source)

    def put(self, tag, *entries):
        self._write(tag, {entry.key: entry for entry in entries})

    def delete(self, tag, entry):
        self._write(tag, {entry.key: None})

    def set_ready(self, tag, ready, host=HOST):
        old = self.objects[tag][ClaimKey(host)]
        self.put(tag, replace(old, site=replace(old.site, ready=ready > 0, endpoints=ready)))

    def kill(self, tag):
        for member in self.replicas(tag):
            self.stop(member)

    def lose(self, tag):
        self.kill(tag)
        self.dead.add(ADDRESS[tag])

    def recover(self, tag):
        self.dead.discard(ADDRESS[tag])
        return self.boot(tag)

    def isolate(self, tag):
        """Cut the cluster's links, and its probes in both directions."""
        for other in set(self.tags) - {tag}:
            self.cut(tag, other)
            self.unreachable |= {(tag, ADDRESS[other]), (other, ADDRESS[tag])}

    def heal(self):
        self.blocked.clear()
        self.unreachable.clear()
        self.delays.clear()

    def answers(self, host=HOST):
        """Every different answer that the nameservers give."""
        return {answer(member, host) for member in self.members}

    def watch(self, seconds, host=HOST):
        """Every answer that a ready nameserver gives in that time."""
        seen, end = set(), self.now + seconds
        while self.now < end - 1e-6:
            self.advance()
            seen |= {answer(member, host) for member in self.members if member.state.ready}
        return seen

    def _write(self, tag, entries):
        self.objects[tag].update(entries)
        for member in self.replicas(tag):
            if member.engine.view.source.synced and not member.engine.view.source.stale:
                member.engine.publish(entries)

    def _outcome(self, tag, probe):
        self.tried.append((tag, probe))
        if ":" in probe.address:
            return Outcome(False, "an IPv6 address, to which there is no route", abstains=True)
        if probe.address in self.dead or (tag, probe.address) in self.unreachable:
            return None
        status, check = self.status.get(probe.address, 200), probe.check
        accepted = ((100, 499),) if probe.unconfigured else check.statuses
        if check.protocol == "TCP" or any(low <= status <= high for low, high in accepted):
            return Outcome(True, f"HTTP {status}")
        return Outcome(
            False, f"HTTP {status}", cause="Gateway" if 502 <= status <= 504 else "Rejected"
        )


def answer(member, host=HOST):
    """The answered addresses by their sites' tags, such as "ap us", or the response code."""
    node = member.nodes.get(host)
    if not member.state.ready or (node is None and not member.state.complete):
        return "SERVFAIL"
    if node is None:
        return "NXDOMAIN"
    if node.answer.servfail:
        return "SERVFAIL"
    addresses = {address for pool in node.answer.pools for address in pool.addresses}
    return node.answer.cname or " ".join(sorted(TAG_AT.get(a, a) for a in addresses))
