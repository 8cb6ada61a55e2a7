import tracemalloc

import dns.flags
import dns.name
import pytest
from msgspec.structs import replace

from gslbdns.model.answer import Answer, Node, Record, TableState
from tests.dns.zones import STATE, ZONE, Server, addresses, fixed, host, lines, many, pool, soa

INNER_SOA = "in.deep.z.test. 9 IN SOA ns-eu.z.test. hostmaster.z.test. 1 7200 1800 1209600 9"
ALIAS = "alias.z.test. 60 IN CNAME four.z.test."
FOUR = "four.z.test. 5 IN A 192.0.2.4"


@pytest.mark.parametrize(
    ("name", "qtype", "expected"),
    [
        ("four.z.test", "A", ["NOERROR", FOUR]),
        ("app.z.test", "AAAA", ["NOERROR", "app.z.test. 30 IN AAAA 2001:db8::1"]),
        ("z.test", "SOA", ["NOERROR", soa(3600)]),
        ("z.test", "A", ["NOERROR", soa()]),
        ("nothing.z.test", "A", ["NXDOMAIN", soa()]),
        ("under.app.z.test", "A", ["NXDOMAIN", soa()]),
        ("b.z.test", "A", ["NOERROR", soa()]),
        ("app.z.test", "NS", ["NOERROR", soa()]),
        ("app.z.test", "TYPE4321", ["NOERROR", soa()]),
        # A negative answer at a host lives no longer than its addresses would.
        ("four.z.test", "AAAA", ["NOERROR", soa(5)]),
        ("four.z.test", "HTTPS", ["NOERROR", soa(5)]),
        ("empty.z.test", "A", ["NOERROR", soa(7)]),
        # Wildcards.
        ("q.wild.z.test", "A", ["NOERROR", "q.wild.z.test. 30 IN A 192.0.2.6"]),
        ("p.q.wild.z.test", "A", ["NOERROR", "p.q.wild.z.test. 30 IN A 192.0.2.6"]),
        ("*.wild.z.test", "A", ["NOERROR", "*.wild.z.test. 30 IN A 192.0.2.6"]),
        ("q.wild.z.test", "MX", ["NOERROR", soa()]),
        ("wild.z.test", "A", ["NOERROR", soa()]),
        ("own.wild.z.test", "A", ["NOERROR", soa()]),
        ("y.own.wild.z.test", "A", ["NXDOMAIN", soa()]),
        ("q.*.wild.z.test", "A", ["NXDOMAIN", soa()]),
        # A zone within a zone.
        ("nothing.in.deep.z.test", "A", ["NXDOMAIN", INNER_SOA]),
        ("deep.z.test", "A", ["NOERROR", soa()]),
        ("in.deep.z.test", "DS", ["NOERROR", soa()]),
        ("z.test", "DS", ["NOERROR", soa()]),
        # Aliases.
        ("alias.z.test", "CNAME", ["NOERROR", ALIAS]),
        ("alias.z.test", "A", ["NOERROR", ALIAS, FOUR]),
        ("alias.z.test", "AAAA", ["NOERROR", ALIAS, soa(5)]),
        ("twice.z.test", "A", ["NOERROR", "twice.z.test. 60 IN CNAME alias.z.test.", ALIAS, FOUR]),
        ("moved.z.test", "A", ["NOERROR", "moved.z.test. 30 IN CNAME sorry.example."]),
        (
            "dangling.z.test",
            "A",
            ["NXDOMAIN", "dangling.z.test. 60 IN CNAME nothing.z.test.", soa()],
        ),
        (
            "loop.z.test",
            "A",
            [
                "NOERROR",
                "loop.z.test. 60 IN CNAME pool.z.test.",
                "pool.z.test. 60 IN CNAME loop.z.test.",
            ],
        ),
        # ANY gets one set.
        ("four.z.test", "ANY", ["NOERROR", FOUR]),
        ("z.test", "ANY", ["NOERROR", soa(3600)]),
        ("alias.z.test", "ANY", ["NOERROR", ALIAS]),
        ("ns-eu.z.test", "ANY", ["NOERROR", "ns-eu.z.test. 99 IN A 192.0.2.53"]),
        ("down.z.test", "TXT", ["NOERROR", 'down.z.test. 60 IN TXT "still here"']),
        ("down.z.test", "A", ["SERVFAIL"]),
        ("z.test", "AXFR", ["REFUSED"]),
        ("z.test", "IXFR", ["REFUSED"]),
        ("test", "SOA", ["REFUSED"]),
        ("notz.test", "A", ["REFUSED"]),
        (".", "NS", ["REFUSED"]),
    ],
)
def test_each_kind_of_name_gets_its_answer(server, name, qtype, expected):
    for tcp in (False, False, True):  # The first goes through the full parser.
        assert server.says(name, qtype, tcp=tcp) == expected
    flags = server.ask(name, qtype).flags
    assert bool(flags & dns.flags.AA) == (expected[0] in ("NOERROR", "NXDOMAIN"))
    assert not flags & dns.flags.RA


def test_the_apex_names_its_nameservers_with_glue_for_those_in_the_zone(server):
    response = server.ask("z.test", "NS")
    assert response.flags & dns.flags.AA
    assert lines(response.answer) == [f"z.test. 3600 IN NS {name}." for name in ZONE.nameservers]
    assert lines(response.additional) == [
        "ns-eu.z.test. 99 IN A 192.0.2.53",
        "ns-eu.z.test. 99 IN AAAA ::53",
    ]
    server.apply({"ns-eu.z.test": fixed("A", "192.0.2.54")})
    assert lines(server.ask("z.test", "NS").additional) == ["ns-eu.z.test. 60 IN A 192.0.2.54"]


def test_glue_that_does_not_fit_is_left_out_without_truncation(server):
    server.apply({"ns-eu.z.test": fixed("A", *many(30))})
    response = server.ask("z.test", "NS")
    assert (len(response.answer), response.additional) == (2, [])
    assert not response.flags & dns.flags.TC


@pytest.mark.parametrize(
    ("rtype", "data", "text"),
    [
        ("TXT", 'a "b" \\065; é', r'"a \"b\" \\065; \195\169"'),
        ("TXT", "x" * 300, f'"{"x" * 255}" "{"x" * 45}"'),
        ("TXT", "", '""'),
        ("MX", "10 mail.z.test", "10 mail.z.test."),
        ("MX", "0 .", "0 ."),
        ("SRV", "1 2 443 app.z.test", "1 2 443 app.z.test."),
        ("CAA", '0 issue "ca.example; id=1"', '0 issue "ca.example; id=1"'),
    ],
)
def test_fixed_records_say_what_they_were_given(rtype, data, text):
    server = Server({"r.z.test": fixed(rtype, data, data)})
    assert server.says("r.z.test", rtype) == ["NOERROR", f"r.z.test. 60 IN {rtype} {text}"]


def test_the_question_keeps_its_letter_case(server):
    for _ in range(2):
        assert server.says("FoUr.Z.tEsT") == ["NOERROR", "FoUr.Z.tEsT. 5 IN A 192.0.2.4"]


def test_the_longest_label_and_name_are_served():
    name = ".".join(["a" * 63] * 3 + ["b" * 54, "z.test"])
    assert len(name) == 253
    server = Server({name: host("192.0.2.9")})
    assert server.addresses(name) == server.addresses(name) == ["192.0.2.9"]


@pytest.mark.parametrize("label", [b"\xff\xfe", b"a\0b", b"a.b", b"\3app", b"x\1*"])
def test_labels_are_bytes_and_never_taken_for_other_names(server, label):
    for _ in range(2):
        assert server.says(dns.name.Name([label, b"z", b"test", b""]))[0] == "NXDOMAIN"
        assert server.addresses(dns.name.Name([label, b"wild", b"z", b"test", b""]))


@pytest.mark.parametrize("count", [2, 3, 9])
def test_each_address_comes_first_in_turn(count):
    server = Server({"r.z.test": host(*many(count))})
    answers = [server.addresses("r.z.test") for _ in range(count)]
    assert [answer[0] for answer in answers] == many(count)
    assert all(sorted(answer) == many(count) for answer in answers)


@pytest.mark.parametrize(
    ("name", "payload", "count"),
    [("big", None, 0), ("big", 100, 0), ("big", 678, 0), ("big", 679, 40), ("huge", 4096, 0)],
)
def test_udp_holds_the_whole_set_or_truncates(server, name, payload, count):
    response = server.ask(f"{name}.z.test", payload=payload)
    assert len(response.answer) == count
    assert bool(response.flags & dns.flags.TC) == (count == 0)
    assert response.edns == (0 if payload else -1)
    assert len(server.addresses(f"{name}.z.test", tcp=True)) == {"big": 40, "huge": 100}[name]


def test_more_than_a_message_holds_is_cut_to_size_and_rotates_in_linear_memory():
    srv = fixed("SRV", *(f"0 0 80 pod-{n}.r.z.test" for n in range(3000)))
    nodes = {"r.z.test": host(*many(5000)), "s.z.test": srv, "c.z.test": fixed("CNAME", "r.z.test")}
    server = Server(nodes)
    assert len(server.addresses("r.z.test", tcp=True)) == 4062
    assert 1500 < len(server.ask("s.z.test", "SRV", tcp=True).answer) < 3000
    assert server.says("c.z.test", tcp=True) == ["NOERROR", "c.z.test. 60 IN CNAME r.z.test."]
    tracemalloc.start()
    for _ in range(200):
        server.ask("r.z.test")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1_000_000
    assert server.addresses("r.z.test", tcp=True)[0] == many(5000)[202]


def test_a_long_chain_of_aliases_is_left_to_the_resolver():
    server = Server({f"c{n}.z.test": fixed("CNAME", f"c{n + 1}.z.test") for n in range(50)})
    response = server.ask("c0.z.test")
    assert (response.rcode(), len(response.answer), addresses(response)) == (0, 8, [])


def test_an_alias_at_the_apex_never_hides_the_zone():
    server = Server({"z.test": Node(Answer(30, cname="sorry.example"))})
    assert server.says("z.test") == ["SERVFAIL"]
    assert server.says("z.test", "SOA") == ["NOERROR", soa(3600)]


@pytest.mark.parametrize("state", [TableState(), replace(STATE, ready=False)])
def test_before_the_first_sync_everything_is_servfail(state):
    server = Server(state=state)
    for name, qtype in (("app.z.test", "A"), ("nothing.z.test", "A"), ("z.test", "SOA")):
        assert server.says(name, qtype) == ["SERVFAIL"]
    server.apply({}, STATE)
    assert server.says("four.z.test") == ["NOERROR", FOUR]


def test_while_a_peer_is_unknown_no_name_is_denied(server):
    assert server.says("nothing.z.test")[0] == "NXDOMAIN"
    server.apply({}, replace(STATE, complete=False))
    for name in ("nothing.z.test", "q.b.z.test", "z.test"):
        assert server.says(name) == ["SERVFAIL"]
    assert server.says("dangling.z.test")[0] == "NOERROR"
    assert server.says("four.z.test") == ["NOERROR", FOUR]
    assert server.says("four.z.test", "AAAA") == ["NOERROR", soa(5)]
    assert server.says("z.test", "SOA") == ["NOERROR", soa(3600)]


@pytest.mark.parametrize(("negative_ttl", "ttl"), [(30, 5), (2, 2)])
def test_while_a_peer_is_unknown_a_name_above_others_is_briefly_empty(negative_ttl, ttl):
    zones = (replace(ZONE, negative_ttl=negative_ttl),)
    server = Server(state=TableState(zones, ready=True))
    brief = f"z.test. {ttl} IN SOA ns-eu.z.test. hostmaster.z.test. 7 7200 1800 1209600 {ttl}"
    for name, qtype in (("b.z.test", "A"), ("b.z.test", "NS"), ("wild.z.test", "AAAA")):
        assert server.says(name, qtype) == ["NOERROR", brief]
    server.apply({"b.z.test": Node(Answer(30, servfail=True))})
    assert server.says("b.z.test") == ["SERVFAIL"]


@pytest.mark.parametrize(
    ("qtype", "node"),
    [
        ("A", host("192.0.2.999")),
        ("A", host("192.0.2.1", ttl=-1)),
        ("A", Node(Answer("thirty", (pool("eu", "192.0.2.1"),)))),
        ("A", fixed("CNAME", "a..b")),
        ("A", Node(records=(Record("TXT", 1, "\ud800"),))),
        ("MX", fixed("MX", "mail.z.test")),
        ("SRV", fixed("SRV", "0 0 70000 app.z.test")),
        ("TXT", fixed("TXT", "x" * 70_000)),
    ],
)
def test_a_bad_node_harms_only_itself(server, qtype, node):
    server.apply({"bad.z.test": node, "not..a.name": host("192.0.2.1"), "é.z.test": host()})
    assert server.says("bad.z.test", qtype) == ["SERVFAIL"]
    assert server.says("four.z.test") == ["NOERROR", FOUR]
