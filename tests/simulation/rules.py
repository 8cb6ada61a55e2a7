"""The rules in docs/reference/fleet.md, as they apply to one replica.

They know only the true state of the world and the table that the replica would answer from. Each
takes the form: once this has really been so for that long, the answer must be that.
"""

import math

from tests.lab.virtual import TAGS, WALL, answer
from tests.simulation.clusters import (
    DRAINED,
    LONELY,
    MANUAL,
    PLAIN,
    POLICIES,
    PROBED,
    SPREAD,
    WEIGHTED,
)
from tests.simulation.evidence import SiteEvidence
from tests.simulation.knowledge import LEARNT, Observer, Timers

MOVED = 60.0
"""By then the address of a load balancer that a site has left is no longer answered."""


def addresses(replica, host):
    node = replica.member.nodes.get(host)
    return {address for pool in node.answer.pools for address in pool.addresses} if node else set()


def tag_at(address):
    return TAGS[int(address.rpartition(".")[2]) - 1]


class Watch(Observer):
    def __init__(self, history, replica):
        super().__init__(history.fleet, replica)
        self.sites = {t: SiteEvidence(history, self, c) for t, c in history.fleet.clusters.items()}
        self.answers = {}
        self._history = history
        self._lasted = Timers(history.fleet).lasted
        self._served_manual = False

    def broken_rules(self):
        member, fleet = self.replica.member, self._fleet
        self.answers = {host: addresses(self.replica, host) for host in POLICIES}
        for site in self.sites.values():
            site.update()
        self._note_drains()
        unread = self.replica.source in ("no API", "still listing")
        rules = {
            "a claimed name is never denied": answer(member, LONELY) != "NXDOMAIN",
            "the NS set is the configured one": len(member.state.zones[0].nameservers)
            == len(fleet.tags),
            "nothing is answered before it is known": not (
                unread and fleet.now - member.started < 5 and member.state.ready
            ),
        }
        steering = self._staying() | self._leaving() | self._draining() | self._holds_and_names()
        if member.state.ready:
            rules |= steering
        return [rule for rule, kept in rules.items() if not kept]

    def _gives(self, host, tag):
        return self.answers[host] == {self._fleet.clusters[tag].address}

    def _includes(self, host, tag):
        return self._fleet.clusters[tag].address in self.answers[host]

    def _avoids(self, host, kind):
        """No site is answered whose evidence is of this kind."""
        return not any(getattr(s, kind) and self._includes(host, t) for t, s in self.sites.items())

    def _some(self, kind):
        return any(getattr(site, kind) for site in self.sites.values())

    def _staying(self):
        eu = self.sites["eu"]
        return {
            "a healthy primary is not left": not eu.good or self._gives(PLAIN, "eu"),
            "every site that serves has its share": all(
                self._includes(SPREAD, tag) for tag, site in self.sites.items() if site.good
            ),
            "weight 0 is not answered while another site is up": not eu.good
            or self._gives(WEIGHTED, "eu"),
            "passing probes keep a site": not eu.good_if_probed or self._gives(PROBED, "eu"),
        }

    def _leaving(self):
        unprobed = (PLAIN, MANUAL, WEIGHTED, SPREAD)
        unready = [t for t, c in self._fleet.clusters.items() if self.told[t] and not c.pods]
        return {
            "unready pods are left": not self._some("good")
            or not any(self._includes(host, tag) for host in unprobed for tag in unready),
            "a lost cluster is left": all(self._avoids(host, "gone") for host in unprobed),
            "a site that does not serve is not answered while one serves": not self._some("alive")
            or all(self._avoids(host, "bad") for host in unprobed),
            "there is an answer while a site serves": not self._some("alive")
            or all(self.answers[host] for host in unprobed),
            "a dead ingress is left": not self._some("good_if_probed")
            or self._avoids(PROBED, "bad_if_probed"),
            "failing open prefers ready pods to none": not self._is_ready_and_probed()
            or self._avoids(PROBED, "down"),
            "a load balancer that was left is given up": self._gives_up_old_addresses(),
            "a clone is not answered while the original is heard": self._ignores_the_clone(),
        }

    def _is_ready_and_probed(self):
        """A new address is not answered before its first probe has a result."""
        waited = [self._lasted(("ready", t), site.ready, 7) for t, site in self.sites.items()]
        return any(waited)

    def _gives_up_old_addresses(self):
        """But for a blank status, which keeps the last address for some minutes."""
        kept = True
        for tag, cluster in self._fleet.clusters.items():
            readers = [replica for replica in self.linked(cluster) if replica.source == "current"]
            old = self._history.left_addresses[tag]
            if self._lasted(("moved", tag, len(old)), readers and not cluster.blank, MOVED):
                kept &= all(answered.isdisjoint(old) for answered in self.answers.values())
        return kept

    def _ignores_the_clone(self):
        clone = self._fleet.clone
        if clone is None or self.sites[clone.tag].clone_may_count:
            return True
        return not any(clone.address in answered for answered in self.answers.values())

    # Drains.

    def _note_drains(self):
        """What the replica learns from its own cluster's objects."""
        replica, now, cluster = self.replica, self._fleet.now, self.replica.cluster
        for drain in self._history.drains:
            held = drain.entry.key in cluster.objects
            reads = replica.source == "current" and not cluster.is_clone
            if self._lasted(("made", drain), reads and held, 0.5):
                self.knowledge.learn(("drain", drain), now)
                self.knowledge.learn(("object", drain), now)
            deleted = not held and self.knows("object", drain)
            lifted = drain.lift in cluster.objects.values() and self.knows("drain", drain)
            if self._lasted(("ended", drain), reads and (deleted or lifted), 0.5):
                self.knowledge.learn(("ending", drain), now)

    def _draining(self):
        history, sites = self._history, self.sites
        in_force = [d.entry for d in history.drains if self._must_stand(d)]
        possible = {d.entry.site for d in history.drains if not self._must_be_over(d)}
        drained = {drain.site for drain in in_force if not drain.last_resort}
        last_resorts = {drain.site for drain in in_force} - drained
        plain = {d.entry.site for d in history.drains if not d.entry.last_resort}
        free = [tag for tag, site in sites.items() if site.good and tag not in possible]
        spare = [tag for tag in last_resorts - plain if sites[tag].good]
        others_out = all(sites[tag].bad or tag in drained or tag in spare for tag in sites)
        answered = set(map(tag_at, self.answers[DRAINED]))
        cloned = self._fleet.clone is not None
        return {
            "a drained site is never answered": answered.isdisjoint(drained),
            "a drain that has ended stays ended": "eu" not in free or self._gives(DRAINED, "eu"),
            "a last resort waits while another site serves": not free
            or answered.isdisjoint(last_resorts),
            "a last resort is answered when no other site serves": cloned
            or not (spare and others_out)
            or (bool(answered) and answered <= set(spare)),
        }

    def _must_stand(self, drain):
        """A replica with a fast clock, which has heard no other, cannot know better."""
        left = (drain.entry.expires or math.inf) - WALL - self._fleet.now
        peers = any(age >= LEARNT for t, age in self.together.items() if t != self.replica.tag)
        misled = drain.entry.expires and self.replica.member.skew > 0 and not peers
        return self.knows("drain", drain) and not drain.ended and left > LEARNT and not misled

    def _must_be_over(self, drain):
        """Where a slow clock is not outvoted, nobody can tell which one is right."""
        late = WALL + self._fleet.now - (drain.entry.expires or math.inf)
        slow = self._history.clock_error < 0
        clocks = sum(age >= LEARNT for age in self.together.values())
        return self.knows("ending", drain) or (late > LEARNT and (clocks > 2 or not slow))

    # Holds, and names.

    def _holds_and_names(self):
        history, eu, us = self._history, self.sites["eu"], self.sites["us"]
        whole = all(age >= 0 for age in self.together.values())
        self._served_manual |= eu.good and self._gives(MANUAL, "eu")
        failed = self.told["eu"] and not self._fleet.clusters["eu"].pods and us.good
        if self._lasted("outage", whole and failed and self._served_manual, LEARNT):
            self.knowledge.learn(("hold", "eu"), self._fleet.now)
        unheld = not (eu.good and self.told["eu"]) or self._gives(MANUAL, "eu")
        last = self._fleet.tags[-1]
        # Where the standby has failed too it has a hold of its own, and the third tier serves.
        third = [self.sites[tag] for tag in self._fleet.tags[2:]] if "us" in history.failed else []
        held = self.knows("hold", "eu") and us.good and (not third or any(s.good for s in third))
        return {
            "a manual hold stays until it is lifted": not held
            or (not self._includes(MANUAL, "eu") if third else self._gives(MANUAL, "us")),
            "an isolated cluster imposes no hold": unheld or not history.primary_spared,
            "no hold without an outage": unheld or history.may_hold,
            "names outlive the pod": LONELY in self.replica.member.nodes
            or not (self.knows("report", last) or self.knows("stored report", last)),
        }
