"""Static records and glue, from every cluster together."""

import pytest

from gslbdns.config.schema import K8gbConfig, ZoneConfig
from gslbdns.model.answer import Record
from gslbdns.model.entries import Glue, StaticRecords
from gslbdns.model.policy import Policy
from tests.lab.virtual import HOST, ZONE, VirtualFleet, claim

CHALLENGE = f"_acme-challenge.{HOST}"
ALIAS = Record("CNAME", 60, "elsewhere.example.com")
OLD, MOVED = Record("A", 60, "192.0.2.10"), Record("A", 60, "192.0.2.20")
TOKEN = Record("TXT", 60, "token")


def records(fleet, name):
    fleet.advance()
    [node] = {member.nodes.get(name) for member in fleet.members}
    return node and node.records


def test_every_nameserver_gives_every_clusters_challenge_with_one_ttl():
    fleet = VirtualFleet.serving()
    ours = StaticRecords(CHALLENGE, (Record("TXT", 60, "one"),))
    fleet.put("eu", ours)
    fleet.put("us", StaticRecords(CHALLENGE, (Record("TXT", 10, "two"),)))
    assert records(fleet, CHALLENGE) == (Record("TXT", 10, "one"), Record("TXT", 10, "two"))
    fleet.delete("eu", ours)
    fleet.delete("us", ours)
    assert records(fleet, CHALLENGE) is None


def test_a_cname_stands_alone_and_never_hides_a_host():
    fleet = VirtualFleet.serving()
    fleet.put("eu", StaticRecords(HOST, (ALIAS,)), StaticRecords(CHALLENGE, (ALIAS,)))
    assert (records(fleet, HOST), records(fleet, CHALLENGE)) == ((), (ALIAS,))
    fleet.put("us", StaticRecords(CHALLENGE, (Record("TXT", 10, "two"),)))
    assert records(fleet, CHALLENGE) == (Record("TXT", 10, "two"),)


def test_a_nameservers_name_fails_until_its_glue_is_known_and_no_claim_takes_it():
    fleet, name = VirtualFleet.serving(), f"ns-us.{ZONE}"
    fleet.put("eu", claim("eu", name))
    fleet.advance()
    assert fleet.answers(name) == {"SERVFAIL"}
    fleet.put("us", Glue(("192.0.2.53", "2001:db8::53")))
    expected = Record("A", 3600, "192.0.2.53"), Record("AAAA", 3600, "2001:db8::53")
    assert records(fleet, name) == expected
    fleet.lose("us")
    fleet.run(20)
    assert records(fleet, name) == expected


def test_only_names_in_the_zones_are_served():
    fleet = VirtualFleet(1, zones=(ZoneConfig(ZONE), ZoneConfig("other.example")))
    inside = [ZONE, "a.other.example"]
    fleet.put("eu", *(claim("eu", host) for host in (*inside, f"x{ZONE}", "example.com")))
    eu = fleet.boot("eu")
    fleet.advance()
    assert sorted(eu.engine.view.decisions) == sorted(inside)


def test_a_reload_keeps_the_names_that_k8gb_peers_ask_for():
    fleet, alias = VirtualFleet(1, k8gb=K8gbConfig()), f"localtargets-{HOST}"
    fleet.put("eu", claim("eu"))
    engine = fleet.boot("eu").engine
    before = records(fleet, alias)
    assert before
    engine.configure(engine.view.config)
    assert records(fleet, alias) == before
    fleet.delete("eu", claim("eu"))
    assert records(fleet, alias) is None


@pytest.mark.parametrize(
    ("namespace", "new", "expected"),
    [
        ("shop", MOVED, (MOVED,)),
        ("shop", ALIAS, (ALIAS,)),
        ("shop", TOKEN, (OLD, TOKEN)),
        ("stranger", MOVED, (OLD, MOVED)),
    ],
)
def test_a_lost_clusters_records_yield_to_those_of_the_same_namespace(namespace, new, expected):
    fleet, name = VirtualFleet.serving(), f"static.{ZONE}"
    fleet.put("eu", StaticRecords(name, (OLD,), ("shop",)))
    fleet.put("us", StaticRecords(name, (new,), (namespace,)))
    assert OLD in records(fleet, name)
    fleet.lose("eu")
    fleet.run(5)
    assert records(fleet, name) == expected


@pytest.mark.parametrize(("namespace", "expected"), [("shop", "ap"), ("stranger", "us")])
def test_a_lost_clusters_settings_yield_to_those_of_the_same_namespace(namespace, expected):
    fleet = VirtualFleet.serving(created="2001")
    edited = Policy("failover", tiers=(("ap",),))
    for tag in ("us", "ap"):
        fleet.put(tag, claim(tag, policy=edited, namespace=namespace, created="2002"))
    assert fleet.watch(1) == {"eu"}
    fleet.lose("eu")
    fleet.run(5)
    assert fleet.answers() == {expected}
