"""A fenced client gets one of its fence's sites, or SERVFAIL."""

import json

import pytest
from msgspec.structs import replace

from gslbdns.claims import quota
from gslbdns.config.serving import DnsConfig
from gslbdns.dns.selector import GeoRecord
from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.policy import CLOSED_FENCE, Fence, Policy
from tests.claims.world import World
from tests.lab.objects import application, dns_endpoint, gslb
from tests.lab.virtual import HOST, ZONE, claim
from tests.persistence.documents import round_trip
from tests.steering.rig import OUTSIDER, Rig

RESIDENT = "203.0.113.9"
REGION = {"networks": ["203.0.113.0/24"], "sites": ["eu"], "strict": True}
STRICT = {"type": "geoip", "regions": [REGION]}
LISTED = {"type": "failover", "tiers": [["eu"], ["us"]], "unlistedSites": "Never"}
FENCE = Fence(("eu",), ("203.0.113.0/24",))


@pytest.mark.parametrize(
    ("all_down", "answer"),
    [
        (None, "eu"),
        ({"action": "ServFail"}, "SERVFAIL"),
        ({"action": "Empty"}, ""),
        ({"addresses": ["192.0.2.99"]}, "SERVFAIL"),
        ({"cname": "sorry.example.net"}, "SERVFAIL"),
    ],
)
def test_a_strict_regions_clients_never_spill(all_down, answer):
    rig = Rig(STRICT | {"allDown": all_down})
    assert (rig.says(RESIDENT), rig.says(OUTSIDER)) == ("eu", "ap eu us")
    rig.down("eu")
    assert (rig.says(RESIDENT), rig.says(OUTSIDER)) == (answer, "ap us")
    assert rig.reasons() == ["FenceExhausted"]
    rig.down("us", "ap")
    assert rig.says(RESIDENT) == rig.says(OUTSIDER, "203.0.113.0/24") == answer
    assert rig.says(RESIDENT, qtype="HTTPS") == ""


def test_a_drain_or_a_lost_cluster_leaves_the_region_with_servfail():
    rig = Rig(STRICT)
    rig.drain("eu", percent=50)
    assert rig.shares(RESIDENT, queries=50) == {"eu": 100}
    rig.drain("eu", "whole")
    assert rig.says(RESIDENT) == "SERVFAIL"
    assert "no site that the client's fences allow" in rig.explain(RESIDENT).summary
    rig = Rig(STRICT)
    rig.fleet.lose("eu")
    rig.fleet.run(6)
    assert rig.says(RESIDENT, at="us") == "SERVFAIL"


def test_a_cname_to_the_host_crosses_no_fence():
    rig = Rig(STRICT, more=[dns_endpoint("www", (f"www.{ZONE}", "CNAME", HOST))])
    rig.drain("eu")
    assert rig.says(RESIDENT, name=f"www.{ZONE}") == f"{HOST}."
    assert rig.says(OUTSIDER, name=f"www.{ZONE}") == f"ap {HOST}. us"


def test_an_unlisted_site_is_not_answered_even_when_failing_open():
    rig = Rig(LISTED)
    rig.down("eu", "us")
    assert (rig.says(), rig.roles()["ap"]) == ("eu", "Fenced")
    rig.drain("eu")
    rig.drain("us")
    assert rig.says() == "SERVFAIL"


def test_a_narrower_region_does_not_lead_out_of_a_fence_and_overlapping_fences_both_bind():
    wide = REGION | {"sites": ["us", "eu"]}
    loose = {"networks": ["203.0.113.0/28"], "sites": ["ap"]}
    inner = {"networks": ["203.0.113.128/25"], "sites": ["ap", "eu"], "strict": True}
    rig = Rig({"type": "geoip", "regions": [wide, loose, inner]})
    assert (rig.says(RESIDENT), rig.says("203.0.113.200")) == ("us", "eu")
    assert rig.says(OUTSIDER, "203.0.112.0/22") == "eu"


def test_the_scope_ends_where_the_fence_does():
    rig = Rig(STRICT | {"regions": [REGION | {"sites": ["eu", "us"]}]}, clusters=1)
    assert rig.ask(OUTSIDER, "203.0.112.0/24").options[0].scopelen == 24


def test_a_fence_by_country_needs_the_database():
    rig = Rig(STRICT | {"regions": [{"countries": ["DE"], "sites": ["eu"], "strict": True}]})
    assert rig.says() == "SERVFAIL"
    assert "cannot be evaluated" in rig.explain(OUTSIDER).summary
    places = {9: GeoRecord(country="DE"), 1: GeoRecord(), 2: GeoRecord(is_unreadable=True)}
    rig.worker().lookup.use_database(lambda address: places[address[-1]])
    rig.drain("eu")
    assert [rig.says(f"192.0.2.{last}") for last in places] == ["SERVFAIL", "ap us", "SERVFAIL"]


@pytest.mark.parametrize(
    ("subnet", "answer"),
    [
        ("203.0.112.0/24", "ap eu us"),
        ("203.0.112.0/22", "eu"),
        ("198.51.96.0/20", "ap eu us"),
        ("198.51.0.0/16", "eu"),
        ("::ffff:203.0.113.0/120", "SERVFAIL"),
    ],
)
def test_a_subnet_that_may_overlap_a_fenced_country_is_fenced(subnet, answer):
    def locate(address):
        return GeoRecord(country="DE" if address[:3] == bytes([203, 0, 113]) else "US", prefix=24)

    rig = Rig(STRICT | {"regions": [{"countries": ["DE"], "sites": ["eu"], "strict": True}]})
    rig.worker().lookup.use_database(locate)
    assert rig.says(OUTSIDER, subnet) == answer


def test_behind_source_nat_only_a_client_subnet_places_a_client():
    rig = Rig(STRICT, config={"dns": DnsConfig(source_nat=True)})
    assert (rig.says("10.0.0.1"), rig.says("10.0.0.1", "203.0.113.0/24")) == ("SERVFAIL", "eu")
    assert rig.reasons() == ["NotHonoured"]


def test_a_newer_claims_fence_binds_even_once_its_cluster_is_lost():
    rig = Rig(each={"ap": {"strategy": STRICT}})
    assert rig.says(RESIDENT) == "eu"
    rig.fleet.lose("ap")
    rig.fleet.run(6)
    assert (rig.says(RESIDENT), rig.says(OUTSIDER)) == ("eu", "eu us")
    assert "ap (it is not heard)" in rig.decision().notices[-1].message


def test_another_namespace_cannot_fence_a_host_off():
    rig = Rig()
    policy = Policy(fences=(CLOSED_FENCE,), exclusive="Manual")
    rig.fleet.put(
        "ap", claim("ap", policy=policy, namespace="other", created="2030-01-01T00:00:00Z")
    )
    rig.fleet.run(1)
    assert rig.says() == "ap eu us"


def misspelt(key, value=True):
    return {k: v for k, v in REGION.items() if k != "strict"} | {key: value}


@pytest.mark.parametrize(
    ("strategy", "field", "resident", "outsider"),
    [
        (STRICT | {"dnsTtlSeconds": -1}, "dnsTtlSeconds", "SERVFAIL", "ap us"),
        (STRICT | {"type": "geoIP"}, "type", "SERVFAIL", "ap us"),
        (
            STRICT | {"regions": [REGION | {"networks": ["203.0.113.1/24"]}]},
            "networks",
            *["SERVFAIL"] * 2,
        ),
        (STRICT | {"regions": [REGION | {"sites": []}]}, "sites", *["SERVFAIL"] * 2),
        (STRICT | {"regions": [misspelt("stirct")]}, "stirct", *["SERVFAIL"] * 2),
        (STRICT | {"regions": [misspelt("strict", "sure")]}, "strict", *["SERVFAIL"] * 2),
        ({"type": "geoip", "region": [REGION]}, "region", "SERVFAIL", "ap us"),
        (LISTED | {"unlistedSites": "Nope"}, "unlistedSites", *["SERVFAIL"] * 2),
        (LISTED | {"tiers": [["eu"], ["u s"]]}, "tiers", *["SERVFAIL"] * 2),
        ({"type": "roundRobin", "unlistedSites": "Never"}, "unlistedSites", *["SERVFAIL"] * 2),
        ({"type": "roundRobin", "exclusive": {}}, "exclusive", *["SERVFAIL"] * 2),
        (
            {"type": "failover", "primaryGeoTag": "eu", "exlusive": {}},
            "exlusive",
            *["SERVFAIL"] * 2,
        ),
    ],
)
def test_a_mistake_is_named_and_opens_nothing(strategy, field, resident, outsider):
    rig = Rig(strategy)
    rig.drain("eu")
    assert field in rig.catalogs["eu"].faults
    assert (rig.says(RESIDENT), rig.says(OUTSIDER)) == (resident, outsider)


def test_a_mistaken_edit_keeps_the_fence_as_it_was():
    rig = Rig(STRICT, clusters=1)
    rig.apply("eu", gslb("app", strategy={"type": "geoip", "regions": "none"}))
    assert rig.decision().claim.policy.fences == (FENCE,)


def test_settings_that_do_not_fit_the_report_keep_their_fence(monkeypatch):
    networks = [f"10.{n}.0.0/16" for n in range(200)]
    regions = [REGION, {"networks": networks, "sites": ["us"]}]
    monkeypatch.setattr(quota, "GSLB_BYTES", 100)
    world = World(*application("app", HOST, ["192.0.2.1"], strategy=STRICT | {"regions": regions}))
    assert (world.claim().policy.regions, world.claim().policy.fences) == ((), (FENCE,))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"strategy": "newer"}, Policy(fences=(FENCE,), exclusive="Majority")),
        ({"exclusive": "Newer"}, Policy(fences=(FENCE,), exclusive="Manual")),
        ({"fences": [{"sites": "eu"}]}, Policy(fences=(CLOSED_FENCE,), exclusive="Majority")),
    ],
)
def test_a_peers_unreadable_settings_keep_their_restrictions(settings, kept):
    sent = json.loads(encode(claim("eu", policy=Policy(fences=(FENCE,), exclusive="Majority"))))
    sent["policy"] |= settings
    assert decode_entry(json.dumps(sent).encode()).policy == kept


def test_a_full_config_map_keeps_the_restrictions():
    networks = tuple(f"10.{n}.{n * 7 % 251}.0/24" for n in range(250))
    policy = Policy(fences=(replace(FENCE, networks=networks),), exclusive="Manual")
    [stored] = round_trip({"eu": [claim("eu", policy=policy)]}, limit=600)["eu"]
    assert stored.policy == Policy(fences=(CLOSED_FENCE,), exclusive="Manual")
