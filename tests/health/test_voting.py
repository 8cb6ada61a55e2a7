import pytest
from msgspec.structs import replace

from gslbdns.config.schema import ProbesConfig
from gslbdns.model.entries import Liveness, Site, Vote
from gslbdns.model.policy import Check, Failback, Policy
from tests.lab.virtual import (
    ADDRESS,
    FAILOVER,
    HOST,
    HTTP,
    ZONE,
    VirtualFleet,
    answer,
    claim,
    parts_of,
)

PROBED = replace(FAILOVER, probe=HTTP)


def test_a_dead_ingress_in_front_of_ready_pods_leaves_and_returns():
    fleet = VirtualFleet.serving(PROBED)
    fleet.dead.add(ADDRESS["eu"])
    fleet.run(3)
    assert fleet.answers() == {"us"}
    fleet.dead.clear()
    fleet.run(3)
    assert fleet.answers() == {"eu"}


def test_rise_and_fall_count_outcomes_in_a_row():
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=replace(HTTP, rise=4, fall=3)))
    for _ in range(3):
        fleet.status[ADDRESS["eu"]] = 500
        assert fleet.watch(2) == {"eu"}
        fleet.status.clear()
        assert fleet.watch(1.2) == {"eu"}
    fleet.status[ADDRESS["eu"]] = 500
    fleet.run(3.4)
    fleet.status.clear()
    assert fleet.watch(2.9) == {"us"}
    fleet.run(1.6)
    assert fleet.answers() == {"eu"}


@pytest.mark.parametrize(
    ("cut_off", "served"),
    [(["eu"], "eu"), (["us"], "eu"), (["eu", "us"], "eu"), (["us", "ap"], "us")],
)
def test_other_clusters_vote_and_a_tie_passes(cut_off, served):
    fleet = VirtualFleet.serving(PROBED)
    fleet.unreachable |= {(tag, ADDRESS["eu"]) for tag in cut_off}
    fleet.run(5)
    assert fleet.answers() == {served}


def test_a_clusters_own_vote_counts_when_it_is_the_only_one():
    fleet = VirtualFleet.serving(replace(PROBED, all_down="ServFail"), clusters=1)
    assert fleet.answers() == {"eu"}
    fleet.dead.add(ADDRESS["eu"])
    fleet.run(3)
    assert fleet.answers() == {"SERVFAIL"}


def test_a_dead_new_address_is_never_served_though_its_own_cluster_reaches_it():
    fleet = VirtualFleet.serving(PROBED)
    fleet.unreachable |= {("us", "192.0.2.99"), ("ap", "192.0.2.99")}
    fleet.put("eu", claim("eu", policy=PROBED, addresses=(ADDRESS["eu"], "192.0.2.99")))
    assert fleet.watch(5) == {"eu"}


def test_a_new_host_does_not_fail_open_to_an_untried_address():
    fleet = VirtualFleet.serving()
    fleet.put("eu", claim("eu", f"new.{ZONE}", PROBED))
    fleet.advance()
    assert fleet.answers(f"new.{ZONE}") == {"SERVFAIL"}
    fleet.advance()
    assert fleet.answers(f"new.{ZONE}") == {"eu"}


def test_adding_or_changing_a_probe_moves_nothing():
    fleet = VirtualFleet.serving()
    for policy in (PROBED, replace(FAILOVER, probe=replace(HTTP, path="/new")), FAILOVER):
        for tag in fleet.tags:
            fleet.put(tag, claim(tag, policy=policy))
        assert fleet.watch(3) == {"eu"}
    assert not any(member.probes for member in fleet.members)


@pytest.mark.parametrize("restarted", ["eu", "us"])
def test_a_restart_does_not_bring_back_an_ingress_that_is_dead_from_outside(restarted):
    fleet = VirtualFleet.serving(PROBED, clusters=2)
    fleet.unreachable.add(("us", ADDRESS["eu"]))
    fleet.run(5)
    fleet.kill(restarted)
    fleet.run(1)
    fleet.boot(restarted)
    assert fleet.watch(20) == {"us"}


def test_targets_outside_kubernetes_are_sites():
    policy = Policy("failover", tiers=(("dc",),), probe=HTTP)
    target = Site("dc", ("192.0.2.50",), ready=True, endpoints=1)
    fleet = VirtualFleet.serving(policy, clusters=2, targets=(target,))
    assert fleet.answers() == {"192.0.2.50"}
    fleet.dead.add("192.0.2.50")
    fleet.run(3)
    assert fleet.answers() == {"eu us"}


@pytest.mark.parametrize(
    "fields", [{"addresses": ("127.0.0.9",)}, {"probe_networks": ("203.0.113.0/24",)}]
)
def test_a_refused_address_is_never_probed_and_goes_by_readiness(fields):
    fleet = VirtualFleet.serving(PROBED, **fields)
    decision = fleet["us"].engine.view.decisions[HOST]
    assert decision.serving == ("eu",)
    assert [notice.reason for notice in decision.notices] == ["ProbeRefused"]
    fleet.kill("eu")
    fleet.run(5)
    assert fleet["us"].engine.view.decisions[HOST].serving == ("us",)
    assert fleet.tried == []


def test_an_address_that_no_cluster_has_a_route_to_follows_the_sites_other_address():
    fleet = VirtualFleet.serving(PROBED)
    fleet.put("eu", claim("eu", policy=PROBED, addresses=(ADDRESS["eu"], "2001:db8::1")))
    fleet.run(1)
    assert fleet.answers() == {"2001:db8::1 eu"}
    fleet.dead.add(ADDRESS["eu"])
    fleet.run(3)
    assert fleet.answers() == {"us"}


def test_the_number_of_probes_is_bounded():
    fleet = VirtualFleet(1, probes=ProbesConfig(limit=2))
    fleet.put("eu", *(claim("eu", f"h{n}.{ZONE}", PROBED) for n in range(5)))
    eu = fleet.boot("eu")
    fleet.run(2)
    assert len(eu.probes) == 2
    assert all(fleet.answers(f"h{n}.{ZONE}") == {"eu"} for n in range(5))


def test_one_reply_from_a_silent_clusters_ingress_covers_hosts_not_yet_probed():
    fleet = VirtualFleet(2)
    hosts = [f"h{n}.{ZONE}" for n in range(300)]
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host) for host in hosts))
        fleet.boot(tag)
    fleet.run(1)
    fleet.kill("eu")
    while not fleet["us"].probes:
        fleet.advance()
    answered = next(iter(fleet["us"].probes))
    for _ in range(50):
        fleet["us"].probes.update({p: 1e9 for p in fleet["us"].probes if p != answered})
        fleet.advance()
    assert len(fleet.tried) == 1
    assert all(fleet.answers(host) == {"eu"} for host in hosts)


def test_first_attempts_at_one_silent_ingress_are_spread_and_no_host_moves():
    fleet, hosts = VirtualFleet(2), [f"app-{number}.{ZONE}" for number in range(600)]
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host, liveness_probe=Check("HTTPS", 443)) for host in hosts))
        fleet.boot(tag)
    fleet.run(1)
    fleet.kill("eu")
    fleet.run(2.5)
    assert 0 < len(fleet.tried) < len(hosts) / 2
    fleet.run(3)
    assert {answer(fleet["us"], host) for host in hosts} == {"eu"}


@pytest.mark.parametrize("fall", [1, 2])
@pytest.mark.parametrize("phase", range(4))
def test_a_voter_that_reaches_nothing_abstains_until_it_does_again(phase, fall):
    policy = replace(FAILOVER, probe=replace(HTTP, fall=fall), failback=Failback("Manual"))
    fleet = VirtualFleet.serving(policy, clusters=2)
    fleet.run(phase * 0.3)
    fleet.unreachable |= {("us", address) for address in ADDRESS.values()}
    assert fleet.watch(10 + phase * 0.3) == {"eu"}
    fleet.heal()
    assert fleet.watch(5) == {"eu"}
    fleet.unreachable.add(("us", ADDRESS["eu"]))
    fleet.run(4)
    assert fleet.answers() == {"us"}


def test_a_voter_that_cannot_reach_its_own_address_still_votes_on_the_others():
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=replace(HTTP, fall=1)))
    fleet.unreachable |= {(tag, ADDRESS[tag]) for tag in ("us", "ap")}
    assert fleet.watch(5) == {"eu"}
    fleet.unreachable |= {(tag, ADDRESS["eu"]) for tag in ("us", "ap")}
    fleet.run(5)
    assert fleet.watch(10) == {"us"}


def test_failing_open_prefers_ready_pods_whose_probe_fails_to_no_pods():
    fleet = VirtualFleet.serving(PROBED, clusters=2)
    fleet.set_ready("eu", 0)
    fleet.status |= {ADDRESS["eu"]: 503, ADDRESS["us"]: 429}
    fleet.run(3)
    assert fleet.answers() == {"us"}


def test_the_latest_result_is_shown_with_its_age():
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=replace(HTTP, interval=10, fall=1)), 2)

    def seen_at(tag):
        ballots = fleet[tag].engine.view.evidence(HOST)["eu"].probes[ADDRESS["eu"]].ballots
        return next((b.vote.detail, b.age) for b in ballots if b.cluster == "us")

    for status in (503, 500):
        fleet.status[ADDRESS["eu"]] = status
        fleet.run(10)
    (here, age), (there, bound) = seen_at("us"), seen_at("eu")
    assert here == there == "HTTP 500"
    assert 0 < age < 10 <= bound < 12
    fleet.run(1)
    assert seen_at("us")[1] == pytest.approx(age + 1)


@pytest.mark.parametrize("boots", ["ab", "ba"])
def test_of_two_replicas_that_have_gone_the_later_ones_vote_stands_in(boots):
    fleet = VirtualFleet(3)
    for tag in fleet.tags:
        fleet.put(tag, claim(tag))
        fleet.boot(tag, boot=boots[0] if tag == "ap" else None)
    fleet.run(3)
    fleet.kill("eu")
    fleet.run(5)
    fleet.kill("ap")
    fleet.dead.add(ADDRESS["eu"])
    fleet.boot("ap", boot=boots[1])
    fleet.run(8)
    assert fleet.answers() == {"us"}
    fleet.kill("ap")
    assert fleet.watch(5) == {"us"}


@pytest.mark.parametrize("hosts", [1, 250], ids=["for the host", "for the address"])
def test_a_gone_replicas_pass_does_not_return_when_its_sibling_withdraws_a_later_vote(hosts):
    """`us` learns first that `eu` is back, and stops probing it while `ap` still counts votes."""
    fleet = VirtualFleet.serving()
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host=f"{n}.{ZONE}") for n in range(1, hosts)))
    sibling = fleet.boot("us")
    fleet.run(2)
    fleet.kill("eu")
    fleet.run(5)
    assert fleet.answers() == {"eu"}
    fleet.stop(sibling)
    fleet.run(2)
    fleet.status[ADDRESS["eu"]] = 503
    fleet.set_ready("eu", 0)
    fleet.run(5)
    fleet.cut("eu", "ap")
    fleet.delays["us", "ap"] = fleet.delays["ap", "us"] = 0.25
    fleet.boot("eu")
    assert fleet.watch(4) == {"us"}


@pytest.mark.parametrize("hosts", [20, 100])
def test_a_gone_replicas_passes_do_not_return_after_its_successor_found_the_address_dead(hosts):
    fleet = VirtualFleet.serving()
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host=f"{n}.{ZONE}") for n in range(1, hosts)))
    fleet.run(2)
    fleet.kill("eu")
    fleet.run(6)
    fleet.kill("us")
    fleet.set_ready("eu", 0)
    fleet.dead.add(ADDRESS["eu"])
    fleet.boot("us")
    fleet.run(9)
    fleet.cut("eu", "ap")
    fleet.delays["us", "ap"] = fleet.delays["ap", "us"] = 0.25
    fleet.boot("eu")
    assert fleet.watch(4) == {"us"}


@pytest.mark.parametrize("hosts", [1, 210], ids=["own pass", "shared pass"])
@pytest.mark.parametrize(
    ("failures", "served"),
    [({80: "real"}, "us"), ({80: "assumed"}, "eu"), ({443: "real", 80: "assumed"}, "eu")],
)
def test_only_a_real_failure_of_its_own_port_replaces_a_gone_replicas_pass(
    hosts, failures, served, monkeypatch
):
    fleet = VirtualFleet.serving()
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host=f"{n}.{ZONE}") for n in range(1, hosts)))
    fleet.run(2)
    fleet.unreachable.add(("ap", ADDRESS["eu"]))
    fleet.kill("eu")
    fleet.run(8)
    fleet.stop(fleet["us"])
    monkeypatch.setattr(fleet, "_probe", lambda member, probe: None)  # No more results arrive.
    successor = parts_of(fleet.boot("us").engine).fleet
    fleet.run(2)
    assert answer(fleet["ap"]) == "eu"
    for port, kind in failures.items():
        vote = Vote(ADDRESS["eu"], "fail", is_liveness=True, assumed=kind == "assumed")
        entry = Liveness("eu", port, vote)
        successor.publish(entry.key, entry)
        fleet.run(0.5)
    assert answer(fleet["ap"]) == served


def test_a_replica_that_is_heard_again_has_its_votes_counted_again():
    fleet = VirtualFleet.serving()
    first, second = fleet["us"], fleet.boot("us")
    fleet.unreachable.add(("ap", ADDRESS["eu"]))
    fleet.kill("eu")
    fleet.run(5)
    second.frozen = True
    fleet.run(2.5)
    second.frozen = False
    fleet.run(2)
    fleet.stop(first)
    assert fleet.watch(20) == {"eu"}


def test_a_lone_replicas_own_vote_does_not_lapse_in_the_step_that_hears_a_peer(monkeypatch):
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=HTTP), clusters=2)
    fleet.status[ADDRESS["us"]] = 503
    fleet.run(4)
    fleet.kill("us")
    fleet.run(6)
    fleet.status[ADDRESS["eu"]] = 503
    fleet.run(4)
    engine, seen = fleet["eu"].engine, set()
    real = engine.step

    def step(*times):
        effects = real(*times)
        seen.update(verdict.state.health for verdict in engine.view.decisions[HOST].sites[:1])
        return effects

    monkeypatch.setattr(engine, "step", step)
    fleet.boot("us")
    fleet.run(3)
    assert seen == {"ProbeFailed"}


@pytest.mark.parametrize("boots", [("a", "b"), ("b", "a")])
def test_a_replaced_pods_passes_do_not_keep_a_site_that_has_died_since(boots):
    """With this many hosts, the remaining replica casts one vote for the whole address."""
    fleet, hosts = VirtualFleet(2), [f"h{number}.{ZONE}" for number in range(25)]
    for tag in fleet.tags:
        fleet.put(tag, *(claim(tag, host) for host in hosts))
    fleet.boot("eu")
    replaced, _ = (fleet.boot("us", boot=boot) for boot in boots)
    fleet.run(3)
    fleet.kill("eu")
    assert fleet.watch(8, hosts[0]) == {"eu"}
    fleet.stop(replaced)
    assert fleet.watch(2, hosts[0]) == {"eu"}
    fleet.dead.add(ADDRESS["eu"])
    fleet.run(6)
    assert {answer for host in hosts for answer in fleet.answers(host)} == {"us"}
