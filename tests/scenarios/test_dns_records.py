"""DNSRecords on real replicas, and a delegation below the zone through a real resolver."""

import dns.flags
import pytest
import yaml

from gslbdns.model.answer import Record
from gslbdns.model.entries import StaticRecords
from tests.cli.running import cli
from tests.lab.dnsworld import dns_world
from tests.lab.objects import application, dns_record, host_policy
from tests.lab.replica import ZONE, Fleet, Replica
from tests.lab.virtual import VirtualFleet

SHOP, TEAM = f"shop.{ZONE}", f"team.{ZONE}"
CUT = (
    dns_record(TEAM, "NS", f"ns.{TEAM}", "ns.example.org"),
    dns_record(f"ns.{TEAM}", "A", "192.0.2.77"),
)


def referral(replica, name, kind="A"):
    response = replica.ask(name, kind)
    if response.flags & dns.flags.AA or response.answer or response.rcode():
        return None
    return sorted(str(each) for rrset in response.authority + response.additional for each in rrset)


@pytest.fixture(scope="module")
def shared_fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("records"), ("eu", "us"))
    fleet["eu"].write("shop", *application("shop", SHOP, ["192.0.2.1"]))
    with fleet:
        yield fleet


@pytest.fixture
def fleet(shared_fleet):
    yield shared_fleet
    for replica in shared_fleet:
        replica.write("records")
    shared_fleet.expect(TEAM, "NXDOMAIN")


def test_https_and_svcb_stand_beside_a_hosts_addresses_and_are_listed(fleet):
    https = dns_record(SHOP, "HTTPS", "1 . alpn=h2,h3 port=8443", ttl=300)
    fleet["eu"].write("records", https, dns_record(f"_dns.{TEAM}", "SVCB", "0 svc.example.org"))
    fleet.expect(SHOP, {'1 . alpn="h2,h3" port="8443"'}, "HTTPS")
    fleet.expect(f"_dns.{TEAM}", {"0 svc.example.org."}, "SVCB")
    assert fleet["us"].answer(SHOP) == {"192.0.2.1"}
    rows = cli("get", "records", "--server", fleet["us"].url, "-o", "json").json["items"]
    assert [(r["name"], r["type"], r["ttl"], r["clusters"]) for r in rows] == [
        (f"_dns.{TEAM}", "SVCB", 30, ["eu"]),
        (SHOP, "HTTPS", 300, ["eu"]),
    ]
    assert cli("get", "records", "--server", fleet["us"].url, "-n", "another").out == ""

    fleet["eu"].write("records", dns_record(SHOP, "HTTPS", "1 . alpn"))
    fleet["eu"].wait_until(lambda: "spec.values[0]" in str(fleet["eu"].faults()))
    assert len(fleet["eu"].answer(SHOP, "HTTPS")) == 1


def test_every_name_at_or_below_a_cut_gets_the_referral(fleet):
    alias, wildcard = (
        dns_record(f"to.{ZONE}", "CNAME", f"a.{TEAM}"),
        dns_record(f"*.{TEAM}", "TXT", "x"),
    )
    fleet["eu"].write("records", *CUT, alias, wildcard)
    us, expected = fleet["us"], ["192.0.2.77", "ns.example.org.", f"ns.{TEAM}."]
    us.wait_until(lambda: referral(us, TEAM) == expected, "the referral")
    for name, kind in (
        (TEAM, "NS"),
        (f"ns.{TEAM}", "A"),
        (f"a.b.{TEAM}", "TXT"),
        (f"a.{TEAM}", "DS"),
    ):
        assert referral(us, name, kind) == expected
    assert us.ask(TEAM, "DS").flags & dns.flags.AA and us.answer(TEAM, "DS") == set()
    assert [rrset.rdtype.name for rrset in us.ask(f"to.{ZONE}").answer] == ["CNAME"]
    assert f"{TEAM} is delegated to" in cli("explain", f"a.{TEAM}", "--server", us.url).out


@pytest.mark.parametrize(("namespace", "is_cut"), [("rival", False), ("gslbdns", True)])
def test_only_the_operator_can_delegate_above_another_namespaces_host(fleet, namespace, is_cut):
    eu, us = fleet
    us.write("records", dns_record(TEAM, "NS", "ns.example.org", namespace=namespace))
    eu.wait_until(lambda: referral(eu, f"app.{TEAM}"), "the referral")
    eu.write("records", *application("app", f"app.{TEAM}", ["192.0.2.5"]))
    us.wait_until(lambda: f"app.{TEAM}" in str(us.system("hosts")), "the host")
    for replica in fleet:
        replica.wait_until(
            lambda r=replica: bool(referral(r, f"app.{TEAM}")) == is_cut, "its answer"
        )


def test_no_other_namespace_adds_to_the_operators_delegation_or_borrows_its_authority(fleet):
    eu, us = fleet
    rival = [dns_record(TEAM, "NS", "ns.rival.test", namespace="rival")]
    rival.append(dns_record(f"ns.{TEAM}", "A", "192.0.2.66", namespace="rival"))
    us.write("records", *rival, dns_record(TEAM, "TXT", "note", namespace="gslbdns"))
    fleet.expect(TEAM, {'"note"'}, "TXT")
    fleet.expect(f"ns.{TEAM}", {"192.0.2.66"})
    assert "rival.test" not in cli("get", "records", "--server", eu.url).out
    ours = [dns_record(TEAM, "NS", f"ns.{TEAM}", f"no-glue.{TEAM}", namespace="gslbdns")]
    eu.write("records", *ours, dns_record(f"ns.{TEAM}", "A", "192.0.2.77", namespace="gslbdns"))
    us.wait_until(lambda: referral(us, TEAM) == ["192.0.2.77", f"ns.{TEAM}."], "the referral")


@pytest.mark.parametrize(("namespace", "shown"), [("gslbdns", "REFERRAL"), ("rival", "eu")])
def test_simulate_shows_a_host_that_a_delegation_hides(tmp_path, namespace, shown):
    hosts = [
        *application("a", f"a.{ZONE}", ["192.0.2.1"]),
        *application("b", f"b.{TEAM}", ["192.0.2.1"]),
    ]
    cut = dns_record(TEAM, "NS", "ns.example.org", namespace=namespace)
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([*hosts, cut]))
    rows = cli("simulate", f"eu={tmp_path}/all.yaml", "--zone", ZONE).rows
    assert [row[1] for row in rows if row[0] in (f"a.{ZONE}", f"b.{TEAM}")] == ["eu", shown]


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([dns_record(ZONE, "NS", "ns.example.org")], "would hide the fleet's nameservers"),
        ([dns_record(SHOP, "NS", "ns.example.org")], "is a host of"),
        ([dns_record(SHOP, "TXT", "x", namespace="rival")], "belongs to"),
        ([*CUT, host_policy("p", hosts=[f"pay.{TEAM}"], namespaces=["bank"])], "every name below"),
    ],
)
def test_what_may_not_be_served_is_a_fault(fleet, objects, said):
    eu = fleet["eu"]
    eu.write("records", *objects)
    eu.wait_until(lambda: said in str(eu.faults()), said)
    assert (referral(eu, f"pay.{TEAM}"), eu.answer(SHOP)) == (None, {"192.0.2.1"})


def test_a_resolver_follows_the_delegation(tmp_path):
    with dns_world(tmp_path) as world:
        world.delegate(ZONE, {f"ns-eu.{ZONE}": ["192.0.2.53"]})
        zone = "@ SOA ns h 1 1 1 1 1\n@ NS ns\nns A 192.0.2.77\nwiki A 203.0.113.9"
        world.authority(["192.0.2.77"], {TEAM: zone})
        config = {"listen": {"dns": "192.0.2.53:53"}, "nameserver": {"addresses": ["192.0.2.53"]}}
        replica = Replica(tmp_path / "eu", **config)
        replica.write("records", dns_record(TEAM, "NS", f"ns.{TEAM}"), CUT[1])
        with replica:
            for resolver in (world.unbound(), world.bind()):
                assert resolver.addresses(f"wiki.{TEAM}") == {"203.0.113.9"}


def test_a_lost_clusters_replaced_nameserver_leaves_the_referral():
    def delegate(tag, target):
        fleet.put(tag, StaticRecords(TEAM, (Record("NS", 30, target),), ("shop",)))

    fleet = VirtualFleet.serving()
    for tag in fleet.tags:
        delegate(tag, "old.example.org")
    fleet.run(1)
    fleet.lose("us")
    for tag in ("eu", "ap"):
        delegate(tag, "new.example.org")
    fleet.run(8)
    assert [cut.nameservers for cut in fleet["eu"].state.cuts] == [("new.example.org",)]
