"""Each rule of the simulation is seen to fail when the code that keeps it is broken."""

import pytest
from gslbdns.engine.voting import Voting
from msgspec.structs import replace

from gslbdns.engine import engine, judge, ledger
from gslbdns.engine.holds import Holds
from gslbdns.fleet import cluster
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Drain
from gslbdns.policy import health, strategies
from tests.simulation.history import BrokenRuleError, History


def forget_lost_clusters(patch):
    real = Fleet.claims
    patch(
        Fleet,
        "claims",
        lambda self, host: {t: c for t, c in real(self, host).items() if self.contact(t) != "lost"},
    )


def list_only_heard_nameservers(patch):
    real = engine.Engine._update_table

    def update(self, *args):
        heard = tuple(tag for tag in self.fleet.clusters if self.fleet.contact(tag) != "lost")
        self.zones.zones = tuple(replace(zone, nameservers=heard) for zone in self.zones.zones)
        return real(self, *args)

    patch(engine.Engine, "_update_table", update)


def answer_at_once(patch):
    patch(engine.Engine, "_may_answer", lambda self: True)


def ignore_signs_of_life(patch):
    real = Voting._wanted
    patch(Voting, "_wanted", lambda *args: (w for w in real(*args) if not w[0][1]))


def raise_weight_zero(patch):
    real = strategies._round_robin

    def choose(policy, sites):
        return real(replace(policy, weights=tuple((s, w + 1) for s, w in policy.weights)), sites)

    patch(strategies, "_round_robin", choose)


def never_rise(patch):
    real = Voting.record

    def record(self, probe, outcome):
        tracker = self._running.get(probe)
        stuck = tracker is not None and tracker.result == "fail" and not probe.urgent
        return not stuck and real(self, probe, outcome)

    patch(Voting, "record", record)


def ignore_readiness(patch):
    patch(judge, "assess", lambda site, *rest: health.assess(replace(site, ready=True), *rest))


def never_lose_a_cluster(patch):
    patch(cluster, "LOST", 1e9)


def ignore_probes(patch):
    patch(judge, "assess", lambda *args: health.assess(*args[:3], False, *args[4:]))


def keep_drains_local(patch):
    real = ledger.Ledger.merge

    def merge(self, entries):
        tag = self._fleet.tag
        real(self, [e for e in entries if not isinstance(e, Drain) or e.cluster == tag])

    patch(ledger.Ledger, "merge", merge)


def never_know_every_name(patch):
    patch(cluster.Cluster, "known", False)


def let_a_minority_hold(patch):
    patch(Fleet, "is_majority", lambda self, peers: True)


def time_manual_holds(patch):
    patch(Holds, "_time_release", lambda self, hold, *_: self._ledger.move(hold, "released"))


@pytest.mark.parametrize(
    ("sabotage", "rule"),
    [
        (forget_lost_clusters, "a claimed name is never denied"),
        (list_only_heard_nameservers, "the NS set is the configured one"),
        (answer_at_once, "nothing is answered before it is known"),
        (ignore_signs_of_life, "a healthy primary is not left"),
        (raise_weight_zero, "weight 0 is not answered while another site is up"),
        (never_rise, "passing probes keep a site"),
        (ignore_readiness, "unready pods are left"),
        (never_lose_a_cluster, "a lost cluster is left"),
        (ignore_probes, "a dead ingress is left"),
        (keep_drains_local, "a drained site is never answered"),
        (never_know_every_name, "all converge once faults stop"),
        (let_a_minority_hold, "an isolated cluster imposes no hold"),
        (time_manual_holds, "a manual hold stays until it is lifted"),
    ],
)
def test_the_simulation_notices(sabotage, rule, monkeypatch):
    sabotage(monkeypatch.setattr)
    for seed in range(300):
        try:
            History(seed).play()
        except BrokenRuleError as error:
            if error.rule == rule:
                return
    pytest.fail(f"no history broke the rule that {rule}")
