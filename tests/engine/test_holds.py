import pytest
from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.model.entries import Drain, Lift
from gslbdns.model.objects import SourceState
from gslbdns.model.policy import Damping, Failback
from tests.engine.failback import DELAYED, MANUAL, flap
from tests.lab.virtual import ADDRESS, FAILOVER, HOST, HTTP, VirtualFleet, answer, claim, config_for


def failback(fleet, namespace="shop"):
    (hold,) = fleet["us"].engine.view.decisions[HOST].holds
    fleet.put("us", Lift(namespace, "failback", (hold.id,)))
    fleet.advance()


def test_failback_is_immediate_by_default():
    fleet = VirtualFleet.serving()
    for _ in range(10):
        flap(fleet)
        assert fleet.watch(0.1) == {"eu"}


def test_a_delayed_failback_waits_for_unbroken_health():
    fleet = VirtualFleet.serving(DELAYED)
    flap(fleet)
    assert fleet.watch(8) == {"us"}
    flap(fleet)
    assert fleet.watch(9.8) == {"us"}
    fleet.run(0.5)
    assert fleet.answers() == {"eu"}


def test_a_manual_failback_waits_for_the_hosts_owner_and_is_needed_each_time():
    fleet = VirtualFleet.serving(MANUAL)
    for _ in range(2):
        flap(fleet)
        assert fleet.watch(20) == {"us"}
        failback(fleet, "stranger")
        assert fleet.answers() == {"us"}
        failback(fleet)
        assert fleet.watch(5) == {"eu"}


def test_repeated_flaps_are_damped():
    fleet = VirtualFleet.serving(replace(FAILOVER, failback=Failback(damping=Damping(3, 20, 10))))
    for pause in (25, 1, 1):
        flap(fleet)
        assert fleet.watch(pause) == {"eu"}
    flap(fleet)
    assert fleet.watch(9.8) == {"us"}
    fleet.run(0.5)
    assert fleet.answers() == {"eu"}


def test_a_hold_outlives_each_replica_in_turn_and_then_all_at_once():
    fleet = VirtualFleet.serving(MANUAL)
    flap(fleet)
    for tag in fleet.tags:
        fleet.kill(tag)
        fleet.boot(tag)
        assert fleet.watch(3) == {"us"}
    saved = fleet["ap"].engine.view.snapshot()
    for tag in fleet.tags:
        fleet.kill(tag)
    for tag in fleet.tags:
        fleet.boot(tag, saved=saved if tag == "ap" else None)
    assert fleet.watch(10) == {"us"}


def test_a_hold_yields_when_nothing_else_is_healthy():
    fleet = VirtualFleet.serving(MANUAL, clusters=2)
    flap(fleet)
    fleet.set_ready("us", 0)
    assert fleet.watch(2) == {"eu"}


def test_a_primary_that_comes_up_late_has_not_failed():
    fleet = VirtualFleet.serving(MANUAL, ready=0)
    for tag in ("us", "eu"):
        fleet.set_ready(tag, 1)
        assert fleet.watch(3) == {tag}


def test_neither_a_drain_nor_a_standbys_flap_costs_a_hold():
    fleet = VirtualFleet.serving(MANUAL)
    flap(fleet, "us")
    fleet.advance()
    drain = Drain("eu", "shop", "work", "eu")
    fleet.put("eu", drain)
    assert fleet.watch(3) == {"us"}
    fleet.delete("eu", drain)
    assert fleet.watch(3) == {"eu"}


@pytest.mark.parametrize("clusters", [2, 3, 4])
def test_a_primary_that_was_wholly_lost_is_held(clusters):
    fleet = VirtualFleet.serving(MANUAL, clusters)
    fleet.lose("eu")
    fleet.run(10)
    fleet.recover("eu")
    assert fleet.watch(20) == {"us"}


def test_a_dead_ingress_costs_a_hold():
    fleet = VirtualFleet.serving(replace(MANUAL, probe=HTTP), clusters=2)
    fleet.dead.add(ADDRESS["eu"])
    fleet.run(5)
    fleet.dead.clear()
    assert fleet.watch(10) == {"us"}


@pytest.mark.parametrize("probe", [None, HTTP])
@pytest.mark.parametrize(("clusters", "isolated"), [(2, "us"), (3, "us"), (3, "ap"), (5, "us")])
def test_an_isolated_cluster_imposes_no_hold(clusters, isolated, probe):
    fleet = VirtualFleet.serving(replace(MANUAL, probe=probe), clusters)
    fleet.isolate(isolated)
    fleet.run(15)
    assert (answer(fleet[isolated]), answer(fleet["eu"])) == (isolated, "eu")
    fleet.heal()
    assert fleet.watch(10) == {"eu"}


def test_an_isolated_primary_does_not_time_its_own_hold():
    fleet = VirtualFleet.serving(DELAYED)
    flap(fleet)
    fleet.isolate("eu")
    fleet.run(30)
    fleet.heal()
    assert fleet.watch(9) == {"us"}


def test_going_back_to_immediate_ends_a_hold_for_good():
    fleet = VirtualFleet.serving(MANUAL)
    flap(fleet)
    for policy in (FAILOVER, MANUAL):
        for tag in fleet.tags:
            fleet.put(tag, claim(tag, policy=policy))
        assert fleet.watch(2) == {"eu"}


def test_a_cluster_that_lacks_the_zone_leaves_its_holds_alone():
    fleet = VirtualFleet.serving(MANUAL)
    fleet["ap"].engine.configure(config_for("ap", fleet.tags, zones=(ZoneConfig("other.test"),)))
    flap(fleet)
    fleet.run(5)
    assert (answer(fleet["eu"]), answer(fleet["us"])) == ("us", "us")


def test_a_hold_that_became_obsolete_while_a_cluster_was_unknown_ends_when_it_is_known():
    fleet = VirtualFleet.serving(MANUAL)
    flap(fleet)
    fleet.set_source(fleet["ap"], SourceState(synced=True, partial=True))
    fleet.run(1)
    fleet.put("ap", claim("ap"))
    fleet.run(1)
    fleet.set_source(fleet["ap"], SourceState(synced=True))
    fleet.run(1)
    fleet.put("ap", claim("ap", policy=MANUAL))
    assert fleet.watch(2) == {"eu"}
