"""A ramp steps after agreement and the TTL, and returns to its start if a gaining site fails."""

from itertools import groupby, pairwise

import pytest
from msgspec.structs import replace

from gslbdns.engine import honoured
from gslbdns.engine.ledger import _version
from gslbdns.model.entries import Drain, Ramp
from gslbdns.model.keys import CAPABILITIES, DrainKey
from tests.lab.objects import application
from tests.lab.virtual import ZONE, claim, parts_of
from tests.steering.rig import Rig

KEY = DrainKey("eu", "gslbdns", "eu")
TTL = 3
TWO_SITES = {"type": "failover", "tiers": [["eu"], ["us"]], "dnsTtlSeconds": TTL}


@pytest.fixture
def rig():
    return Rig(TWO_SITES)


def known(rig, at="us"):
    return rig.fleet[at].engine.view.drains[KEY]


def steps(rig, seconds, at="us"):
    """Each percentage, and for how long it stood."""
    seen = []
    for _ in range(4 * seconds):
        rig.fleet.advance()
        seen.append(known(rig, at).percent_now)
    return [(percent, len(list(ticks)) / 4) for percent, ticks in groupby(seen)]


@pytest.mark.parametrize(("seconds", "each"), [(4, TTL), (24, 6)])
def test_each_step_waits_for_its_time_and_for_the_ttl(rig, seconds, each):
    rig.drain("eu", ramp={"seconds": seconds, "steps": 4})
    taken = steps(rig, 35)
    assert [percent for percent, _ in taken] == [0, 25, 50, 75, 100]
    assert all(each <= stood <= each + 1.5 for _, stood in taken[1:-1])
    assert (rig.says(), known(rig).is_ramping) == ("us", False)


def test_it_goes_on_without_the_cluster_that_began_it(rig):
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    rig.fleet.kill("eu")
    assert steps(rig, 25)[-1][0] == 100


def test_it_pauses_without_a_majority_and_a_cut_off_cluster_aborts_nothing(rig):
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    rig.fleet.isolate("ap")
    assert [percent for percent, _ in steps(rig, 20, at="ap")] == [25]
    rig.fleet.heal()
    rig.fleet.run(5)
    assert (known(rig, "ap").percent_now, known(rig).aborted) == (100, "")


def test_a_resumed_replica_takes_no_step_on_reports_from_before_its_freeze(rig):
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    rig.fleet["ap"].frozen = True
    rig.fleet.isolate("ap")
    rig.fleet.run(20)
    rig.fleet["ap"].frozen = False
    assert [percent for percent, _ in steps(rig, 5, at="ap")] == [25]


def test_a_resumed_replica_takes_no_step_between_a_heartbeat_and_its_entries(rig):
    fleet = rig.fleet
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    fleet.run(5)
    fleet["ap"].frozen = True
    rig.down("us")
    fleet.run(20)
    for tag in "eu", "us":
        fleet.delays[tag, "ap"] = fleet.delays["ap", tag] = 0.25
    fleet["ap"].frozen = False
    assert [percent for percent, _ in steps(rig, 5, at="ap")] == [25, 0]


@pytest.mark.parametrize("fail", [lambda rig: rig.down("us"), lambda rig: rig.fleet.lose("us")])
def test_a_failure_of_the_gaining_site_returns_it_to_its_start_for_good(rig, fail):
    rig.drain("eu", percent=90, ramp={"seconds": 60, "steps": 10, "fromPercent": 10})
    rig.fleet.run(14)
    assert known(rig).percent_now == 26
    fail(rig)
    rig.fleet.run(6)
    assert known(rig, "ap").aborted.startswith("us failed for app.cloud.example.com")
    rig.up("us")
    assert steps(rig, 20, at="ap") == [(10, 20)]
    assert "its ramp was aborted" in str(rig.explain().sites)


def fail_unseen(rig):
    for tag in rig.fleet.tags:
        rig.fleet.isolate(tag)
    rig.fleet.run(6)
    rig.down("us")
    rig.fleet.run(2)
    rig.fleet.heal()


def fail_while_the_drained_site_is_down(rig):
    rig.down("eu")
    rig.fleet.run(1.5)
    rig.down("us")
    rig.up("eu")


@pytest.mark.parametrize(
    ("fields", "fail"),
    [
        (
            {"regions": [{"networks": ["10.0.0.0/8"], "sites": ["us"], "strict": True}]},
            lambda rig: rig.down("us"),
        ),
        ({"unlistedSites": "Never"}, lambda rig: rig.fleet.delete("us", claim("us"))),
        ({"unlistedSites": "Never"}, lambda rig: rig.drain("us")),
        ({"unlistedSites": "Never"}, fail_unseen),
        ({}, fail_while_the_drained_site_is_down),
    ],
)
def test_it_returns_however_the_gaining_site_is_lost(fields, fail):
    rig = Rig(TWO_SITES | fields)
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    fail(rig)
    rig.fleet.run(25)
    assert (known(rig).aborted[:3], rig.says()) == ("us ", "eu")


def test_it_returns_if_the_gaining_sites_new_address_fails_its_first_probe():
    settings = {"strategy": TWO_SITES | {"unlistedSites": "Never"}, "probe": {"intervalSeconds": 1}}
    rig = Rig(**settings)
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    rig.fleet.status["192.0.2.200"] = 503
    rig.gslb("us", addresses=["192.0.2.200"], **settings)
    rig.fleet.run(25)
    assert (known(rig).aborted[:3], rig.says()) == ("us ", "eu")


def test_a_host_that_it_does_not_move_does_not_slow_it(rig):
    strategy = {"type": "roundRobin", "dnsTtlSeconds": 86400}
    rig.apply("eu", *application("slow", f"slow.{ZONE}", ["192.0.2.1"], strategy=strategy))
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    assert steps(rig, 25)[-1][0] == 100


def test_a_host_too_large_to_split_is_still_answered():
    regions = [
        {
            "networks": [f"10.{r}.{n >> 2}.{n % 4 * 64}/27" for n in range(1000)],
            "sites": sites,
            "strict": True,
        }
        for r, sites in enumerate(
            [["eu"], ["us"], ["ap"], ["eu", "us"], ["eu", "ap"], ["us", "ap"]] * 2
        )
    ]
    view = {"name": "inside", "networks": ["172.16.0.0/12"], "addresses": ["10.9.0.1", "fd00::1"]}
    rig = Rig(TWO_SITES | {"regions": regions}, views=[view])
    rig.drain("eu", percent=25)
    assert (rig.says(), rig.reasons()) == ("eu", ["PartialDrainIgnored"])


def test_a_host_that_it_no_longer_moves_aborts_nothing():
    rig = Rig(TWO_SITES | {"tiers": [["eu"], ["us"], ["ap"]]})
    rig.down("eu")
    rig.drain("us", name="eu", ramp={"seconds": 20, "steps": 4})
    rig.fleet.run(5)
    rig.up("eu")
    rig.fleet.run(2)
    rig.down("ap")
    assert steps(rig, 25)[-1][0] == 100


def test_a_site_that_is_fully_drained_already_has_no_traffic_to_move(rig):
    rig.drain("eu", name="whole")
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    rig.down("us")
    assert steps(rig, 15)[-1][0] == 100


def test_a_site_that_gains_nothing_may_fail(rig):
    rig.drain("eu", ramp={"seconds": 8, "steps": 4})
    rig.fleet.run(5)
    rig.down("ap")
    rig.down("eu")
    assert steps(rig, 20)[-1][0] == 100


@pytest.mark.parametrize("fails", [False, True])
def test_a_ramp_back_ends_the_drain_unless_the_returning_site_fails(rig, fails):
    rig.drain("eu", percent=0, ramp={"seconds": 8, "steps": 4, "fromPercent": 100})
    rig.fleet.run(5)
    assert rig.shares() == pytest.approx({"eu": 25, "us": 75}, abs=1)
    if fails:
        rig.down("eu")
    rig.up("eu")
    rig.fleet.run(30)
    assert (rig.says(), known(rig).state) == (("us", "active") if fails else ("eu", "lifted"))


def test_an_abort_beats_a_step_and_both_beat_a_copy_without_them():
    plain = Drain("eu", "gslbdns", "eu", "eu", epoch=1)
    ramping = replace(plain, ramp=Ramp(0, 60, 10))
    versions = [plain, ramping, replace(ramping, step=5), replace(ramping, step=2, aborted="why")]
    assert all(_version(one) < _version(other) for one, other in pairwise(versions))


@pytest.mark.parametrize("why", ["it is not heard", "it runs an earlier version"])
def test_a_partial_drain_waits_until_every_nameserver_is_known_to_honour_it(rig, why):
    if "heard" in why:
        rig.fleet.kill("ap")
    else:
        parts_of(rig.fleet["ap"].engine).fleet.publish(CAPABILITIES, None)
    rig.fleet.run(5)
    rig.drain("eu", percent=50)
    rig.fleet.run(6)
    assert rig.shares(queries=20) == {"eu": 100}
    assert f"ap ({why})" in rig.fleet["eu"].engine.view.refused_drains[KEY].problem
    rig.fleet.kill("ap")
    rig.fleet.boot("ap")
    rig.fleet.run(6)
    assert rig.shares() == pytest.approx({"eu": 50, "us": 50}, abs=1)
    assert honoured.unhonoured(parts_of(rig.fleet["eu"].engine).fleet) == {}
