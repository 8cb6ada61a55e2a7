"""One random history of faults, with the fleet's rules checked four times a second."""

import math
import random
from collections import defaultdict
from itertools import permutations

from msgspec.structs import replace

from tests.lab.virtual import ADDRESS, TAGS, ZONE, answer
from tests.simulation import faults
from tests.simulation.clusters import LONELY, PLAIN, POLICIES, SPREAD, Cluster
from tests.simulation.evidence import PROBED
from tests.simulation.knowledge import LEARNT, TRANSIT
from tests.simulation.rules import MOVED, Watch
from tests.simulation.world import Fleet, Stored

CHECK_EVERY = 0.25
FAULTY_SECONDS = 22
HOURS = 3600


class BrokenRuleError(AssertionError):
    def __init__(self, rules, log_lines):
        super().__init__("\n".join([*rules, *log_lines]))
        self.rules = rules


class History:
    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        tags = TAGS[: chance.choice([2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, chance.randint(5, 7)])]
        patience = chance.choice([[4], [4], [4], [4], [2, 4, 8], [1, 2, 4]])
        self.fleet = fleet = Fleet([self._cluster(t, tags, patience) for t in tags], chance)
        if chance.random() < 0.3:
            fleet.firewalled = {pair for pair in permutations(tags, 2) if chance.random() < 0.7}
        self.fault_groups = chance.sample(sorted(faults.FAULT_GROUPS), chance.choice([1, 2, 2, 3]))
        self.primary_spared = chance.random() < 0.08
        """Then one other cluster is isolated, and nothing else happens."""
        self.clocks_mostly_agree = chance.random() < 0.7
        """Then some pods of one cluster are off by `clock_error`. Otherwise all are, by chance."""
        self.clock_error = chance.choice([9 * HOURS, 9 * HOURS, -9 * HOURS])
        self._wrong_clock = chance.choice(tags)
        self.cloned_tag = chance.choice(["eu", "eu", "eu", "us"])
        self.lost_after = max(cluster.lost_after for cluster in fleet.clusters.values())

        self.drains = []
        self.left_addresses = defaultdict(list)
        self.changed_at = 0.0
        self.log_lines = [
            f"seed {seed}: {self.fault_groups}, firewalled {sorted(fleet.firewalled)}"
        ]
        self.log_lines += [f"{c.tag}: lost after {c.lost_after}" for c in fleet.clusters.values()]
        self._watches = {}
        self._saved = {}
        self._ran_at = dict.fromkeys(tags, 0.0)
        self._gap = dict.fromkeys(tags, 0.0)
        self.failed = set()
        """The tags whose sites have failed, or may have seemed to."""
        self.unreached_at = defaultdict(lambda: -math.inf)
        """When a probe from one tag last could not reach another."""
        self._primary = set()
        """What has happened to eu."""
        for cluster in fleet.clusters.values():
            self.boot(cluster)
        if chance.random() < 0.4:
            self.boot(fleet.clusters["eu"])

    def _cluster(self, tag, tags, patience):
        choice = self.random.choice
        return Cluster(
            tag,
            f"m-{tag}",
            ADDRESS[tag],
            tuple(host for host in POLICIES if host != LONELY or tag == tags[-1]),
            float(choice(patience)),
            front_page=choice([200, 302, 401, 404]),
            without_pods=choice([503, 404]),
            balancer_name=choice(["", f"lb.{tag}.example.net"]),
        )

    def simulate(self):
        fleet = self.fleet
        self.run(LEARNT + 1)
        if self.primary_spared:
            self.inject(faults.isolate, self.random.choice(fleet.tags[1:]))
            self.run(self.random.uniform(1, 10))
        while fleet.now < FAULTY_SECONDS and not self.primary_spared:
            fault = self.random.choice(faults.FAULT_GROUPS[self.random.choice(self.fault_groups)])
            self.inject(fault, self.random.choice([*fleet.tags, "eu", "eu", "us"]))
            self.run(self.random.choice([0.25, 0.25, 0.5, 1, 1, 2, 4, 4, 8]))
        self.run(max(self.changed_at + self._settling + 0.5 - fleet.now, 0))
        if any(self.left_addresses[t] and not c.resolves for t, c in fleet.clusters.items()):
            self.run(MOVED if len(fleet.replicas) <= 3 else 0)
        self.inject(_repair_all, "eu")
        self.run(PROBED + 1)
        self._check_convergence()

    # What faults do.

    def inject(self, fault, tag):
        fleet = self.fleet
        other = self.random.choice([other for other in fleet.tags if other != tag])
        self.log(fault.__name__, tag, other)
        self.changed_at = fleet.now
        fault(self, fleet.clusters[tag], fleet.clusters[other])
        self.changed_at = fleet.now

    def boot(self, cluster, source="current", *, same_pod=False):
        if len(self.fleet.replicas_of(cluster)) > 2:
            return
        skew = self.random.randint(-2 * HOURS, 2 * HOURS)
        if self.clocks_mostly_agree:
            wrong = cluster.tag == self._wrong_clock and self.random.random() < 0.7
            skew = self.clock_error if wrong and self.fleet.now else 0
        saved, skew = self._saved.pop(cluster, (None, skew)) if same_pod else (None, skew)
        self.log(f"  {cluster.identity} starts: {source}, clock {skew:+}, saved {bool(saved)}")
        replica = self.fleet.boot(cluster, source, skew, saved)
        watch = self._watches[replica] = Watch(self, replica)
        if saved:
            watch.knowledge.inherit(saved.knowledge, self.fleet.now)

    def end(self, replica):
        watch = self._watches.pop(replica)
        self.log(f"  {replica.cluster.identity} stops: {replica.source}")
        if replica.member.state.ready:
            saved = Stored(replica.member.engine.view.snapshot(), watch.knowledge)
            self._saved[replica.cluster] = saved, replica.member.skew
        self.fleet.end(replica)
        if replica.tag == "eu":
            self._primary.add("restarted")

    def log(self, *words):
        self.log_lines.append(f"{self.fleet.now:6.2f} " + " ".join(map(str, words)))

    # What the rules ask about the true world.

    def was_cloned(self, tag):
        return self.fleet.clone is not None and self.fleet.clone.tag == tag

    def may_have_been_lost(self, cluster):
        """It had no replica for nearly its `lostAfterSeconds`, and none has read it since."""
        return self._gap[cluster.tag] > max(cluster.lost_after - TRANSIT, 0)

    def awaits_its_api(self, cluster):
        """It was lost, and its new replicas have read nothing."""
        unread = not any(replica.follows for replica in self.fleet.replicas_of(cluster))
        return unread and self._gap[cluster.tag] >= self.lost_after + TRANSIT

    def is_settled(self, replica, tag):
        """It has run for long enough to know that cluster's site, and to vote on it."""
        watch = self._watches[replica]
        return watch.knows("report", tag) and self.fleet.now - replica.member.started >= LEARNT

    def knows_itself(self, cluster):
        return any(replica.has_address for replica in self.fleet.replicas_of(cluster))

    @property
    def may_hold(self):
        """The primary failed, or a majority could not tell that it had not. For half of the fleet
        that counts only if the primary turns out to have restarted."""
        return "failed" in self._primary or {"doubted by half", "restarted"} <= self._primary

    @property
    def _settling(self):
        return max(self.lost_after + LEARNT, PROBED) + 1

    # The passing of time.

    def run(self, seconds):
        fleet = self.fleet
        fleet.deliver_changes()
        for _ in range(math.ceil(seconds / CHECK_EVERY)):
            self._note_world()
            fleet.run(CHECK_EVERY)
            groups = list(fleet.groups())
            for group in groups:
                for replica in group:
                    self._watches[replica].observe(group, self._watches)
            for watch in self._watches.values():
                if broken := watch.broken_rules():
                    self._fail(broken, watch.replica)
            for group in groups:
                self._note_doubts(group)
                self._check_agreement(group)
            self._write_config_maps()

    def _note_world(self):
        fleet = self.fleet
        for tag, cluster in fleet.clusters.items():
            if replicas := fleet.replicas_of(cluster):
                self._ran_at[tag] = fleet.now + CHECK_EVERY
                if any(replica.follows for replica in replicas):
                    self._gap[tag] = 0.0
            else:
                self._gap[tag] = max(self._gap[tag], fleet.now + CHECK_EVERY - self._ran_at[tag])
            if not cluster.serves or self.left_addresses[tag]:
                self.failed.add(tag)
            self.failed |= {tag for w in self._watches.values() if w.sites[tag].may_seem_dead}
            for voter in fleet.tags:
                if not fleet.reaches(voter, tag):
                    self.unreached_at[voter, tag] = fleet.now
        eu = fleet.clusters["eu"]
        if not eu.serves or self.left_addresses["eu"]:
            self._primary.add("failed")

    def _note_doubts(self, group):
        if any(self._watches[replica].sites["eu"].may_seem_dead for replica in group):
            share = 2 * len({replica.tag for replica in group}) - len(self.fleet.tags)
            if share >= 0 and self.fleet.now > LEARNT + 1:
                self._primary.add("failed" if share else "doubted by half")

    def _write_config_maps(self):
        """A leader writes them. Only a whole, live report replaces a cluster's stored names."""
        for cluster in self.fleet.clusters.values():
            for replica in self.fleet.replicas_of(cluster):
                if replica.follows and replica.member.state.ready:
                    snapshot = replica.member.engine.view.snapshot()
                    old = cluster.config_maps.snapshot.clusters if cluster.config_maps else {}
                    snapshot = replace(snapshot, clusters=old | snapshot.clusters)
                    cluster.config_maps = Stored(snapshot, self._watches[replica].knowledge.copy())
                    break

    # The rules that bind several replicas.

    def _check_agreement(self, group):
        """Stored reports are never sent to peers, so all must have a live one of every cluster."""
        if self.fleet.now - self.changed_at < self._settling:
            return
        watches = [self._watches[replica] for replica in group if replica.member.state.ready]
        informed = [w for w in watches if all(w.knows("report", tag) for tag in self.fleet.tags)]
        for watch in informed[1:]:
            if watch.answers != informed[0].answers:
                self._fail(["nameservers that hear each other agree"], *group)

    def _check_convergence(self):
        clusters = self.fleet.clusters
        expected = {
            PLAIN: {clusters["eu"].address},
            SPREAD: {cluster.address for cluster in clusters.values()},
            LONELY: {clusters[self.fleet.tags[-1]].address},
        }
        first = next(iter(self._watches.values()))
        for replica, watch in self._watches.items():
            denies = answer(replica.member, f"absent.{ZONE}") == "NXDOMAIN"
            if not denies or watch.answers != first.answers | expected:
                self._fail(["all converge once faults stop"], first.replica, replica)

    def _fail(self, rules, *replicas):
        for cluster in self.fleet.clusters.values():
            self.log(cluster)
        for replica in replicas:
            answers = {host.partition(".")[0]: answer(replica.member, host) for host in POLICIES}
            self.log(replica.cluster.identity, f"({replica.source}) answers", answers)
        raise BrokenRuleError(rules, self.log_lines)


def _repair_all(history, *_):
    fleet = history.fleet
    faults.heal(history)
    fleet.cannot_probe.clear()
    if fleet.clone:
        faults.stop_gslbdns(history, fleet.clone, None)
    for cluster in fleet.clusters.values():
        cluster.pods = cluster.ingress = cluster.resolves = True
        cluster.throttles = cluster.blank = False
        for replica in fleet.replicas_of(cluster):
            fleet.set_source(replica, "current")
        if not fleet.replicas_of(cluster):
            history.boot(cluster)
