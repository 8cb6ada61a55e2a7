import pytest

from gslbdns.claims import ownership
from gslbdns.claims.catalog import Catalog
from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.schema import FleetConfig, ZoneConfig
from gslbdns.model.entries import Drain, Lift
from gslbdns.model.keys import ClaimKey
from tests.claims.world import ADDRESSES, HOST, ZONE, World, created, edited
from tests.lab.objects import application, changes, dns_endpoint, drain, host_policy, key_of

EVERYTHING = f"*.{ZONE}"


def tenant(namespace, host=HOST, day=1):
    return application("app", host, ADDRESSES, namespace, metadata=created(day))


def policy(pattern, *namespaces, name="p", **spec):
    return host_policy(name, hosts=[pattern], namespaces=list(namespaces), **spec)


@pytest.mark.parametrize("order", [1, -1])
def test_the_oldest_claim_wins_and_the_other_is_told(order):
    old, new = tenant("zebra", day=1), tenant("aardvark", day=2)
    world = World()
    for each in (old, new)[::order]:
        world.apply(*each)
    assert world.claim().owner == key_of(old[0])
    [notice] = world.view(new[0]).notices
    assert (notice.reason, "Gslb zebra/app" in notice.message) == ("HostClaimedElsewhere", True)
    assert not world.view(new[0]).hosts[0].claimed
    assert key_of(new[0]) in world.delete(old[0]).gslbs
    assert (world.claim().owner, world.reasons(new[0])) == (key_of(new[0]), [])


def test_age_is_compared_across_time_zones_and_no_age_is_newest():
    early = edited(tenant("z")[0], "metadata.creationTimestamp", "2025-01-02T01:00:00+09:00")
    ageless = application("app", HOST, ADDRESSES, "a")
    world = World(*ageless, *tenant("m", day=2), *tenant("z"), early)
    assert (world.claim().owner.namespace, world.claim().created) == ("z", "2025-01-01T16:00:00Z")


def test_a_host_outside_the_zones_waits_for_its_zone():
    outside = tenant("a", "app.notcloud.example.com")
    world = World(*outside)
    assert (world.hosts, world.reasons(outside[0])) == (set(), ["HostOutsideZones"])
    world.configure(zones=(ZoneConfig("notcloud.example.com"),), cluster="us")
    assert world.site("app.notcloud.example.com").name == "us"
    world.configure()
    assert world.hosts == set()


def test_with_no_config_every_host_is_taken():
    catalog = Catalog(None)
    catalog.observe(changes(*tenant("a", "app.example.org")))
    assert list(catalog.flush().entries) == [ClaimKey("app.example.org")]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        (f"ns-eu.{ZONE}", {}),
        (f"ns-us.{ZONE}", {"fleet": FleetConfig("x", {"us": ()})}),
        (f"ns1.{ZONE}", {"zones": (ZoneConfig(ZONE, nameservers={f"ns1.{ZONE}": ()}),)}),
        (f"localtargets-{HOST}", {"k8gb": K8gbConfig()}),
    ],
)
def test_nobody_takes_a_nameservers_name(name, config):
    thief = tenant("a", name)
    static = dns_endpoint("r", (name, "CNAME", "example.net"))
    world = World(*thief, static, policy(EVERYTHING, "*"), **config)
    assert (world.entries, world.reasons(thief[0])) == ({}, ["HostReserved"])


def test_a_host_policy_beats_age_and_its_removal_undoes_that():
    squatter = tenant("squatter")
    world = World(*squatter, *tenant("shop", day=2))
    world.apply(policy(HOST, "shop"))
    assert (world.claim().owner.namespace, world.reasons(squatter[0])) == (
        "shop",
        ["HostForbidden"],
    )
    world.delete(policy(HOST))
    assert world.claim().owner.namespace == "squatter"


@pytest.mark.parametrize(
    ("namespace", "host", "served"),
    [
        ("a", f"x.y.{HOST}", True),
        ("a", f"*.{HOST}", True),
        ("b", f"x.{HOST}", True),
        ("ops", f"x.{HOST}", False),
        ("a", HOST, False),
        ("ops", HOST, True),
        ("a", EVERYTHING, False),
        ("anyone", ZONE, True),
    ],
)
def test_the_narrowest_pattern_governs_and_an_uncovered_name_is_open(namespace, host, served):
    policies = (
        policy(EVERYTHING, "ops"),
        policy(f"*.{HOST}", "a", name="a"),
        policy(f"*.{HOST}", "b", name="b"),
    )
    assert (host in World(*policies, *tenant(namespace, host)).hosts) is served


@pytest.mark.parametrize(("namespace", "served"), [("shop", True), ("other", False)])
def test_a_names_acme_challenge_goes_with_the_name(namespace, served):
    challenge = dns_endpoint("r", (f"_acme-challenge.{HOST}", "TXT", "x"), namespace=namespace)
    world = World(policy(HOST, "shop"), challenge)
    assert bool(world.records(f"_acme-challenge.{HOST}")) is served
    assert ("HostPolicy p" in world.faults) is not served


@pytest.mark.parametrize(
    ("policies", "networks"),
    [
        ([], None),
        ([policy(HOST, "a")], None),
        ([policy(HOST, "a", probeNetworks=[])], ()),
        (
            [policy(HOST, "*", probeNetworks=["10.0.0.0/8"]), policy(HOST, "b", name="q")],
            ("10.0.0.0/8",),
        ),
        ([policy(HOST, "a", probeNetworks=[]), policy(HOST, "a", name="q")], None),
        ([policy(f"www.{ZONE}", "a", probeNetworks=["10.0.0.0/8"])], ("10.0.0.0/8",)),
        ([policy(f"www.{ZONE}", "b", probeNetworks=["10.0.0.0/8"])], None),
    ],
)
def test_probes_are_confined_also_under_an_open_name(policies, networks):
    assert World(*tenant("a"), *policies).claim().probe_networks == networks


def test_a_broken_host_policy_keeps_its_last_good_version():
    world = World(*tenant("a"), *tenant("b", day=2), policy(HOST, "b"))
    for _ in range(2):
        assert world.apply(edited(policy(HOST, "a"), "spec.hosts", {})).entries == {}
    assert "HostPolicy p: spec.hosts" in world.faults


def test_a_host_policy_that_was_never_right_admits_nobody_new_and_evicts_nobody():
    world = World(*tenant("a"))
    world.apply(host_policy("p", hosts=[EVERYTHING, "a b"], namespaces=["c", {}], probeNetwork=[]))
    world.apply(*tenant("b", f"b.{ZONE}"), *tenant("c", f"c.{ZONE}"))
    assert world.hosts == {HOST, f"c.{ZONE}"}
    assert world.claim().probe_networks == world.claim(f"c.{ZONE}").probe_networks == ()


def test_past_the_limit_new_hosts_wait_and_served_ones_stay(monkeypatch):
    monkeypatch.setattr(ownership, "MAX_NAMES", 2)
    first, second, third = (tenant(name, f"{name}.{ZONE}") for name in "cba")
    world = World(*first, *second)
    world.apply(*third, policy(EVERYTHING, "*"))
    assert (world.hosts, world.reasons(third[0])) == ({f"c.{ZONE}", f"b.{ZONE}"}, ["TooManyHosts"])
    world.delete(first[0])
    assert world.hosts == {f"b.{ZONE}", f"a.{ZONE}"}


def test_a_drain_carries_its_cluster_and_whether_the_operator_made_it():
    spec = {
        "site": "US",
        "host": HOST.upper(),
        "reason": "why",
        "expires": "1970-01-01T01:01:00+01:00",
        "lastResort": True,
    }
    world = World(drain("d", metadata={"uid": "u"}, **spec), drain("d", "shop", site="us"))
    assert set(world.entries.values()) == {
        Drain("eu", "gslbdns", "d", "us", HOST, True, "why", 60.0, "u", last_resort=True),
        Drain("eu", "shop", "d", "us"),
    }
    world.configure(namespace="shop")
    assert [each.namespace for each in world.entries.values() if each.operator] == ["shop"]


def test_a_drain_survives_a_wrong_edit_and_can_turn_into_a_lift():
    world = World(drain("d", site="us"))
    assert world.apply(drain("d", site="us", expires="tomorrow")).entries == {}
    world.apply(drain("d", lift=["b", "a"]))
    assert list(world.entries.values()) == [Lift("gslbdns", "d", ("a", "b"), True)]
    world.delete(drain("d"))
    assert world.entries == {}
