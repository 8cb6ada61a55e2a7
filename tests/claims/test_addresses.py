import pytest

from gslbdns.config.schema import NameserverConfig
from gslbdns.model.entries import Glue
from gslbdns.model.keys import GLUE
from tests.claims.world import ADDRESSES, HOST, World
from tests.lab.objects import application, endpoint_slice, gslb, ingress, service

GSLB, INGRESS, *_ = APP = application("app", HOST, ADDRESSES)
BY_NAME = {"k8gb.io/exposed-hostnames": "nat.example.net"}
BY_ADDRESS = {"k8gb.io/exposed-ip-addresses": "203.0.113.2, 203.0.113.1"}


def annotated(annotations):
    return gslb("app", metadata={"annotations": annotations})


@pytest.mark.parametrize(
    ("annotations", "cluster_wide", "addresses"),
    [
        (BY_NAME | BY_ADDRESS, ("198.51.100.1",), ("203.0.113.9",)),
        (BY_ADDRESS, ("198.51.100.1",), ("203.0.113.1", "203.0.113.2")),
        ({}, ("198.51.100.1",), ("198.51.100.1",)),
        ({"k8gb.io/exposed-ip-addresses": ""}, (), ADDRESSES),
    ],
)
def test_behind_nat_the_first_source_of_addresses_wins(annotations, cluster_wide, addresses):
    world = World(*APP, annotated(annotations), exposed_addresses=cluster_wide)
    world.catalog.resolved("nat.example.net", ("203.0.113.9",))
    world.flush()
    assert world.site().addresses == addresses


def test_a_wrong_annotation_never_lets_the_private_address_out():
    wrong = annotated({"k8gb.io/exposed-ip-addresses": "203.0.113.300"})
    world = World(wrong, *APP[1:])
    assert world.site().addresses == ()
    assert "exposed-ip-addresses: '203.0.113.300' is not an IP address" in world.faults
    world.apply(annotated(BY_ADDRESS))
    world.apply(wrong)
    assert world.site().addresses == ("203.0.113.1", "203.0.113.2")


def test_ipv6_stays_ipv6_and_placeholders_are_left_out():
    status = ["2001:DB8:0::1", "0.0.0.0", "::ffff:192.0.2.1", "192.0.2.1"]
    world = World(*APP, ingress("app", HOST, status))
    assert world.site().addresses == ("192.0.2.1", "2001:db8::1")


def test_a_load_balancer_name_is_looked_up_while_it_is_in_use():
    world = World(*APP, ingress("app", HOST, hostnames=["LB.example.net."]))
    assert world.catalog.hostnames == {"lb.example.net"}
    assert (world.site().unresolved, world.reasons(GSLB)) == (True, ["HostnameUnresolved"])
    for answer in (("192.0.2.7",), ("192.0.2.8", "2001:db8::8"), ()):
        world.catalog.resolved("lb.example.net", answer)
        assert len(world.flush().gslbs) == 1
        assert (world.site().addresses, world.site().unresolved) == (answer, False)
    world.apply(INGRESS)
    assert world.catalog.hostnames == set()


def test_an_answer_outlives_a_gap_that_the_lookups_never_saw():
    named = ingress("app", HOST, hostnames=["lb.example.net"])
    world = World(*APP, named)
    world.catalog.resolved("lb.example.net", ("192.0.2.7",))
    world.apply(INGRESS)
    world.apply(named)
    assert world.site().addresses == ("192.0.2.7",)


@pytest.mark.parametrize(("host", "balancer"), [(HOST, HOST), ("a.example.org", "lb.example.net")])
def test_neither_the_host_itself_nor_a_foreign_hosts_balancer_is_looked_up(host, balancer):
    assert World(*APP, ingress("app", host, hostnames=[balancer])).catalog.hostnames == set()


def test_glue_joins_the_nameservers_services_and_outlives_them():
    udp = service("udp", "gslbdns", addresses=["192.0.2.53"])
    tcp = service("tcp", "gslbdns", hostnames=["nlb.example.net"])
    tenants = service("udp", addresses=["203.0.113.1"])
    world = World(udp, tcp, tenants, nameserver=NameserverConfig(services=("udp", "tcp")))
    assert world.catalog.hostnames == {"nlb.example.net"}
    world.catalog.resolved("nlb.example.net", ("192.0.2.54",))
    world.flush()
    world.delete(udp, tcp)
    assert world.entries == {GLUE: Glue(("192.0.2.53", "192.0.2.54"))}
    world.configure(nameserver=NameserverConfig(("198.51.100.53",), ("udp",)))
    assert world.entries == {GLUE: Glue(("198.51.100.53",))}
    world.configure()
    assert world.entries == {}


def test_the_apis_own_addresses_are_known():
    api = service("kubernetes", clusterIP="10.96.0.1", clusterIPs=["10.96.0.1", "fd00::1"])
    world = World(*APP, api, endpoint_slice("kubernetes", ready=1, unready=1))
    assert world.catalog.api_addresses == {"10.96.0.1", "fd00::1", "10.1.0.1", "10.1.0.2"}
