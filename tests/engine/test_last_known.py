"""Missing evidence is not a failure: blank statuses, unresolved names and unread objects."""

import pytest
from msgspec.structs import replace

from gslbdns.model.entries import Site
from gslbdns.model.objects import SourceState
from tests.engine.failback import MANUAL
from tests.lab.virtual import ADDRESS, HOST, SYNCED, VirtualFleet, claim

PARTIAL = SourceState(synced=True, partial=True)
BLANK = Site("eu", ready=True, endpoints=1, blank=True)
NAMED = Site("eu", (ADDRESS["eu"],), True, 1, hostnames=("lb.example.net",))
UNRESOLVED = replace(NAMED, addresses=(), unresolved=True)
NO_SLICES = Site("eu", (ADDRESS["eu"],), incomplete=True)


def fleet_with(site=None):
    """Nobody can reach eu's ingress, so only what is reported keeps it in."""
    fleet = VirtualFleet.serving(MANUAL, clusters=2)
    fleet.dead.add(ADDRESS["eu"])
    if site:
        report(fleet, site)
        fleet.run(1)
    return fleet


def report(fleet, site):
    fleet.put("eu", replace(claim("eu", policy=MANUAL), site=site))


def restart(fleet, site, **options):
    fleet.kill("eu")
    report(fleet, site)
    return fleet.boot("eu", **options)


def test_a_blank_status_keeps_the_address_for_five_minutes_whoever_restarts():
    fleet = fleet_with(BLANK)
    assert [n.reason for n in fleet["us"].engine.view.decisions[HOST].notices] == ["AddressKept"]
    for tag in ("eu", "us"):
        fleet.kill(tag)
        fleet.boot(tag)
        assert fleet.watch(145) == {"eu"}
    fleet.run(10)
    assert fleet.answers() == {"us"}
    restart(fleet, BLANK)
    assert fleet.watch(10) == {"us"}


def test_after_a_move_to_a_name_with_no_address_the_old_one_goes_within_a_minute():
    fleet = fleet_with(UNRESOLVED)
    assert fleet.watch(30) == {"eu"}
    restart(fleet, UNRESOLVED)
    fleet.run(15)
    assert fleet.answers() == {"us"}


def test_a_name_that_cannot_be_looked_up_after_a_restart_keeps_its_last_addresses():
    fleet = fleet_with(NAMED)
    restart(fleet, UNRESOLVED)
    assert fleet.watch(70) == {"eu"}
    fleet.kill("us")
    fleet.boot("us")
    assert fleet.watch(10) == {"eu"}


@pytest.mark.parametrize("persisted_in", ["saved state", "the cluster"])
def test_the_last_addresses_survive_a_restart_of_every_replica(persisted_in):
    fleet = fleet_with(NAMED)
    saved = fleet["eu"].engine.view.snapshot()
    fleet.kill("us")
    eu = restart(fleet, UNRESOLVED, saved=saved if persisted_in == "saved state" else None)
    if persisted_in == "the cluster":
        eu.engine.restore_hosts({"eu": lambda: saved.clusters["eu"].entries})
    fleet.boot("us")
    assert fleet.watch(70) == {"eu"}


def test_unread_endpoints_keep_the_last_readiness_until_the_source_is_whole():
    fleet = fleet_with()
    eu = restart(fleet, NO_SLICES, source=PARTIAL)
    assert fleet.watch(30) == {"eu"}
    eu.engine.set_source(SYNCED)
    assert fleet.watch(1) == {"us"}


def test_endpoints_that_the_replica_sees_deleted_are_gone_though_its_source_is_partial():
    fleet = fleet_with()
    restart(fleet, claim("eu").site, source=PARTIAL)
    fleet.run(2)
    report(fleet, NO_SLICES)
    assert fleet.watch(1) == {"us"}


@pytest.mark.parametrize("unread", ["the Gslb", "its endpoints"])
def test_a_gateway_error_takes_out_a_site_whose_objects_are_unread(unread):
    fleet = VirtualFleet.serving(clusters=2)
    fleet.kill("eu")
    if unread == "the Gslb":
        fleet.objects["eu"].clear()
    else:
        report(fleet, NO_SLICES)
    fleet.boot("eu", source=PARTIAL)
    assert fleet.watch(20) == {"eu"}
    fleet.status[ADDRESS["eu"]] = 503
    fleet.run(2.5)
    assert fleet.answers() == {"us"}


def test_a_restart_with_no_api_keeps_the_readiness_of_a_site_that_nobody_can_reach():
    fleet = fleet_with()
    restart(fleet, claim("eu").site, source=SourceState())
    assert fleet.watch(30) == {"eu"}


def test_repeated_restarts_with_no_api_keep_the_readiness_until_the_cluster_is_lost():
    fleet = fleet_with()
    for _ in range(3):
        restart(fleet, claim("eu").site, source=SourceState())
        assert fleet.watch(6) == {"eu"}
    fleet.kill("eu")
    fleet.run(5)
    for _ in range(2):
        restart(fleet, claim("eu").site, source=SourceState())
        fleet.run(6)
        assert fleet.answers() == {"us"}


@pytest.mark.parametrize("hours", [-9, 9])
@pytest.mark.parametrize("restarted", [["us"], ["eu"], ["us", "eu"]])
def test_no_wrong_clock_changes_how_long_an_address_is_kept(restarted, hours):
    fleet = fleet_with(UNRESOLVED)
    for tag in restarted:
        fleet.kill(tag)
        fleet.boot(tag, skew=hours * 3600)
        fleet.run(1)
    assert fleet.watch(35) == {"eu"}
    fleet.run(15)
    assert fleet.answers() == {"us"}
