"""A real replica in eu, beside CoreDNS with the records of a k8gb cluster in us-east-1."""

from collections import Counter

import dns.flags
import pytest

from tests.k8gb.standin import K8gbDns
from tests.lab.objects import application, dns_endpoint
from tests.lab.ports import free_port
from tests.lab.replica import ZONE, Replica

US = "us-east-1"
HERE, THERE = "192.0.2.1", "198.51.100.1"
PRIMARY_THERE = {"type": "failover", "primaryGeoTag": US}
UNSERVED = "other.example.com"
LONG = "l" * 60
HOSTS = {
    "failover": PRIMARY_THERE,
    "spread": None,
    "weighted": {"type": "roundRobin", "weight": {"eu": 25, US: 75}},
    "zero": {"type": "roundRobin", "weight": {"eu": 0, US: 100}},
    "six": None,
    "many": PRIMARY_THERE,
    "*.wild": None,
}
MANY = [f"198.51.100.{n}" for n in range(1, 61)]


def host(name):
    return f"{name}.{ZONE}"


def app(name, strategy=None, **fields):
    object_name = name.strip("*.").replace(".", "-")
    return application(object_name, host(name), [HERE], strategy=strategy, **fields)


@pytest.fixture(scope="module")
def k8gb(tmp_path_factory):
    records = {f"localtargets-{host(name)}": [THERE] for name in HOSTS}
    records[f"localtargets-{host('six')}"] = ["0.0.0.0", THERE]
    records[f"localtargets-{host('many')}"] = MANY
    parent = {"gslb-ns-us-east-1-cloud.example.com": ["127.0.0.1"]}
    zones = {ZONE: records, "gslb-ns-us-east-1-cloud.example.com": parent}
    with K8gbDns(tmp_path_factory.mktemp("k8gb"), zones) as server:
        yield server


@pytest.fixture(scope="module")
def eu(tmp_path_factory, k8gb):
    """It finds its peer by name, and the peer's first nameserver is dead."""
    servers = [f"127.0.0.1:{free_port()}", f"gslb-ns-us-east-1-cloud.example.com:{k8gb.port}"]
    replica = Replica(
        tmp_path_factory.mktemp("eu"),
        zones=[{"name": ZONE, "parent": "example.com"}, {"name": UNSERVED}],
        resolvers=[str(k8gb)],
        k8gb={"peers": {US: servers}},
    )
    apps = [app(name, strategy) for name, strategy in HOSTS.items()]
    replica.write("apps", *(each for objects in apps for each in objects), *app(LONG))
    with replica:
        yield replica


def faults(replica):
    return [f"{each['place']}: {each['problem']}" for each in replica.faults()]


def test_its_sites_take_part_in_every_strategy(eu):
    eu.expect(host("failover"), {THERE})
    eu.expect(host("spread"), {HERE, THERE})
    eu.expect(host("any.wild"), {HERE, THERE})
    eu.expect(host("zero"), {THERE})
    eu.wait_until(lambda: eu.answer(host("weighted")) == {THERE})
    drawn = Counter(eu.answer(host("WeiGHted").upper()).pop() for _ in range(200))
    assert 140 <= drawn[THERE] <= 160
    assert drawn[HERE] == 200 - drawn[THERE]
    assert all(eu.answer(host("zero")) == {THERE} for _ in range(100))


def test_a_truncated_reply_is_read_whole_and_an_ipv6_placeholder_is_dropped(eu):
    eu.expect(host("many"), set(MANY), tcp=True)
    eu.expect(host("six"), {HERE, THERE})


def test_it_is_followed_down_and_up_and_to_a_new_address(eu, k8gb):
    eu.write("moving", *app("moving", PRIMARY_THERE))
    eu.expect(host("moving"), {HERE})
    for addresses in [THERE], [], ["198.51.100.9"]:
        k8gb.set_site(host("moving"), *addresses)
        eu.expect(host("moving"), set(addresses) or {HERE})
    eu.remove("moving")
    eu.expect(host("moving"), "NXDOMAIN")


def test_k8gb_is_told_of_our_own_site_alone_and_it_never_fails_open(eu):
    """k8gb asks with RD set and no EDNS, and takes any address for health."""
    asked = f"localtargets-{host('own')}"
    eu.write("own", *app("own"))
    eu.expect(asked, {HERE}, use_edns=False, flags=dns.flags.RD)
    eu.expect(host("failover"), {THERE})
    assert eu.answer(f"localtargets-{host('failover')}") == {HERE}
    assert eu.answer(f"localtargets-{host('*.wild')}") == {HERE}
    eu.write("own", *app("own", ready=0, unready=1))
    eu.expect(asked, "NXDOMAIN")
    assert eu.answer(host("own")) == {HERE}


def test_a_wildcard_host_gives_k8gb_no_address_for_a_dead_site(eu):
    asked = f"localtargets-{host('dead.under')}"
    eu.write("dead", *app("dead.under", ready=0, unready=1))
    eu.expect(host("dead.under"), {HERE})
    eu.expect(asked, "NXDOMAIN")
    eu.write("wildcard", *app("*.under"))
    eu.expect(host("any.under"), {HERE})
    eu.expect(asked, set())


def test_a_wildcard_record_gives_k8gb_no_address_for_a_dead_site(eu):
    eu.write("record", dns_endpoint("record", (host("*.fixed"), "A", "203.0.113.9")))
    eu.expect(host("any.fixed"), {"203.0.113.9"})
    eu.write("dead-too", *app("dead.fixed", ready=0, unready=1))
    eu.expect(host("dead.fixed"), {HERE})
    assert eu.answer(f"localtargets-{host('dead.fixed')}") == set()


def test_a_host_too_long_for_k8gb_is_served_all_the_same(eu):
    assert eu.answer(host(LONG)) == {HERE}


def test_the_ns_set_has_k8gbs_names(eu):
    names = {"gslb-ns-eu-cloud.example.com.", "gslb-ns-us-east-1-cloud.example.com."}
    assert eu.answer(ZONE, "NS") == names


def test_a_zone_that_it_refuses_is_named_and_harms_no_other(eu):
    eu.write("unserved", *application("unserved", f"app.{UNSERVED}", [HERE]))
    said = f"says REFUSED for localtargets-app.{UNSERVED}, so {US} counts as down for that host"
    eu.wait_until(lambda: any(said in fault for fault in faults(eu)), "the fault")
    eu.expect(host("failover"), {THERE})
    eu.remove("unserved")
    eu.wait_until(lambda: not faults(eu), "the fault to go")


def test_servfail_is_silence_and_not_a_no(eu, k8gb):
    eu.expect(host("failover"), {THERE})
    k8gb.start("SERVFAIL")
    try:
        eu.wait_until(lambda: eu.peers()[US]["contact"] == "lost", "the peer to be lost")
        eu.wait_until(lambda: any("says SERVFAIL" in fault for fault in faults(eu)), "the fault")
        # Its site is outside the networks that may be probed, so it is dropped.
        eu.expect(host("failover"), {HERE})
        assert '"Lost"' in eu.http("/apis/system.gslbdns.io/v1alpha1/hosts")[1]
    finally:
        k8gb.start()
    eu.expect(host("failover"), {THERE})
