"""What the engine makes of a k8gb cluster, in virtual time."""

import pytest
from msgspec.structs import replace

from gslbdns.config.k8gb import K8gbConfig
from gslbdns.k8gb.peers.feature import polled_claim
from gslbdns.model.entries import Backend
from gslbdns.model.objects import SourceState
from gslbdns.model.policy import Policy
from tests.lab.virtual import ADDRESS, HOST, ZONE, VirtualFleet, answer, claim

AP_FIRST = Policy("failover", tiers=(("ap",),))
UP = (ADDRESS["ap"],)


class FleetWithK8gb(VirtualFleet):
    """eu and us run gslbdns. ap runs k8gb, and says `addresses`, or nothing while that is None."""

    def __init__(self, policy=AP_FIRST, clusters=2, **fields):
        super().__init__(clusters, k8gb=K8gbConfig({"ap": ()}))
        self.addresses = UP
        for tag in self.tags:
            self.put(tag, claim(tag, policy=policy, **fields))
            self.boot(tag)

    def advance(self):
        for engine in (member.engine for member in self.members if self.addresses is not None):
            said = [
                polled_claim(
                    "ap", d, engine.view.claims(d.host).values(), self.addresses, known=True
                )
                for d in engine.view.decisions.values()
            ]
            engine.polled("ap", {each.key: each for each in said}, self.now)
        super().advance()


def test_no_standby_is_answered_before_the_primary_has_been_asked():
    assert FleetWithK8gb().watch(8) == {"ap"}


def test_a_silent_nameserver_moves_nothing_while_its_site_answers():
    fleet = FleetWithK8gb()
    fleet.run(3)
    fleet.addresses = None
    assert fleet.watch(60) == {"ap"}
    assert fleet["eu"].engine.view.cluster("ap").contact == "lost"
    fleet.dead.add(ADDRESS["ap"])
    fleet.run(10)
    assert fleet.answers() == {"eu us"}


def test_a_lost_cluster_is_dropped_at_four_seconds():
    fleet = FleetWithK8gb()
    fleet.run(3)
    fleet.addresses = None
    fleet.dead.add(ADDRESS["ap"])
    assert fleet.watch(3.7) == {"ap"}
    fleet.run(0.5)
    assert fleet.answers() == {"eu us"}


def test_while_it_has_never_answered_no_name_is_denied():
    fleet = FleetWithK8gb()
    fleet.addresses = None
    assert fleet.watch(4.8) == set()
    fleet.run(0.4)
    assert (fleet.answers(), fleet.answers(f"other.{ZONE}")) == ({"eu us"}, {"SERVFAIL"})
    fleet.addresses = UP
    fleet.run(0.3)
    assert (fleet.answers(), fleet.answers(f"other.{ZONE}")) == ({"ap"}, {"NXDOMAIN"})


def test_its_answers_alone_make_no_replica_ready():
    fleet = FleetWithK8gb(clusters=1)
    fleet.kill("eu")
    eu = fleet.boot("eu", source=SourceState())
    fleet.run(20)
    assert eu.engine.view.cluster("ap").contact == "heard"
    assert not eu.state.ready


def test_its_claim_neither_wins_nor_keeps_a_host_alive():
    fleet = FleetWithK8gb(clusters=1, valid=False)
    fleet.run(1)
    assert fleet["eu"].engine.view.decisions[HOST].cluster == "eu"
    fleet.delete("eu", claim("eu"))
    fleet.run(1)
    assert fleet.answers() == {"NXDOMAIN"}


def test_failing_open_leaves_out_a_site_that_k8gb_has_withdrawn():
    fleet = FleetWithK8gb(ready=0)
    fleet.run(2)
    fleet.addresses = ()
    fleet.run(1)
    assert fleet.answers() == {"eu us"}


def test_its_unknown_endpoints_are_enough_for_its_tier():
    fleet = FleetWithK8gb(replace(AP_FIRST, min_ready=3), ready=5)
    assert fleet.watch(3) == {"ap"}


def test_where_endpoints_weigh_it_is_an_average_site():
    policy = Policy(weigh_by_endpoints=True)
    fleet = FleetWithK8gb(policy)
    for tag, ready in ("eu", 10), ("us", 30):
        own = claim(tag, policy=policy, ready=ready)
        backends = (Backend("shop", "app", ready, ready),)
        fleet.put(tag, replace(own, site=replace(own.site, backends=backends)))
    fleet.run(2)
    pools = fleet["eu"].nodes[HOST].answer.pools
    assert {pool.sites: pool.weight for pool in pools} == {("ap",): 20, ("eu",): 10, ("us",): 30}


@pytest.mark.parametrize(("networks", "expected"), [(None, "ap"), (("10.0.0.0/8",), "eu")])
def test_a_host_policy_confines_the_probes_of_its_site_too(networks, expected):
    fleet = FleetWithK8gb(clusters=1, probe_networks=networks)
    fleet.run(1)
    fleet.addresses = None
    fleet.run(6)
    assert answer(fleet["eu"]) == expected
