import dns.rdata
import pytest

from gslbdns.model.keys import RecordsKey
from tests.claims.world import ADDRESSES, HOST, ZONE, World, created, edited
from tests.lab.objects import application, dns_endpoint

NAME = f"static.{ZONE}"


def static(*records, name="r", namespace="default", day=1):
    return dns_endpoint(name, *records, namespace=namespace, metadata=created(day))


@pytest.mark.parametrize(
    ("kind", "target", "data"),
    [
        ("TXT", "bare text", "bare text"),
        ("TXT", '"quoted"', "quoted"),
        ("TXT", r'"a \"b\"" "\\\099"', r'a "b"\c'),
        ("TXT", 'say "hi"', 'say "hi"'),
        ("TXT", "é" * 1000, "é" * 1000),
        ("CNAME", "Other.Example.NET.", "other.example.net"),
        ("MX", "010  Mail.example.net.", "10 mail.example.net"),
        ("MX", "0 .", "0 ."),
        ("SRV", "0 5 443 a.example.net.", "0 5 443 a.example.net"),
        ("CAA", "0 ISSUE ca.example", '0 issue "ca.example"'),
        ("CAA", '128 issue "ca.example; a=b"', '128 issue "ca.example; a=b"'),
        ("A", "192.0.2.1", "192.0.2.1"),
        ("AAAA", "2001:DB8:0::1", "2001:db8::1"),
    ],
)
def test_data_is_made_canonical(kind, target, data):
    assert World(static((NAME.upper() + ".", kind, target))).records(NAME) == [(kind, data)]
    if kind != "TXT":
        assert dns.rdata.from_text("IN", kind, data).to_text() == data


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("TXT", "x" * 4097),
        ("TXT", r'"\255"'),
        ("CNAME", "a b"),
        ("MX", "mail.example.net"),
        ("MX", "65536 mail.example.net"),
        ("MX", ""),
        ("SRV", "0 5 a.example.net"),
        ("CAA", '256 issue "ca.example"'),
        ("CAA", '0 issue "a"\nb"'),
        ("A", "2001:db8::1"),
        ("AAAA", "192.0.2.1"),
        ("NS", "ns.example.net"),
    ],
)
def test_a_wrong_record_harms_only_itself(kind, target):
    world = World(static((f"good.{ZONE}", "TXT", "x"), (NAME, kind, target)))
    assert list(world.entries) == [RecordsKey(f"good.{ZONE}")]
    assert "spec.endpoints[1]" in world.faults


def test_a_wrong_edit_keeps_the_records_until_they_are_deleted():
    world = World(static((NAME, "MX", "10 a.example.net")))
    wrong = static((NAME, "MX", "ten b.example.net"))
    assert world.apply(wrong).entries == {}
    world.delete(wrong)
    assert (world.entries, world.faults) == ({}, "")


@pytest.mark.parametrize(
    ("labels", "served"),
    [
        ({"k8gb.absa.oss/dnstype": "local"}, True),
        ({"k8gb.io/dnstype": "extdns"}, False),
        ({}, False),
    ],
)
def test_only_local_dns_endpoints_are_served(labels, served):
    world = World(static((NAME, "TXT", "x")))
    world.apply(edited(static((NAME, "TXT", "x")), "metadata.labels", labels))
    assert bool(world.entries) is served


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("metadata.ownerReferences", [{"kind": "Gslb", "name": "app"}]),
        ("spec.endpoints.0.labels", {"strategy": "failover"}),
        ("spec.endpoints.0.dnsName", f"localtargets-{HOST}"),
    ],
)
def test_the_addresses_that_k8gb_wrote_are_ignored(path, value):
    world = World(edited(static((HOST, "A", "192.0.2.1", "2001:db8::1")), path, value))
    assert (world.entries, world.faults) == ({}, "")


def test_two_challenges_for_one_name_share_the_lower_ttl():
    second = edited(static((NAME, "TXT", "b", "a"), name="s"), "spec.endpoints.0.recordTTL", 5)
    records = World(static((NAME, "TXT", "a")), second).entries[RecordsKey(NAME)].records
    assert [(each.data, each.ttl) for each in records] == [("a", 5), ("b", 5)]


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        ((ZONE, "CNAME", "a.example.net"), "apex"),
        ((NAME, "CNAME", "a.example.net", "b.example.net"), "beside another"),
        ((NAME, "CNAME", NAME), "to itself"),
        ((NAME, "TXT", *map(str, range(101))), "more than 100 records"),
        ((NAME, "TXT", *(str(n) * 4000 for n in range(9))), "32,768 bytes"),
        (("a.example.org", "TXT", "x"), "outside every zone"),
    ],
)
def test_what_dns_cannot_hold_is_refused(record, problem):
    world = World(static(record))
    assert world.entries == {}
    assert problem in world.faults


def test_a_later_cname_does_not_displace_records():
    world = World(static((NAME, "TXT", "x")), static((NAME, "CNAME", "a.b"), name="a", day=2))
    assert world.records(NAME) == [("TXT", "x")]


def test_a_host_keeps_its_own_namespaces_records_but_for_addresses():
    app = application("app", HOST, ADDRESSES, metadata=created(2))
    world = World(static((HOST, "TXT", "x")), static((HOST, "A", "192.0.2.9"), name="s"), *app)
    assert (world.hosts, world.records(HOST)) == ({HOST}, [("TXT", "x")])
    world.delete(app[0])
    assert (world.records(HOST), world.faults) == ([("A", "192.0.2.9"), ("TXT", "x")], "")


@pytest.mark.parametrize(
    ("namespace", "day", "served"), [("other", 3, False), ("other", 1, True), ("gslbdns", 3, True)]
)
def test_another_namespace_cannot_add_records_to_a_host_later(namespace, day, served):
    app = application("app", HOST, ADDRESSES, metadata=created(2))
    world = World(*app, static((HOST, "MX", "0 a.b"), namespace=namespace, day=day))
    assert (world.hosts, bool(world.records(HOST))) == ({HOST}, served)


def test_a_static_name_is_not_taken_by_another_namespace():
    app = application("app", HOST, ADDRESSES, "other", metadata=created(2))
    late = static((HOST, "A", "203.0.113.1"), namespace="other", day=2)
    world = World(static((HOST, "A", "192.0.2.9")), late, *app)
    assert (world.hosts, world.records(HOST)) == (set(), [("A", "192.0.2.9")])
    assert world.reasons(app[0]) == ["HostClaimedElsewhere"]
