"""A real signed reply validates, and each way of spoiling it is seen."""

from itertools import islice

import dns.flags
import dns.message
import dns.rcode
import dns.rrset
import pytest
from dns.rdatatype import NSEC, RRSIG, SOA

from soak.load import RATE, queries
from soak.replies import read
from soak.script import DOMAIN, EXCLUSIVE, HOSTS, REPLICAS, SURVIVOR, ZONE, UnknownName
from tests.lab.objects import gslb
from tests.lab.replica import Replica, gslbdns

HOST, UNKNOWN = HOSTS[0].name, f"unknown.{ZONE}"


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    gslbdns("dnssec", "init", "--out", folder / "keys", ZONE)
    replica = Replica(folder, zones=[{"name": ZONE, "dnssec": {"keys": "keys"}}])
    targets = [{"name": "only", "addresses": ["192.0.2.1"]}]
    replica.write("all", gslb("both", hosts=[HOST, EXCLUSIVE[0].name], targets=targets))
    with replica:
        yield replica


def answer(replica, reply):
    return read(reply.to_wire()[2:], replica.ask(ZONE, "DNSKEY").answer[0])


def signed(replica, name, kind="A"):
    return replica.ask(name, kind, want_dnssec=True)


def test_answers_and_denials_read_the_same_with_do_and_without(replica):
    for name, expected in (HOST, {"192.0.2.1"}), (DOMAIN, set()), (UNKNOWN, "NXDOMAIN"):
        assert answer(replica, signed(replica, name)) == expected
        assert read(replica.ask(name).to_wire()[2:], None) == expected


def test_an_unsigned_reply_is_refused(replica):
    assert answer(replica, replica.ask(HOST)) == "an unsigned A"
    assert answer(replica, replica.ask(DOMAIN)) == "an unsigned SOA"
    assert "without CO" in answer(replica, replica.ask(UNKNOWN))


def test_a_signature_of_other_data_is_refused(replica):
    reply = signed(replica, HOST)
    reply.answer[0] = dns.rrset.from_text(f"{HOST}.", 5, "IN", "A", "192.0.2.2")
    assert answer(replica, reply) == "a bogus A"


@pytest.mark.parametrize(
    ("dropped", "flaw"),
    [
        ({NSEC}, "a denial without proof"),
        ({SOA}, "a denial without proof"),
        ({RRSIG}, "an unsigned SOA"),
    ],
)
def test_a_denial_needs_every_part(replica, dropped, flaw):
    reply = signed(replica, UNKNOWN)
    reply.authority = [rrset for rrset in reply.authority if rrset.rdtype not in dropped]
    assert answer(replica, reply) == flaw


def test_a_denial_must_be_of_the_name_that_was_asked(replica):
    reply = signed(replica, UNKNOWN)
    reply.question = dns.message.make_query(f"other.{ZONE}", "A").question
    assert answer(replica, reply) == "a denial without proof"
    assert answer(replica, signed(replica, HOST, "TXT")) == "an NSEC that lists types"


def test_a_truncated_reply_is_told_from_a_denial(replica):
    reply = signed(replica, UNKNOWN)
    reply.flags |= dns.flags.TC
    assert answer(replica, reply) == "a truncated reply"


def test_an_exclusive_hosts_ttl_is_checked(replica):
    assert answer(replica, signed(replica, EXCLUSIVE[0].name)) == "too long a TTL"


def test_random_names_fill_the_survivors_cache_within_ten_minutes():
    minute = islice(queries(list(REPLICAS), signing=True), 60 * RATE)
    wanted = SURVIVOR, UnknownName(), True
    assert 10 * len({query.without_id for query in minute if query[:3] == wanted}) > 1.5 * 8192
