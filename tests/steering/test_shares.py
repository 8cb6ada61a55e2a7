"""Weights, sticky networks, hostname targets and partial drains divide the answers as they say."""

from collections import Counter
from ipaddress import ip_address

import pytest

from gslbdns.dns import codes
from gslbdns.dns.records import wire_name
from gslbdns.model.entries import RoundTrip, RoundTrips
from gslbdns.model.keys import ROUND_TRIPS
from tests.claims.world import World
from tests.lab.objects import gslb
from tests.lab.virtual import HOST, ZONE
from tests.steering.rig import OUTSIDER, Rig

WEIGHTS = {"eu": 6, "us": 3, "ap": 1}
STICKY = {"type": "roundRobin", "weight": WEIGHTS, "sticky": {}}
REGION = {"networks": ["203.0.113.0/24"], "sites": ["eu", "us"]}
CDN = {"name": "cdn", "hostname": "shop.cdn.example.net"}
ALIAS = "shop.cdn.example.net."
NETWORKS = [(0x0B000000 + (number << 8) + 7).to_bytes(4) for number in range(30_000)]


def within_a_point(**shares):
    return pytest.approx({name.replace("_", " "): share for name, share in shares.items()}, abs=1)


def sites_of(rig, qtype=codes.A, at="eu", networks=NETWORKS):
    find, name = rig.worker(at).lookup.find, wire_name(HOST)
    return [find(name, qtype, client)[0].served.sites[0] for client in networks]


def percentages(sites):
    return {site: 100 * count / len(sites) for site, count in Counter(sites).items()}


def test_weights_apply_inside_the_serving_tier():
    rig = Rig({"type": "failover", "tiers": [["eu", "us"], ["ap"]], "weight": {"eu": 3, "us": 1}})
    assert rig.shares() == within_a_point(eu=75, us=25)
    rig.down("eu", "us")
    assert rig.shares() == {"ap": 100}


def test_weights_apply_inside_a_region():
    rig = Rig({"type": "geoip", "regions": [REGION], "weight": WEIGHTS})
    assert rig.shares("203.0.113.1") == within_a_point(eu=66.7, us=33.3)
    assert rig.shares(OUTSIDER) == within_a_point(eu=60, us=30, ap=10)


def test_a_region_outranks_the_tiers_and_other_clients_follow_them():
    rig = Rig({"type": "failover", "primaryGeoTag": "ap", "regions": [REGION]})
    assert (rig.says("203.0.113.1"), rig.says()) == ("eu", "ap")
    assert rig.roles() == {"ap": "Serving", "eu": "Serving", "us": "Standby"}


def test_a_network_keeps_its_site_on_every_nameserver_and_in_both_families():
    rig = Rig(STICKY)
    sites = sites_of(rig)
    assert percentages(sites) == within_a_point(eu=60, us=30, ap=10)
    some = NETWORKS[:2000]
    assert sites[:2000] == sites_of(rig, codes.AAAA, "us", [each[:3] + b"\xfe" for each in some])
    subnet = f"{ip_address(NETWORKS[5][:3] + bytes(1))}/24"
    assert (rig.says(OUTSIDER, subnet), rig.ask(OUTSIDER, subnet).options[0].scopelen) == (
        sites[5],
        24,
    )
    assert rig.explain(str(ip_address(NETWORKS[5]))).answer.sites == (sites[5],)


def test_the_hash_never_changes_between_releases():
    assert (
        " ".join(sites_of(Rig(STICKY), networks=NETWORKS[:12]))
        == "eu ap eu eu us ap us eu eu eu us us"
    )


def test_ipv6_clients_stay_together_by_their_56():
    rig = Rig(STICKY)
    assert len({rig.says(f"2001:db8:1:1{low:02x}::1") for low in range(64)}) == 1
    assert len({rig.says(f"2001:db8:1:{high:02x}00::1") for high in range(64)}) == 3


def test_only_a_lost_sites_networks_move():
    rig = Rig(STICKY)
    before = sites_of(rig)
    rig.down("us")
    after = sites_of(rig)
    assert {old for old, new in zip(before, after, strict=True) if old != new} == {"us"}
    assert percentages(after) == within_a_point(eu=85.7, ap=14.3)


def test_a_network_whose_site_lacks_a_family_is_not_sent_elsewhere_for_it():
    rig = Rig(STICKY | {"weight": {"eu": 1, "us": 1}}, each={"us": {"addresses": ["192.0.2.2"]}})
    pairs = {(rig.says(f"11.0.{n}.1"), rig.says(f"11.0.{n}.1", qtype="AAAA")) for n in range(40)}
    assert (pairs, rig.reasons()) == ({("eu", "eu"), ("us", "")}, ["AddressFamiliesDiffer"])


@pytest.mark.parametrize(
    ("strategy", "sender", "shares"),
    [
        ({"type": "roundRobin"}, OUTSIDER, {"ap_eu_us": 20, "ap_us": 80}),
        ({"type": "roundRobin", "weight": WEIGHTS}, OUTSIDER, {"eu": 12, "us": 66, "ap": 22}),
        ({"type": "failover", "tiers": [["eu"], ["us"]]}, OUTSIDER, {"eu": 20, "us": 80}),
        ({"type": "geoip", "regions": [REGION]}, "203.0.113.1", {"eu": 20, "us": 80}),
        (
            {"type": "geoip", "regions": [REGION | {"sites": ["eu"]}]},
            "203.0.113.1",
            {"eu": 20, "ap_us": 80},
        ),
    ],
)
def test_a_partial_drains_share_goes_where_a_full_drain_would_send_it(strategy, sender, shares):
    rig = Rig(strategy)
    rig.drain("eu", percent=80)
    assert rig.shares(sender, at="us") == within_a_point(**shares)
    explained = {" ".join(each.sites): each.percent for each in rig.explain(sender).answer.shares}
    assert explained == within_a_point(**shares)


def test_partial_drains_each_take_their_part_and_the_largest_of_a_site_counts():
    rig = Rig({"type": "failover", "tiers": [["eu"], ["us"]]})
    rig.drain("eu", percent=50)
    rig.drain("eu", "smaller", percent=10)
    rig.drain("us", percent=40)
    assert rig.shares() == within_a_point(eu=50, us=30, ap=20)
    rig.down("us", "ap")
    assert rig.shares() == {"eu": 100}


def test_a_growing_drain_moves_each_sticky_network_once():
    rig, history = Rig(STICKY), []
    for percent in (25, 75):
        rig.drain("eu", percent=percent)
        history.append(sites_of(rig))
        assert percentages(history[-1])["eu"] == pytest.approx(60 - 0.6 * percent, abs=1)
    assert {old for old, new in zip(*history, strict=True) if old != new} == {"eu"}


def test_an_exclusive_host_is_never_split():
    rig = Rig({"type": "failover", "primaryGeoTag": "eu", "exclusive": {"promotion": "Majority"}})
    rig.drain("eu", percent=90)
    assert (rig.fleet.seen(15), rig.reasons()) == ({"eu"}, ["PartialDrainIgnored"])


def test_a_hostname_target_is_a_cname_for_every_type_in_its_share_of_the_answers():
    rig = Rig({"type": "roundRobin", "weight": {"eu": 3, "cdn": 1}}, targets=[CDN])
    for qtype, other in (("A", "eu"), ("AAAA", "eu"), ("HTTPS", "")):
        assert rig.shares(qtype=qtype) == pytest.approx({other: 75, ALIAS: 25}, abs=1)
    assert not rig.catalogs["eu"].catalog.hostnames


def test_a_hostname_target_takes_turns_or_waits_in_a_tier():
    assert Rig(targets=[CDN]).shares() == pytest.approx({"ap eu us": 75, ALIAS: 25}, abs=1)
    rig = Rig({"type": "failover", "tiers": [["eu"], ["cdn"]]}, targets=[CDN])
    rig.down("eu")
    assert (rig.says(), rig.explain().answer.cname) == (ALIAS, ALIAS[:-1])


@pytest.mark.parametrize(("flatten", "answer"), [(False, ALIAS), (True, "203.0.113.7")])
def test_a_hostname_target_is_probed_at_its_addresses(flatten, answer):
    strategy = {"type": "failover", "tiers": [["cdn"], ["eu"]]}
    rig = Rig(strategy, targets=[CDN | {"flatten": flatten}], probe={"intervalSeconds": 1})
    assert rig.says() == "eu"
    for tag, address in (("eu", "203.0.113.7"), ("us", "203.0.113.8")):
        rig.catalogs[tag].catalog.resolved(CDN["hostname"], (address,))
        rig.publish(tag, rig.catalogs[tag].flush())
    rig.fleet.run(2)
    assert rig.says(at="us") == answer
    assert "ClustersDisagree" not in rig.reasons()
    rig.fleet.status["203.0.113.7"] = 503
    rig.fleet.run(4)
    assert rig.says(at="us") == "eu"


def test_an_apex_gets_the_addresses_of_no_served_name_and_no_target_leads_to_its_own_host():
    own = gslb("app", hosts=[ZONE, HOST], targets=[CDN, {"name": "loop", "hostname": HOST}])
    world = World(own)
    world.catalog.resolved(CDN["hostname"], ("203.0.113.7",))
    world.flush()
    assert [(t.cname, t.addresses) for t in world.claim(ZONE).targets] == [("", ("203.0.113.7",))]
    assert [target.name for target in world.claim().targets] == ["cdn"]
    assert "TargetIgnored" in world.reasons(own)


def measure(rig, **milliseconds):
    for tag, figure in milliseconds.items():
        rig.fleet[tag].engine.publish(
            {ROUND_TRIPS: RoundTrips((RoundTrip(("10.1.0.0/16",), figure),))}
        )
    rig.fleet.run(1)


def test_a_measured_network_gets_the_nearest_healthy_sites_and_others_the_later_steps():
    rig = Rig({"type": "latency", "primaryGeoTag": "ap"})
    assert rig.says("10.1.0.1") == "ap"
    measure(rig, eu=80, us=20, ap=200)
    assert (rig.says("10.1.0.1", at="ap"), rig.says()) == ("us", "ap")
    assert "ap 200 ms, eu 80 ms, us 20 ms" in " ".join(rig.explain("10.1.0.1").reasons)
    measure(rig, eu=28)
    assert rig.says("10.1.0.1") == "eu us"
    rig.down("eu", "us")
    assert rig.says("10.1.0.1") == "ap"
