"""What a replica must know by now, and what may still be out of date.

This follows from the true world alone: who was linked to whom, for how long, and what each could
read. Nothing here looks into an engine.
"""

import math
from dataclasses import dataclass, field

LEARNT = 3.0
"""A report has crossed the fleet, over the slowest links and after finding a new route."""
TRANSIT = 1.5
"""The most by which a cluster's loss is noticed earlier or later than `lostAfterSeconds` says."""


class Timers:
    def __init__(self, fleet):
        self._fleet = fleet
        self._since = {}

    def age(self, name, truth):
        """For how long it has been true, or -1. Ask at every check."""
        if not truth:
            self._since.pop(name, None)
            return -1.0
        return self._fleet.now - self._since.setdefault(name, self._fleet.now)

    def lasted(self, name, truth, seconds):
        return self.age(name, truth) >= seconds


@dataclass
class Knowledge:
    facts: dict = field(default_factory=dict)
    """What it cannot fail to know, each with the time since when."""
    beliefs: dict = field(default_factory=dict)
    """For each tag, every readiness and address that may be the last that it has heard of."""

    def copy(self):
        return Knowledge(dict(self.facts), {tag: set(b) for tag, b in self.beliefs.items()})

    def learn(self, fact, now):
        self.facts.setdefault(fact, now)

    def inherit(self, stored, now):
        """From saved state or the ConfigMaps. Its reports are not passed on to peers."""
        for kind, subject in stored.facts:
            self.learn(("stored report" if kind == "report" else kind, subject), now)
        for tag, beliefs in stored.beliefs.items():
            self.beliefs.setdefault(tag, set()).update(beliefs)


SHARED = ("report", "drain", "ending", "hold")
"""The kinds of fact that replicas tell each other."""


class Observer:
    """Keeps one replica's Knowledge up to date."""

    def __init__(self, fleet, replica):
        self.knowledge = Knowledge(beliefs={tag: set() for tag in fleet.tags})
        self.replica = replica
        self.group = []
        """The replicas that it is linked to, directly or not, and itself."""
        self.together = {}
        """For how long it has been linked to each tag's real cluster, or -1."""
        self.told = {}
        """By tag, whether a replica that reads everything has had time to say how the pods are."""
        self.heard_at = dict.fromkeys(fleet.tags, -math.inf)
        """When each real cluster was last surely heard."""
        self._fleet = fleet
        self._timers = Timers(fleet)
        self._joined = {}
        self._restored = None
        self._has_read = False

    def knows(self, kind, subject):
        return (kind, subject) in self.knowledge.facts

    def linked(self, cluster):
        return [replica for replica in self.group if replica.cluster is cluster]

    def observe(self, group, observers):
        fleet, knowledge, now = self._fleet, self.knowledge, self._fleet.now
        self.group = group
        self._joined = {replica: self._joined.get(replica, now) for replica in group}
        if self._restored is not self.replica.restored:
            self._restored = self.replica.restored
            knowledge.inherit(self._restored.knowledge, now)
        for other in group:
            if other is not self.replica:
                self._hear_from(observers[other].knowledge, self._joined[other])
        for cluster in fleet.clusters.values():
            self._follow(cluster)
        if self.replica.follows and not self._has_read:
            self._has_read = True
            self._note_stored_deadline(observers)

    def _note_stored_deadline(self, observers):
        """The time until which a stored address is kept is read by the new replica's clock, so
        with no live report to go by, a wrong clock may end it early."""
        replica, tag = self.replica, self.replica.tag
        reported = any(observers[other].knows("report", tag) for other in self.group)
        if not (replica.has_address or reported) and self._fleet.has_had_wrong_clock(tag):
            self.knowledge.beliefs[tag].add(("address", None))

    def _hear_from(self, other, joined):
        now = self._fleet.now
        for tag, beliefs in other.beliefs.items():
            self.knowledge.beliefs[tag] |= beliefs
        for fact in other.facts.keys() - self.knowledge.facts.keys():
            if fact[0] in SHARED and now - max(other.facts[fact], joined) >= LEARNT:
                self.knowledge.learn(fact, now)

    def _follow(self, cluster):
        fleet, tag, timers = self._fleet, cluster.tag, self._timers
        linked, beliefs = self.linked(cluster), self.knowledge.beliefs[cluster.tag]
        self.together[tag] = timers.age(("linked", tag), linked)
        if self.together[tag] >= TRANSIT or self.replica.cluster is cluster:
            self.heard_at[tag] = fleet.now

        def settled(kind, value, readers):
            """Of all the values of this kind, only the one that is being read can be believed."""
            others = {(kind, each) for k, each in beliefs if k == kind and each != value}
            for _, each in others:
                timers.age((tag, kind, each), False)
            if readers:
                beliefs.add((kind, value))
            if is_settled := timers.lasted((tag, kind, value), readers, LEARNT):
                beliefs.difference_update(others)
            return is_settled

        self.told[tag] = settled("pods", cluster.pods, [r for r in linked if r.source == "current"])
        settled("address", cluster.address, [r for r in linked if r.has_address])
        if self.told[tag]:
            self.knowledge.learn(("report", tag), fleet.now)
