"""Signed responses, checked by dnspython. tests/dnssec asks real validators."""

import dns.dnssec
import dns.flags
import dns.message
import dns.name
import dns.rcode
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gslbdns.dns.dnskey import DELETE_CDNSKEY, ds_text, key_tag
from gslbdns.dns.nsec import nsec_rdata
from gslbdns.model.answer import Cut, Record
from gslbdns.model.dnssec import SignedZone
from tests.dns.signing import NOW, SignedServer, nsec, signed_zone
from tests.dns.zones import INNER, NODES, STATE, Server, addresses, fixed, host, lines, many

DATA = {"A", "AAAA", "MX", "TXT", "SRV", "CAA", "HTTPS", "SVCB"}
DAY, CO = 86_400, 0x4000
NAMES = [*NODES, "z.test", "Q.wild.Z.test", "*.x.wild.z.test", "nothing.z.test", "b.z.test"]
NAMES = [name for name in NAMES if not name.endswith(INNER.name)]
TYPES = ["A", "AAAA", "TXT", "CNAME", "NS", "SOA", "ANY", "DS", "HTTPS", "TYPE65280"]


@pytest.mark.parametrize("keys", [1, 2])
def test_every_answer_is_the_unsigned_one_and_validates(keys):
    signed, plain = SignedServer(signed_zone(keys=keys)), Server()
    for name in NAMES:
        for qtype in TYPES:
            expected = plain.ask(name, qtype, tcp=True)
            found = signed.validated(name, qtype, tcp=True)
            if name == "alias.z.test" and qtype == "A":
                assert addresses(found) == ["192.0.2.4"]
            records = [line for rrset in found.answer for line in rrset.to_text().splitlines()]
            assert sorted(records) == sorted(lines(expected.answer)), (name, qtype)
            assert len(found.authority) == 2 * len(expected.authority)
            assert (found.rcode() == dns.rcode.SERVFAIL) == (expected.rcode() == dns.rcode.SERVFAIL)


def test_without_do_nothing_changes_and_nor_does_an_unsigned_zone():
    signed, plain = SignedServer(), Server()
    queries = [(name, qtype, {"use_edns": 0}) for name in NAMES for qtype in TYPES]
    queries += [(f"{x}{INNER.name}", "A", {"ednsflags": dns.flags.DO | CO}) for x in ("www.", "x.")]
    for name, qtype, edns in queries:
        packet = dns.message.make_query(name, qtype, **edns).to_wire()
        assert len({each.responder.respond(packet, bytes(4)) for each in (signed, plain)}) == 1


@pytest.mark.parametrize(
    ("name", "qtype", "owner", "types"),
    [
        ("Nothing.z.test", "A", "nothing", {"NXNAME"}),
        ("b.z.test", "A", "b", set()),
        ("four.z.test", "AAAA", "four", DATA - {"AAAA"}),
        ("empty.z.test", "A", "empty", DATA - {"A"}),
        ("four.z.test", "TYPE65280", "four", DATA),
        ("q.wild.z.test", "AAAA", "q.wild", DATA - {"AAAA"}),
        ("twice.z.test", "TXT", "four", DATA - {"TXT"}),
        ("dangling.z.test", "A", "nothing", {"NXNAME"}),
        ("four.z.test", "NSEC", "four", DATA),
        ("alias.z.test", "NSEC", "alias", {"CNAME"}),
        ("nothing.z.test", "NSEC", "nothing", {"NXNAME"}),
    ],
)
def test_a_denial_covers_one_name_and_denies_one_type(name, qtype, owner, types):
    response = SignedServer().validated(name, qtype)
    assert response.rcode() == dns.rcode.NOERROR
    found, following, listed = nsec(response)
    assert (found.lower(), following, listed) == (
        f"{owner}.z.test.",
        rf"\000.{owner}.z.test.",
        types,
    )
    assert len({rrset.ttl for rrset in response.authority}) <= 1


def test_the_apex_lists_its_own_types_also_while_no_cds_is_offered():
    server = SignedServer(replace(signed_zone(), cdnskeys=()))
    expected = DATA | {"NS", "SOA", "DNSKEY", "CDNSKEY"}
    assert nsec(server.validated("z.test", "CDS"))[2] == expected


def test_a_name_with_a_token_is_not_called_empty():
    server = SignedServer(nodes={"x._acme-challenge.z.test": host("192.0.2.1")})
    assert nsec(server.validated("_acme-challenge.z.test"))[2] == set()
    server.responder.lookup.use_tokens({"_acme-challenge.z.test": ["t"]})
    assert "TXT" in nsec(server.validated("_acme-challenge.z.test"))[2]
    assert str(server.validated("_acme-challenge.z.test", "TXT").answer[0][0]) == '"t"'


def test_a_name_that_may_be_in_a_missing_report_is_not_called_empty():
    server = SignedServer(state=replace(STATE, complete=False))
    assert nsec(server.validated("b.z.test"))[2] == DATA - {"A"}


def test_co_restores_nxdomain_and_is_echoed():
    server, flags = SignedServer(), dns.flags.DO | CO
    missing = server.validated("nothing.z.test", ednsflags=flags)
    assert (missing.rcode(), missing.ednsflags) == (dns.rcode.NXDOMAIN, flags)
    assert nsec(missing)[2] == {"NXNAME"}
    assert server.validated("b.z.test", ednsflags=flags).rcode() == dns.rcode.NOERROR
    assert server.secure("nothing.z.test").ednsflags == dns.flags.DO
    assert server.says("app.z.test", "TYPE128") == ["FORMERR"]


def test_a_query_for_rrsig_gets_one_and_no_denial():
    response = SignedServer().secure("app.z.test", "RRSIG")
    assert ([r.rdtype.name for r in response.answer], response.authority) == (["RRSIG"], [])


def test_a_wildcards_answer_is_signed_as_the_names_own():
    server = SignedServer()
    for name, labels in ("a.b.wild.z.test", 5), ("*.wild.z.test", 3):
        assert server.secure(name).answer[-1][0].labels == labels


def test_a_referral_proves_that_there_is_no_ds_and_costs_a_flood_nothing():
    glue = (("ns.sub.z.test", Record("A", 60, "192.0.2.9")),)
    cut = Cut("sub.z.test", 9999, ("ns.sub.z.test",), glue)
    nodes = {cut.name: fixed("NS", *cut.nameservers)}
    server = SignedServer(nodes=nodes, state=replace(STATE, cuts=(cut,)), rate=1)
    proof = ("sub.z.test.", r"sub\000.z.test.", {"NS"})
    for name in "sub.z.test", *(f"x{n}.sub.z.test" for n in range(50)):
        response = server.validated(name)
        assert (nsec(response), response.flags & dns.flags.AA) == (proof, 0)
        assert lines(response.additional) == ["ns.sub.z.test. 60 IN A 192.0.2.9"]
    assert server.events["signatures"] == 1
    server.seconds += 60
    assert nsec(server.validated("sub.z.test", "DS")) == proof
    server.now += 400 * DAY
    server.signer.tick(server.now)
    assert nsec(server.validated("x0.sub.z.test")) == proof


def test_a_zone_within_another_gets_its_ds_from_that():
    outer, inner = signed_zone(), signed_zone(INNER.name)
    server = SignedServer(outer, nodes={**NODES, f"up.{INNER.name}": fixed("CNAME", INNER.name)})
    assert nsec(server.validated(INNER.name, "DS"))[2] == {"NS"}
    server.use(outer, inner)
    [key] = server.validated(INNER.name, "DNSKEY", INNER.name).answer[0]
    [ds] = server.validated(INNER.name, "DS").answer[0]
    assert ds == dns.dnssec.make_ds(f"{INNER.name}.", key, "SHA256")
    assert not server.validated(f"up.{INNER.name}", "DS", INNER.name).authority
    server.use(inner)
    assert [r.rdtype.name for r in server.secure(INNER.name, "DS").authority] == ["SOA"]


def test_tags_and_digests_are_those_of_dnspython():
    for _ in range(50):
        zone = signed_zone()
        server, dnskey = SignedServer(zone, nodes={}), zone.keys[0].dnskey
        [key], [cdnskey], [cds] = (
            server.validated("z.test", each).answer[0] for each in ("DNSKEY", "CDNSKEY", "CDS")
        )
        assert (key.flags, key.algorithm, key_tag(dnskey)) == (257, 13, dns.dnssec.key_id(key))
        assert (str(cdnskey), str(cds)) == (str(key), ds_text("z.test", dnskey))
        for number, digest in (2, "SHA256"), (4, "SHA384"):
            assert ds_text("z.test", dnskey, number) == str(
                dns.dnssec.make_ds("z.test.", key, digest)
            )


def test_going_insecure_is_asked_for_as_rfc_8078_says():
    server = SignedServer(replace(signed_zone(), cdnskeys=(DELETE_CDNSKEY,)))
    found = [str(server.validated("z.test", each).answer[0][0]) for each in ("CDS", "CDNSKEY")]
    assert found == ["0 0 0 00", "0 3 0 AA=="]


def test_a_failover_is_signed_at_once_and_a_rotation_or_a_return_needs_no_signature():
    server = SignedServer()
    assert len({tuple(addresses(server.validated("app.z.test"))) for _ in range(4)}) == 2
    assert server.events["signatures"] == 1
    server.apply({"app.z.test": host("192.0.2.9")})
    assert addresses(server.validated("app.z.test")) == ["192.0.2.9"]
    server.apply({"app.z.test": NODES["app.z.test"]})
    assert len(addresses(server.validated("App.z.test"))) == 2
    assert server.events["signatures"] == 2
    assert sum(server.responder.counters.answers.values()) == 6


@pytest.mark.parametrize("name", ["app.z.test", "nothing.z.test", "big.z.test"])
def test_signatures_are_renewed_a_week_before_they_expire_and_follow_the_clock_back(name):
    server = SignedServer()
    for seconds in (*range(0, 3 * DAY, 30_000), 400 * DAY, -400 * DAY):
        server.now = NOW + seconds
        server.signer.tick(server.now)
        response = server.secure(name)
        rrsig = (response.answer + response.authority)[-1][0]
        assert rrsig.inception <= server.now - DAY / 2
        assert rrsig.expiration >= server.now + 7 * DAY
        server.validated(name)


def test_new_keys_sign_at_once():
    server = SignedServer()
    for _ in range(2):
        for name in "app.z.test", "nothing.z.test":
            server.validated(name)
        server.use(signed_zone())


def test_nothing_signed_outlives_the_dnskey_in_a_cache():
    server = SignedServer(nodes={"long.z.test": fixed("TXT", "x", ttl=10**6)})
    assert server.validated("long.z.test", "TXT").answer[0].ttl == 3600
    assert server.ask("long.z.test", "TXT").answer[0].ttl == 10**6


def test_a_zone_with_no_keys_fails_and_is_never_unsigned():
    server = SignedServer(SignedZone("z.test", ()))
    for name in "app.z.test", "nothing.z.test", "big.z.test", "z.test":
        assert server.says(name, want_dnssec=True, tcp=True) == ["SERVFAIL"]
    assert server.addresses("four.z.test") == ["192.0.2.4"]


def test_what_does_not_fit_with_its_signature_is_truncated_and_tcp_has_room():
    nodes = {"edge.z.test": host(*many(28)), "full.z.test": host(*many(5000)), **NODES}
    server = SignedServer(signed_zone(keys=2), nodes=nodes)
    assert len(server.addresses("edge.z.test", payload=512)) == 28
    for name in "edge.z.test", "huge.z.test":
        response = server.secure(name, payload=512)
        assert (bool(response.flags & dns.flags.TC), response.answer) == (True, [])
    assert len(addresses(server.validated("full.z.test", tcp=True))) > 4000
    assert not server.validated("z.test", "NS").additional


def test_a_flood_spends_its_own_budget_and_gets_nothing_unsigned():
    server = SignedServer(rate=400)

    def outcomes(prefix, **how):
        names = (f"{prefix}{n}{'.wild' * (n % 2)}.z.test" for n in range(30))
        responses = [server.secure(name, **how) for name in names]
        refused = [r for r in responses if not (r.answer or r.authority)]
        assert all(r.flags & dns.flags.TC or r.rcode() == dns.rcode.SERVFAIL for r in refused)
        return len(responses) - len(refused)

    assert (outcomes("a"), outcomes("b"), outcomes("a")) == (10, 0, 10)
    assert (outcomes("c", tcp=True), outcomes("d", tcp=True)) == (10, 0)
    assert server.events["signing_limited"] == 120
    for name in "app.z.test", "empty.z.test", "dangling.z.test", "big.z.test":
        server.validated(name)
    server.seconds += 1
    assert outcomes("e") == 10


def test_a_flood_evicts_no_signature_of_a_host(monkeypatch):
    monkeypatch.setattr("gslbdns.dns.signer._CACHED", 8)
    monkeypatch.setattr("gslbdns.dns.rrsig._CACHED", 8)
    server = SignedServer()
    server.validated("four.z.test")
    for number in range(50):
        server.validated(f"x{number}.z.test")
    before = server.events["signatures"]
    server.validated("four.z.test")
    assert server.events["signatures"] == before


OCTETS = st.sampled_from(b"\0\1*@[`z\xfe\xff")
LABELS = st.one_of(
    st.lists(OCTETS, min_size=1, max_size=3).map(bytes),
    st.tuples(OCTETS, OCTETS, st.integers(50, 63)).map(
        lambda x: bytes([x[0], *[x[1]] * (x[2] - 1)])
    ),
)


@given(st.lists(LABELS, min_size=1, max_size=5), st.integers(253, 255), OCTETS, st.booleans())
def test_the_next_name_is_the_successor_that_dnspython_finds(labels, size, filler, is_cut):
    apex = dns.name.from_text("z.test")
    name = dns.name.Name(labels[:3]) + apex
    if 0 < (room := size - len(name.to_wire()) - 1) < 64:
        name = dns.name.Name([bytes([filler]) * room]) + name
    rdata = nsec_rdata(name.to_wire(), apex.to_wire(), "delegation" if is_cut else "data", 0)
    following = dns.name.from_wire(rdata, 0)[0]
    assert following.labels == name.successor(apex, prefix_ok=not is_cut).labels
