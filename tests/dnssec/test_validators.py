"""Real validators accept every kind of answer, whichever of three nameservers gives it."""

from itertools import chain

import dns.dnssec
import dns.name
import dns.rcode
import pytest

from tests.acme.signing import NAME as CHALLENGE
from tests.acme.signing import acme_config, send
from tests.dnssec.signed_fleet import NAMESERVERS, SITES, data, signed_fleet
from tests.lab.objects import application, dns_record
from tests.lab.replica import ZONE
from tests.lab.validators import ADDRESSES, is_secure, start_validators
from tests.lab.waiting import wait_for

NEGATIVE_TTL = 3
INNER_SIGNED, INNER_UNSIGNED, CHILD = f"signed.{ZONE}", f"unsigned.{ZONE}", f"child.{ZONE}"
CHILD_SERVER = "192.0.2.9"
EVERY_SITE = {f"A {address}" for address in SITES.values()}
REGIONS = dict(zip(ADDRESSES, SITES, strict=True))
"""The site that each validator is near."""
VIEWS = {name: f"10.9.0.{number}" for number, name in enumerate(ADDRESSES, 1)}
WEIGHTED = {"type": "roundRobin", "weight": dict.fromkeys(SITES, 10)}
STRATEGIES = {
    "app": {"type": "roundRobin"},
    "shop": {"type": "roundRobin"},
    "a.b.deep": {"type": "roundRobin"},
    "*.apps": {"type": "roundRobin"},
    "app.signed": {"type": "roundRobin"},
    "app.unsigned": {"type": "roundRobin"},
    "*.weighted": WEIGHTED,
    "*.sticky": WEIGHTED | {"sticky": {"ipv4Prefix": 32}},
    "near": {
        "type": "geoip",
        "regions": [{"sites": [t], "networks": [f"{ADDRESSES[n]}/32"]} for n, t in REGIONS.items()],
    },
}
ALL_DOWN = {
    "sorry": {"addresses": ["203.0.113.99", "2001:db8::99"]},
    "moved": {"cname": f"app.{ZONE}"},
    "moved-out": {"cname": "mail.example.com"},
    "empty": {"action": "Empty"},
}
STATIC = {
    "A": ["203.0.113.21", "203.0.113.20"],
    "AAAA": ["2001:db8::20"],
    "CAA": ['0 issue "ca.example.com"'],
    "HTTPS": ['1 . alpn="h2"'],
    # On the wire the shorter name sorts first, and as text the longer.
    "MX": ["10 aa.example.com.", "10 z.example.com."],
    "SRV": [f"0 5 443 app.{ZONE}."],
    "SVCB": [f'1 app.{ZONE}. port="8443"'],
    "TXT": ['"Mixed Case"', '"a"', '"two words"'],
}
LARGE = [f'"{number:03}{"x" * 200}"' for number in range(10)]
CNAMES = {
    "first": f"second.{ZONE}",
    "second": f"app.{ZONE}",
    "dangling": f"absent.{ZONE}",
    "wildcard.links": f"x.apps.{ZONE}",
    "empty.links": f"b.deep.{ZONE}",
    "parent.links": "mail.example.com",
    "signed.links": f"app.{INNER_SIGNED}",
    "unsigned.links": f"app.{INNER_UNSIGNED}",
    "child.links": f"www.{CHILD}",
    "*.aliases": f"app.{ZONE}",
}


def objects(tag):
    site = [SITES[tag]]
    hosts = [(name, site, {"strategy": strategy}) for name, strategy in STRATEGIES.items()]
    hosts += [
        (name, site, {"strategy": {"type": "roundRobin", "allDown": answer}, "ready": 0})
        for name, answer in ALL_DOWN.items()
    ]
    records = []
    if tag == "eu":
        views = [
            {"name": name, "networks": [f"{ADDRESSES[name]}/32"], "addresses": [address]}
            for name, address in VIEWS.items()
        ]
        hosts.append(("viewed", site, {"views": views}))
        records = [
            *(dns_record(f"static.{ZONE}", kind, *values) for kind, values in STATIC.items()),
            *(dns_record(f"{name}.{ZONE}", "CNAME", f"{to}.") for name, to in CNAMES.items()),
            dns_record(f"large.{ZONE}", "TXT", *LARGE),
            dns_record(CHILD, "NS", f"ns.{CHILD}."),
            dns_record(f"ns.{CHILD}", "A", CHILD_SERVER),
        ]
    applications = (
        application(f"a{number}", f"{name}.{ZONE}", addresses, **fields)
        for number, (name, addresses, fields) in enumerate(hosts)
    )
    return [*chain.from_iterable(applications), *records]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    zones = [
        {"name": name, "ttl": 3600, "negativeTtl": NEGATIVE_TTL}
        for name in (ZONE, INNER_SIGNED, INNER_UNSIGNED)
    ]
    signed = ZONE, INNER_SIGNED
    with signed_fleet(folder, zones, objects, signed=signed, acme=acme_config(folder)) as fleet:
        child = f"@ SOA ns hostmaster 1 1 1 1 1\n@ NS ns\nns A {CHILD_SERVER}\nwww A 203.0.113.30"
        fleet.world.authority([CHILD_SERVER], {CHILD: child})
        fleet.expect(f"app.{ZONE}", set(SITES.values()))
        yield fleet


@pytest.fixture(scope="module")
def validators(fleet):
    return start_validators(fleet.world)


@pytest.fixture(params=ADDRESSES)
def validator(request, validators):
    """The test fails if the validator rejects any response meanwhile."""
    validator = validators[request.param]
    before = len(validator.failures())
    yield validator
    assert validator.failures()[before:] == []


def secure(validator, name, rdtype="A"):
    """The response for a name that is relative to the zone, which must have validated."""
    response = validator.ask(dns.name.from_text(name, dns.name.from_text(ZONE)), rdtype)
    assert (response.rcode(), is_secure(response)) == (dns.rcode.NOERROR, True), response
    return response


def insecure(validator, name, rdtype="A"):
    response = validator.ask(f"{name}.{ZONE}", rdtype)
    assert (response.rcode(), is_secure(response)) == (dns.rcode.NOERROR, False), response
    return response


def listed_types(rrsets):
    """The types in the only NSEC, besides RRSIG and NSEC."""
    [[nsec]] = [rrset for rrset in rrsets if rrset.rdtype.name == "NSEC"]
    return set(nsec.to_text().split()[1:]) - {"RRSIG", "NSEC"}


def links(*names):
    return {f"CNAME {CNAMES[name]}." for name in names}


def test_weighted_answers_come_from_every_nameserver(fleet, validator):
    before = fleet.query_counts()
    answers = [data(secure(validator, f"n{number}.weighted")) for number in range(90)]
    assert {frozenset(answer) for answer in answers} == {frozenset([a]) for a in EVERY_SITE}
    wait_for(
        lambda: all(count >= before[tag] + 10 for tag, count in fleet.query_counts().items()),
        "every nameserver to count its share",
    )


def test_a_geographic_answer(validator):
    assert data(secure(validator, "near")) == {f"A {SITES[REGIONS[validator.name]]}"}


def test_a_sticky_answer(validator):
    answers = [data(secure(validator, f"n{number}.sticky")) for number in range(15)]
    [site] = set.union(*answers)
    assert site in EVERY_SITE
    assert all(answers)


def test_a_view(validator):
    assert data(secure(validator, "viewed")) == {f"A {VIEWS[validator.name]}"}


@pytest.mark.parametrize("name", ["app", "one.apps", "two.labels.apps", "*.apps", "\\000.app.apps"])
def test_the_denial_of_other_types_does_not_hide_the_addresses(validator, name):
    for rdtype in "AAAA", "HTTPS", "TXT":
        assert data(secure(validator, name, rdtype)) == set()
    assert data(secure(validator, name)) == EVERY_SITE


def test_a_denial_leaves_room_for_what_a_failover_may_bring(validator):
    assert listed_types(secure(validator, "shop", "MX").authority) >= {"A", "AAAA"}


@pytest.mark.parametrize(
    ("name", "rdtype", "expected"),
    [
        ("first", "A", links("first", "second") | EVERY_SITE),
        ("first", "AAAA", links("first", "second")),
        ("first", "CNAME", links("first")),
        ("dangling", "A", links("dangling")),
        ("wildcard.links", "A", links("wildcard.links") | EVERY_SITE),
        ("empty.links", "A", links("empty.links")),
        ("parent.links", "A", links("parent.links") | {"A 198.51.100.25"}),
        ("signed.links", "A", links("signed.links") | EVERY_SITE),
        ("x.aliases", "A", links("*.aliases") | EVERY_SITE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cname_chain(validator, name, rdtype, expected):
    assert data(secure(validator, name, rdtype)) == expected


def test_static_records_of_every_type(validator):
    assert data(secure(validator, "static", "NAPTR")) == set()
    for rdtype, values in STATIC.items():
        assert data(secure(validator, "static", rdtype)) == {f"{rdtype} {v}" for v in values}


def test_a_set_that_needs_tcp(validator):
    assert data(secure(validator, "large", "TXT")) == {f"TXT {value}" for value in LARGE}


def test_a_fallback(validator):
    assert data(secure(validator, "sorry", "TXT")) == set()
    assert data(secure(validator, "sorry")) == {"A 203.0.113.99"}
    assert data(secure(validator, "sorry", "AAAA")) == {"AAAA 2001:db8::99"}
    assert data(secure(validator, "moved")) == {f"CNAME app.{ZONE}.", *EVERY_SITE}
    assert data(secure(validator, "moved-out")) == {"CNAME mail.example.com.", "A 198.51.100.25"}
    assert data(secure(validator, "empty")) == set()


def test_an_acme_token_follows_a_cached_denial(fleet, validators):
    for validator in validators.values():
        for rdtype in "CNAME", "TXT":
            denial = secure(validator, f"{CHALLENGE}.", rdtype)
            assert data(denial) == set()
            assert max(rrset.ttl for rrset in denial.authority) <= NEGATIVE_TTL
    assert send(fleet["us"], add=["token"]) == "NOERROR"
    for validator in validators.values():
        answer = wait_for(lambda v=validator: data(secure(v, f"{CHALLENGE}.", "TXT")), "the token")
        assert answer == {'TXT "token"'}


def test_a_name_with_only_names_below_it(validator):
    for name in "deep", "b.deep":
        response = secure(validator, name)
        assert (data(response), listed_types(response.authority)) == (set(), set())
    assert data(secure(validator, "a.b.deep")) == EVERY_SITE


def of_length(octets, filler="x", below=""):
    """A name that takes so many octets on the wire."""
    name = dns.name.from_text(below or "@", dns.name.from_text(ZONE))
    while room := octets - len(name.to_wire()):
        length = 62 if room == 65 else min(room - 1, 63)  # One octet is too few for a label.
        name = dns.name.from_text(filler * length, name)
    return name.to_text()


ODD_NAMES = {
    "plain": "absent",
    "mixed-case": "AbSeNt.ToO",
    "below-a-host": "x.app",
    "successor-of-a-host": "\\000.app",
    "successor-of-the-apex": "\\000",
    "star": "*",
    "dot": "a\\.b",
    "odd-octets": "\\000\\255\\032@[`{\\200",
    **{f"{octets}-octets": of_length(octets) for octets in (253, 254, 255)},
    **{f"{octets}-octets-of-ff": of_length(octets, "\\255") for octets in (254, 255)},
    "255-octets-before-the-capitals": of_length(255, "\\064"),
}


@pytest.mark.parametrize("name", ODD_NAMES.values(), ids=ODD_NAMES)
def test_a_name_that_does_not_exist(validator, name):
    response = secure(validator, name)
    assert (data(response), listed_types(response.authority)) == (set(), {"NXNAME"})
    assert data(secure(validator, "app")) == EVERY_SITE


@pytest.mark.parametrize("octets", [254, 255])
def test_the_longest_names_under_a_wildcard(validator, octets):
    name = of_length(octets, below="apps")
    assert data(secure(validator, name, "AAAA")) == set()
    assert data(secure(validator, name)) == EVERY_SITE


def test_a_referral_to_an_unsigned_child(validator):
    assert data(insecure(validator, "www.child")) == {"A 203.0.113.30"}
    assert data(insecure(validator, "child.links")) == links("child.links") | {"A 203.0.113.30"}
    denial = secure(validator, "child", "DS")
    assert (data(denial), listed_types(denial.authority)) == (set(), {"NS"})


def test_a_signed_zone_inside_another(validator):
    assert data(secure(validator, "app.signed")) == EVERY_SITE
    assert listed_types(secure(validator, "absent.signed").authority) == {"NXNAME"}
    [key] = secure(validator, "signed", "DNSKEY").resolve_chaining().answer
    ds = dns.dnssec.make_ds(f"{INNER_SIGNED}.", key, "SHA256")
    assert data(secure(validator, "signed", "DS")) == {f"DS {ds}"}


def test_an_unsigned_zone_inside_a_signed_one(validator):
    assert data(insecure(validator, "app.unsigned")) == EVERY_SITE
    assert data(insecure(validator, "unsigned.links")) == links("unsigned.links") | EVERY_SITE
    assert validator.ask(f"absent.{INNER_UNSIGNED}").rcode() == dns.rcode.NXDOMAIN
    denial = secure(validator, "unsigned", "DS")
    assert (data(denial), listed_types(denial.authority)) == (set(), {"NS"})


def test_the_records_of_the_apex(fleet, validator):
    [key] = fleet.dnskeys("eu")
    ds = dns.dnssec.make_ds(f"{ZONE}.", key, "SHA256")
    assert data(secure(validator, "@", "TXT")) == set()
    assert data(secure(validator, "@", "DNSKEY")) == {f"DNSKEY {key}"}
    assert data(secure(validator, "@", "CDNSKEY")) == {f"CDNSKEY {key}"}
    assert data(secure(validator, "@", "CDS")) == {f"CDS {ds}"}
    assert data(secure(validator, "@", "NS")) == {f"NS ns-{tag}.{ZONE}." for tag in NAMESERVERS}
    assert len(data(secure(validator, "@", "SOA"))) == 1
    assert data(secure(validator, "ns-us")) == {f"A {NAMESERVERS['us']}"}


@pytest.mark.parametrize(("name", "types"), [("static", set(STATIC)), ("nsec.apps", {"A", "AAAA"})])
def test_a_query_for_nsec(validator, name, types):
    assert listed_types(secure(validator, name, "NSEC").answer) >= types
    assert data(secure(validator, name))
