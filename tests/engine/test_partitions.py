"""Losing a link is not losing the site."""

import pytest
from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.engine import engine as engine_module
from gslbdns.model.keys import VotesKey
from gslbdns.model.objects import SourceState
from gslbdns.model.policy import Check, Policy
from gslbdns.model.probe import Outcome
from tests.lab.virtual import (
    ADDRESS,
    FAILOVER,
    HOST,
    HTTP,
    STALE,
    ZONE,
    VirtualFleet,
    answer,
    claim,
    config_for,
    parts_of,
)


def test_a_change_of_readiness_reaches_every_nameserver_with_no_wait():
    fleet = VirtualFleet.serving()
    assert fleet.answers() == {"eu"}
    fleet.set_ready("eu", 0)
    fleet.advance()
    assert fleet.answers() == {"us"}


@pytest.mark.parametrize("blocked", [{("eu", "us"), ("us", "eu")}, {("eu", "us")}, {("us", "eu")}])
def test_reports_go_round_a_broken_link(blocked):
    fleet = VirtualFleet.serving(liveness_probe=None)
    fleet.blocked |= blocked
    assert fleet.watch(20) == {"eu"}
    fleet.set_ready("eu", 0)
    fleet.advance()
    assert fleet.answers() == {"us"}


def test_reports_cross_a_chain_of_clusters():
    fleet = VirtualFleet.serving(clusters=7, liveness_probe=None)
    for index, one in enumerate(fleet.tags):
        for other in fleet.tags[index + 2 :]:
            fleet.cut(one, other)
    assert fleet.watch(20) == {"eu"}


def test_killing_gslbdns_in_the_primary_moves_nothing():
    fleet = VirtualFleet.serving()
    fleet.kill("eu")
    assert fleet.watch(30) == {"eu"}


@pytest.mark.parametrize("probe", [None, Check("HTTP", 80, interval=60, timeout=30, fall=5)])
def test_losing_the_whole_primary_fails_over_at_four_seconds(probe):
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=probe))
    fleet.lose("eu")
    assert fleet.watch(3.4) == {"eu"}
    fleet.run(0.7)
    assert fleet.answers() == {"us"}


@pytest.mark.parametrize(("status", "served"), [(404, "eu"), (500, "us"), (502, "us"), (504, "us")])
def test_a_load_balancer_with_nothing_behind_it_is_no_sign_of_life(status, served):
    fleet = VirtualFleet.serving()
    fleet.status[ADDRESS["eu"]] = status
    fleet.kill("eu")
    fleet.run(5)
    assert fleet.answers() == {served}


def test_a_site_that_dies_after_its_nameserver_is_dropped_then():
    fleet = VirtualFleet.serving()
    fleet.kill("eu")
    fleet.run(10)
    fleet.lose("eu")
    fleet.run(5.2)
    assert fleet.answers() == {"us"}


def test_a_site_that_cannot_be_probed_is_dropped():
    fleet = VirtualFleet.serving(liveness_probe=None)
    fleet.kill("eu")
    fleet.run(4.1)
    assert fleet.answers() == {"us"}


def test_bare_tcp_holds_a_site_for_five_minutes():
    fleet = VirtualFleet.serving(clusters=2, liveness_probe=Check("TCP", 5432))
    fleet.kill("eu")
    assert fleet.watch(299) == {"eu"}
    fleet.run(5)
    assert fleet.answers() == {"us"}


@pytest.mark.parametrize("probe", [None, HTTP])
def test_two_clusters_cut_off_answer_with_themselves_and_rejoin_with_no_flicker(probe):
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=probe), clusters=2)
    fleet.isolate("us")
    fleet.run(10)
    assert (answer(fleet["eu"]), answer(fleet["us"])) == ("eu", "us")
    fleet.heal()
    assert fleet.watch(10) == {"eu"}


def test_a_lost_clusters_own_host_is_never_denied():
    fleet = VirtualFleet.serving()
    only = f"only.{ZONE}"
    fleet.put("eu", claim("eu", only))
    fleet.advance()
    assert fleet.answers(only) == {"eu"}
    fleet.lose("eu")
    assert fleet.watch(60, only) == {"eu", "SERVFAIL"}


def test_a_replica_that_was_frozen_does_not_take_its_peers_for_lost():
    fleet = VirtualFleet.serving(liveness_probe=None)
    us = fleet["us"]
    us.frozen = True
    fleet.run(20)
    us.frozen = False
    assert us.engine.step(fleet.now, fleet.wall(us)).contacts == set()


@pytest.mark.parametrize("stale_boot", ["0", "z"])
def test_a_synced_replica_beats_its_stale_sibling_even_after_its_death(stale_boot):
    fleet = VirtualFleet.serving()
    synced, stale = fleet["eu"], fleet.boot("eu", boot=stale_boot)
    fleet.run(1)
    fleet.set_source(stale, STALE)
    fleet.run(2)
    fleet.set_ready("eu", 0)
    fleet.advance()
    assert fleet.answers() == {"us"}
    fleet.stop(synced)
    assert fleet.watch(40) == {"us"}


def test_either_replica_of_a_cluster_can_go():
    for index in (0, 1):
        fleet = VirtualFleet.serving(liveness_probe=None)
        fleet.boot("eu")
        fleet.run(1)
        fleet.stop(fleet.replicas("eu")[index])
        assert fleet.watch(20) == {"eu"}
        assert len(parts_of(fleet["us"].engine).fleet.clusters["eu"].reports) == 1
        fleet.set_ready("eu", 0)
        fleet.advance()
        assert fleet.answers() == {"us"}


def test_a_removed_peer_is_forgotten_and_not_learned_again_through_a_relay():
    fleet = VirtualFleet.serving()
    us = fleet["us"]
    us.engine.configure(config_for("us", ("us", "ap")))
    fleet.run(5)
    assert [verdict.name for verdict in us.engine.view.decisions[HOST].sites] == ["ap", "us"]
    assert "eu" not in us.engine.view.snapshot().clusters
    assert us.state.zones[0].nameservers == (f"ns-ap.{ZONE}", f"ns-us.{ZONE}")


def test_the_ns_set_ignores_liveness():
    fleet = VirtualFleet.serving()
    fleet.lose("eu")
    fleet.run(30)
    assert fleet["us"].state.zones[0].nameservers == tuple(
        f"ns-{tag}.{ZONE}" for tag in ("ap", "eu", "us")
    )


def test_nameservers_know_whether_and_where_they_disagree():
    fleet = VirtualFleet.serving(clusters=2)
    eu, other = fleet["eu"].engine.view, f"other.{ZONE}"

    def agrees(host=None):
        return [each.agrees for each in eu.agreement(host)]

    assert agrees() == [True]
    fleet.put("us", claim("us", other))
    fleet["eu"].engine.configure(config_for("eu", fleet.tags, zones=(ZoneConfig(HOST),)))
    fleet.run(1)
    assert [agrees(host) for host in (None, other, HOST)] == [[False], [False], [True]]
    fleet.kill("us")
    fleet.run(2)
    assert agrees() == [None]


def test_a_replica_that_has_read_nothing_does_not_revive_its_dead_site():
    fleet = VirtualFleet.serving()
    fleet.lose("eu")
    fleet.run(5)
    fleet.boot("eu", source=SourceState())
    assert fleet.watch(20) == {"us"}
    fleet.dead.clear()
    fleet.run(5)
    assert fleet.answers() == {"eu"}


def crowded(policy=FAILOVER, hosts=450, **fields):
    fleet, names = VirtualFleet(2), [f"app-{number}.{ZONE}" for number in range(hosts)]
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host, policy, **fields) for host in names))
        fleet.boot(tag)
    fleet.run(3)
    return fleet, names


@pytest.mark.parametrize("policy", [FAILOVER, Policy(), Policy(weights=(("eu", 1), ("us", 0)))])
def test_a_lost_clusters_hosts_are_decided_together_and_each_changes_once(policy):
    fleet, hosts = crowded(policy)
    engine = fleet["us"].engine
    fleet.lose("eu")
    while engine.view.cluster("eu").contact != "lost":
        fleet.now += 0.1
        effects = engine.step(fleet.now, 0)
    changes, decided = effects.decisions, engine.view.decisions
    while effects.busy:
        effects = engine.step(fleet.now, 0)
        changes += effects.decisions
    assert sorted(after.host for _, after in changes) == sorted(hosts)
    assert {after.serving for _, after in changes} == {("us",)}
    assert len({id(decided[host].sites) for host in hosts}) == 1
    assert len({id(engine.view.nodes[host]) for host in hosts}) == 1


def test_a_host_not_yet_probed_stays_while_others_answer_at_its_address(monkeypatch):
    fleet, hosts = crowded()
    engine = fleet["us"].engine
    monkeypatch.setattr(engine_module, "WORK_PER_STEP", 12)
    fleet.kill("eu")
    for _ in range(200):
        fleet.now += 0.1
        for probe in engine.step(fleet.now, 0).start:
            engine.probed(probe, Outcome(True, "HTTP 200"), fleet.now)
        assert {engine.view.decisions[host].serving for host in hosts} == {("eu",)}
    assert engine.view.cluster("eu").contact == "lost"


def test_an_ingress_that_dies_after_its_nameserver_takes_all_its_hosts_out_together():
    fleet, hosts = crowded(liveness_probe=Check("HTTPS", 443))
    fleet.kill("eu")
    fleet.run(6)
    assert {answer(fleet["us"], host) for host in hosts} == {"eu"}
    fleet.status[ADDRESS["eu"]] = 503
    # By itself, each host is tried only every 12 s, and needs two failures in a row.
    fleet.run(12)
    assert {answer(fleet["us"], host) for host in hosts} == {"us"}
    fleet.status.clear()
    fleet.run(26)
    assert {answer(fleet["us"], host) for host in hosts} == {"eu"}


@pytest.mark.parametrize("count", [3, 150, 1000])
def test_an_address_that_stops_replying_takes_its_hosts_out_however_many_they_are(count):
    fleet, hosts = crowded(hosts=count)
    fleet.kill("eu")
    fleet.run(8)
    assert {answer(fleet["us"], host) for host in hosts} == {"eu"}
    fleet.dead.add(ADDRESS["eu"])
    fleet.run(7.5)
    assert {answer(fleet["us"], host) for host in hosts} == {"us"}
    votes = [
        key for key in parts_of(fleet["us"].engine).fleet.own.entries if isinstance(key, VotesKey)
    ]
    assert len(votes) == (count if count == 3 else 0)


def test_one_live_host_among_a_thousand_dead_ones_stays_and_revives_none():
    fleet, (alive, *dead) = crowded(hosts=1000)
    reach, proxys_own = fleet._reach, Outcome(False, "HTTP 404", cause="Proxy")
    fleet._reach = lambda tag, probe: reach(tag, probe) if probe.host == alive else proxys_own
    fleet.kill("eu")
    assert fleet.watch(6, alive) == {"eu"}
    for _ in range(30):
        assert fleet.watch(0.5, alive) == {"eu"}
        assert {answer(fleet["us"], host) for host in dead} == {"us"}
