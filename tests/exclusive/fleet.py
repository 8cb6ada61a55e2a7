"""A fleet in virtual time with what safety rests on: each cluster's store of its vote, clocks that
run at different rates, and worker processes that go on answering while their engine is frozen."""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address

from dnslib import DNSRecord
from msgspec.structs import replace

from gslbdns.dns import codes
from gslbdns.dns.records import wire_name
from gslbdns.dns.responder import Responder
from gslbdns.dns.table import Table
from gslbdns.model.exclusive import Promotion, VoterRecord
from gslbdns.model.policy import Policy
from tests.lab.virtual import HOST, TAG_AT, VirtualFleet, claim, config_for

TTL = 2
TIERS = (("eu",), ("us",))
MANUAL = Policy("failover", TTL, tiers=TIERS, exclusive="Manual")
MAJORITY = replace(MANUAL, exclusive="Majority")


@dataclass
class _Round:
    opened: object
    stored: VoterRecord | None = None
    is_written: bool = False


class Worker:
    """The real table and lookup, fed as a worker process is."""

    def __init__(self, member):
        self.table = Table()
        self.responder = Responder(self.table)
        self.lookup = self.responder.lookup
        self.lookup.environment.clock = lambda: member.clock()
        self.lookup.configure(member.engine.view.config.dns)

    def ask(self, host, sender="198.51.100.1", subnet=None):
        """The addresses, their TTL and the scope. The addresses are None for an error."""
        client, _, prefix = (subnet or sender).partition("/")
        packed = ip_address(client).packed, int(prefix or 0), ip_address(sender).packed
        reply, scope = self.lookup.find(wire_name(host), codes.A, *packed)
        return (None, 0, scope) if reply.rcode else (*_parsed(reply.heads[0], reply.body), scope)


@lru_cache(maxsize=1024)
def _parsed(head, body):
    records = DNSRecord.parse(bytes(2) + head + b"\1a\0\0\1\0\1" + body).rr
    return frozenset(str(each.rdata) for each in records), max((r.ttl for r in records), default=0)


class VotingFleet(VirtualFleet):
    def __init__(self, clusters=3, *, tick=0.25, **settings):
        super().__init__(clusters, tick=tick, **settings)
        self.workers = {}
        self.peers = {}
        """The members that a cluster's config lists, where those are not `tags`."""
        self.without_store = set()
        """The replicas that cannot reach their cluster's store."""
        self.slow_store = set()
        """The replicas for which each request to the store takes a tick."""
        self.apart = set()
        """Pairs of replicas that have no link, whatever their clusters have."""
        self._rounds = {}
        self._store_ids = itertools.count()

    @classmethod
    def exclusive(cls, policy, clusters=3):
        fleet = cls(clusters)
        for tag in fleet.tags:
            fleet.put(tag, claim(tag, policy=policy))
            fleet.boot(tag)
        fleet.until("eu")
        fleet.run(3)
        return fleet

    def boot(self, tag, *, rate=1.0, **options):
        member = super().boot(tag, **options)
        started, offset = self.now, member.clock()
        member.clock = lambda: offset + (self.now - started) * rate
        self.workers[member] = Worker(member)
        self._configure(member)
        if tag in self.votes:
            self._vote(member)
        return member

    def set_peers(self, tag, tags):
        self.peers[tag] = tuple(tags)
        for member in self.replicas(tag):
            self._configure(member)

    def _configure(self, member):
        tags = self.peers.get(member.tag, self.tags)
        member.engine.configure(config_for(member.tag, tags, **self._settings))

    def may_link(self, one, other):
        return frozenset((one, other)) not in self.apart and super().may_link(one, other)

    def heal(self):
        super().heal()
        self.apart.clear()

    def promote(self, tag, site, host=HOST, *, force=False, namespace="gslbdns"):
        """As the command does, with the epoch that the cluster's first replica knows."""
        assignment = self[tag].engine.view.decisions[host].situation.assignment
        epoch, is_operator = assignment.epoch if assignment else 0, namespace == "gslbdns"
        promotion = Promotion(namespace, host, host, site, epoch, is_operator, force)
        self.put(tag, promotion)
        return promotion

    def site_at(self, member, host=HOST):
        addresses = self.workers[member].ask(host)[0]
        return "SERVFAIL" if addresses is None else " ".join(sorted(map(TAG_AT.get, addresses)))

    def sites(self, host=HOST):
        """What each cluster's first worker answers."""
        return {m.tag: self.site_at(m, host) for m in reversed(self.members)}

    def until(self, site, host=HOST, *, at=None, within=30):
        """Returns the seconds until the nameservers `at`, or all, answer `site`."""
        began = self.now
        while {self.site_at(m, host) for m in self.members if not at or m.tag in at} != {site}:
            assert self.now - began < within, f"not {site}, but {self.sites(host)}"
            self.advance()
        return self.now - began

    def seen(self, seconds, host=HOST):
        """Everything that any worker answers in that time."""
        found, end = set(), self.now + seconds
        while self.now < end:
            self.advance()
            found |= {self.site_at(member, host) for member in self.members}
        return found

    def _step(self, member):
        effects, worker = super()._step(member), self.workers[member]
        if effects.table is not None:
            worker.table.apply(effects.table)
        if effects.lease_ends is not None:
            worker.lookup.environment.lease_ends = effects.lease_ends
        return effects

    def _run_tick(self, members):
        for member in members:
            if member in self._rounds and not member.frozen:
                self._continue_round(member)
        super()._run_tick(members)

    def _vote(self, member):
        if member not in self._rounds:
            self._rounds[member] = _Round(member.engine.open_vote())
            while member in self._rounds and member not in self.slow_store:
                if self._continue_round(member):
                    return True
        return False

    def _continue_round(self, member):
        """One request to the store, or the casting of the vote. Returns whether it is cast."""
        current, tag = self._rounds.pop(member), member.tag
        if current.stored is not None and (
            current.is_written or current.opened.vote(current.stored) == current.stored
        ):
            member.engine.cast_vote(current.opened, current.stored)
            return True
        if member in self.without_store:
            return False
        if current.stored is None:
            current.stored = self.votes.setdefault(tag, self.new_store(tag))
        elif self.votes.get(tag) is current.stored:
            current.stored = self.votes[tag] = current.opened.vote(current.stored)
            current.is_written = True
        else:
            return False  # A sibling has written since the read.
        self._rounds[member] = current
        return False

    def new_store(self, tag):
        return VoterRecord(f"{tag}-{next(self._store_ids)}")
