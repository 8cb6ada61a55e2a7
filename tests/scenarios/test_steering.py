"""What each policy answers, at every nameserver of a real fleet."""

import socket
from collections import Counter

import dns.edns
import dns.message
import pytest

from tests.scenarios.live_fleet import IN_ORDER, PROBE, SITES, TARGETS


def test_a_dead_ingress_is_out_though_its_pods_are_ready(live_fleet):
    app, neighbour = live_fleet.app(probe=PROBE), live_fleet.app(probe=PROBE)
    with neighbour.staying("eu"):
        app.break_ingress("eu")
        app.expect("us")
        app.expect_health("eu", "ProbeFailed")
    app.mend_ingress("eu")
    app.expect("eu")
    app.set_ready("eu", pods=0)
    app.expect("us")


def test_a_new_address_is_not_answered_before_it_is_tried(live_fleet):
    app = live_fleet.app(clusters=["us", "ap"], probe=PROBE)
    app.break_ingress("eu")
    with app.staying("us"):
        app.set_ready("eu")
        app.expect_health("eu", "ProbeFailed")


def test_only_the_first_tier_with_enough_pods_is_answered(live_fleet):
    app = live_fleet.app(
        {"type": "failover", "tiers": [["eu", "us"], ["ap"]], "minReadyEndpoints": 2}
    )
    app.set_ready("ap", pods=2)
    app.expect("eu", "us")
    app.set_ready("us", pods=0)
    app.expect("ap")
    app.set_ready("eu", pods=2)
    app.expect("eu")


def test_weights_split_ten_thousand_queries_to_within_a_point(live_fleet):
    app = live_fleet.app({"type": "roundRobin", "weight": {"eu": 73, "us": 27, "ap": 0}})
    for replica in live_fleet.fleet:
        replica.expect(app.host, {SITES["us"]})
        counts = _tally(replica, app.host, 10_000)
        assert counts == {
            (SITES["eu"],): pytest.approx(7300, abs=100),
            (SITES["us"],): pytest.approx(2700, abs=100),
        }
    app.set_ready("eu", "us", pods=0)
    app.expect("ap")


def _tally(replica, host, count):
    """Over TCP and without waiting for each reply, which is quick and loses none."""
    query, replies = dns.message.make_query(host, "A").to_wire(prepend_length=True), Counter()
    with socket.create_connection(replica.endpoint(), 60) as link, link.makefile("rb") as stream:
        for _ in range(count // 500):
            link.sendall(query * 500)
            replies.update(stream.read(int.from_bytes(stream.read(2))) for _ in range(500))
    counts = Counter()
    for wire, times in replies.items():
        counts[tuple(record.address for record in dns.message.from_wire(wire).answer[0])] += times
    return counts


def test_client_networks_get_their_region_and_then_the_next(live_fleet):
    regions = [
        {"networks": ["10.0.0.0/8"], "sites": ["us", "eu"]},
        {"networks": ["10.1.0.0/16"], "sites": ["ap", "eu"]},
    ]
    app = live_fleet.app({"type": "geoip", "regions": regions})
    wide, narrow, elsewhere = (
        {"options": [dns.edns.ECSOption(network, 24)]}
        for network in ("10.0.9.0", "10.1.9.0", "192.0.2.0")
    )
    app.expect("us", **wide)
    app.expect("ap", **narrow)
    app.expect("eu", "us", "ap", **elsewhere)
    for replica in live_fleet.fleet:
        # A scope shorter than /16 would have a resolver give this answer to 10.1.0.0/16 too.
        [echo] = replica.ask(app.host, **wide).options
        assert 16 <= echo.scopelen <= 24
    app.set_ready("ap", pods=0)
    app.expect("eu", **narrow)
    app.expect("us", **wide)


@pytest.mark.parametrize(
    ("all_down", "answer"),
    [
        ({}, {SITES["eu"]}),
        ({"action": "Empty"}, set()),
        ({"action": "ServFail"}, "SERVFAIL"),
        ({"addresses": ["192.0.2.80"]}, {"192.0.2.80"}),
        ({"cname": "sorry.example.org"}, {"sorry.example.org."}),
    ],
    ids=["open", "empty", "servfail", "address", "cname"],
)
def test_with_every_site_down(live_fleet, all_down, answer):
    app = live_fleet.app(IN_ORDER | {"allDown": all_down}, probe=PROBE)
    app.set_ready("eu", "us", pods=0)
    app.expect("ap")
    app.break_ingress("ap")
    live_fleet.fleet.expect(app.host, answer)
    app.set_ready("us")
    app.expect("us")


def test_targets_outside_kubernetes_are_sites_like_any_other(live_fleet):
    app = live_fleet.app(
        {"type": "failover", "tiers": [["london"], ["eu"], ["leeds"]]},
        clusters=["eu"],
        targets=[{"name": name, "addresses": [address]} for name, address in TARGETS.items()],
        probe=PROBE,
    )
    app.expect("london")
    app.break_ingress("london")
    app.expect("eu")
    app.set_ready("eu", pods=0)
    app.expect("leeds")
    app.mend_ingress("london")
    app.expect("london")


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"type": "roundRobin", "weight": {"eu": -1}}, "weight"),
        ({"type": "failover", "tiers": [[], ["us"]]}, "tiers"),
        (
            {"type": "geoip", "regions": [{"networks": ["10.0.0.0/33"], "sites": ["us"]}]},
            "networks",
        ),
    ],
    ids=["weight", "tier", "network"],
)
def test_a_wrong_policy_in_every_cluster_leaves_the_host_as_it_was(live_fleet, wrong, field):
    app = live_fleet.app()

    def is_refused(replica):
        faults = replica.faults()
        return any(app.name in str(fault) and field in str(fault) for fault in faults)

    with app.staying("eu") as ask_until:
        app.spec["strategy"] = wrong
        app.set_ready(*SITES)
        ask_until(lambda: all(map(is_refused, live_fleet.fleet)))
    app.set_ready("eu", pods=0)
    app.expect("us")


def test_a_wrong_policy_leaves_the_host_answered_after_every_replica_restarts(live_fleet):
    app = live_fleet.app()
    app.spec["strategy"] = {"type": "roundRobin", "weight": {"eu": -1, "us": -1, "ap": -1}}
    app.set_ready("us", "ap")
    app.set_ready("eu", pods=0)
    live_fleet.restart(*SITES)
    app.expect("us", "ap")
