"""A view's addresses go to its own senders, and to no other."""

import pytest

from gslbdns.config.serving import DnsConfig
from tests.lab.objects import dns_endpoint, ingress, service
from tests.lab.virtual import FAILOVER, HOST, ZONE
from tests.steering.rig import OUTSIDER, Rig

TRUSTED = "10.0.0.53"
FAILS_OVER = {"type": "failover", "tiers": [list(tier) for tier in FAILOVER.tiers]}


def view(address, networks=("10.0.0.0/8",), name="inside"):
    return {"views": [{"name": name, "networks": list(networks), "addresses": [address]}]}


@pytest.fixture
def rig():
    each = {"eu": view("10.9.0.1"), "us": view("10.9.0.2")}
    return Rig(FAILS_OVER, each=each, config={"dns": DnsConfig(trusted_resolvers=(TRUSTED,))})


@pytest.mark.parametrize(
    ("sender", "subnet", "answer", "scope"),
    [
        ("10.1.1.1", None, "10.9.0.1", None),
        (OUTSIDER, None, "eu", None),
        (OUTSIDER, "10.1.1.0/24", "eu", 24),
        ("10.1.1.1", "198.51.100.0/24", "10.9.0.1", 24),
        (TRUSTED, "10.1.1.0/24", "10.9.0.1", 8),
        (TRUSTED, "11.1.1.0/24", "eu", 8),
        (TRUSTED, "10.0.0.0/7", "eu", 8),
        (TRUSTED, "0.0.0.0/0", "eu", 0),
        (TRUSTED, None, "eu", None),
        (TRUSTED, "2001:db8::/56", "eu", 1),
    ],
)
def test_who_gets_it_and_for_which_subnet(rig, sender, subnet, answer, scope):
    assert rig.says(sender, subnet) == answer
    assert [each.scopelen for each in rig.ask(sender, subnet).options] == [scope] * bool(subnet)


def test_it_follows_the_sites_health_and_a_site_without_it_gives_its_public_addresses(rig):
    rig.down("eu")
    assert rig.says("10.1.1.1") == "10.9.0.2"
    assert "10.9.0.2 (us)" in rig.explain("10.1.1.1").summary
    rig.down("us")
    assert rig.says("10.1.1.1") == "ap"


def test_no_other_kind_of_query_gives_it_away(rig):
    rig.apply("eu", dns_endpoint("www", (f"www.{ZONE}", "CNAME", HOST)))
    assert rig.says("10.1.1.1", name=f"www.{ZONE}") == f"10.9.0.1 {HOST}."
    for name in (HOST, f"www.{ZONE}", ZONE):
        for qtype in ("A", "AAAA", "ANY", "CNAME", "HTTPS", "NS", "TXT"):
            assert "10.9." not in rig.ask(OUTSIDER, "10.1.1.0/24", qtype, name=name).to_text()


def test_each_site_keeps_its_own_networks():
    rig = Rig(each={"eu": view("10.9.0.1", ["0.0.0.0/0"]), "us": view("10.9.0.2", ["10.1.0.0/16"])})
    assert (rig.says("10.1.0.1"), rig.says(OUTSIDER)) == ("10.9.0.1 10.9.0.2 ap", "10.9.0.1 ap us")


def test_a_view_that_lacks_a_family_is_flagged(rig):
    assert (rig.says("10.1.1.1", qtype="AAAA"), rig.says(qtype="AAAA")) == ("", "eu")
    assert rig.reasons() == ["AddressFamiliesDiffer"]


@pytest.mark.parametrize(
    ("kind", "inner"),
    [
        ("Ingress", ingress("inner", HOST, ["10.9.0.7"], services=["app"])),
        ("Service", service("inner", addresses=["10.9.0.7"])),
    ],
)
def test_a_second_ingress_or_service_gives_the_addresses(kind, inner):
    reference = {"kind": kind, "name": "inner"}
    rig = Rig(
        clusters=1, views=[{"name": "in", "networks": ["10.0.0.0/8"], "resourceRef": reference}]
    )
    [notice] = next(rig.catalogs["eu"].catalog.views()).notices
    assert (rig.says("10.1.1.1"), notice.reason) == ("eu", "ViewUnavailable")
    rig.apply("eu", inner)
    assert (rig.says("10.1.1.1"), rig.says()) == ("10.9.0.7", "eu")


def test_behind_source_nat_no_view_is_served():
    rig = Rig(clusters=1, config={"dns": DnsConfig(source_nat=True)}, **view("10.9.0.1"))
    assert (rig.says("10.1.1.1"), rig.reasons()[0]) == ("eu", "NotHonoured")


def test_a_view_with_a_mistake_is_not_served():
    rig = Rig(clusters=1, **view("10.9.0.1", ["10.0.0.1/8"]))
    assert (rig.says("10.0.0.1"), rig.says()) == ("eu", "eu")
    assert "spec.views[0].networks[0]" in rig.catalogs["eu"].faults


def test_a_view_combines_with_a_fence_and_a_partial_drain():
    region = {"networks": ["10.1.0.0/16"], "sites": ["eu"], "strict": True}
    each = {"eu": view("10.9.0.1"), "us": view("10.9.0.2")}
    rig = Rig(FAILS_OVER | {"regions": [region]}, each=each)
    rig.drain("eu", percent=30)
    assert rig.shares("10.1.0.1") == {"10.9.0.1": 100}
    assert rig.shares("10.2.0.1") == pytest.approx({"10.9.0.1": 70, "10.9.0.2": 30}, abs=1)
