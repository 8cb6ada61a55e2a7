import pytest
from msgspec.structs import replace

from gslbdns.claims.ingresses.ingress import parse_ingress
from gslbdns.controller.planners.ingresses import plan_gslb
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.policy import Policy
from tests.claims.world import ADDRESSES, HOST, ZONE, World, created, edited
from tests.lab.objects import application, changes, gslb, ingress, key_of, rule

BACKEND = application("app", HOST, ADDRESSES)[2:]
LABEL = {"labels": {"gslb": "true"}}
FAILOVER = {
    "k8gb.io/strategy": "failover",
    "k8gb.io/primary-geotag": "us",
    "k8gb.io/dns-ttl-seconds": "5",
}


def marked(addresses=ADDRESSES, **metadata):
    return ingress("app", HOST, addresses, metadata=created(1) | metadata)


@pytest.mark.parametrize(
    ("metadata", "policy"),
    [
        (LABEL, Policy()),
        ({"labels": {"gslb": True}}, Policy()),
        ({"annotations": FAILOVER}, Policy("failover", 5, tiers=(("us",),))),
    ],
)
def test_a_marked_ingress_is_served_until_the_mark_goes(metadata, policy):
    world = World(marked(**metadata), *BACKEND)
    key = key_of(marked())
    assert (world.claim().owner, world.claim().policy, world.site().ready) == (key, policy, True)
    assert world.apply(marked()).gslbs == {key}
    assert (world.entries, world.view(marked())) == ({}, None)


@pytest.mark.parametrize(
    "metadata",
    [
        {"labels": {"gslb": "false"}},
        {**LABEL, "ownerReferences": [{"kind": "Gslb", "name": "app"}]},
        {"labels": {"gslb": "true", "app.k8gb.io/managed-by": "gslb"}},
    ],
)
def test_an_ingress_that_a_gslb_owns_never_opts_in(metadata):
    assert World(marked(**metadata), *BACKEND).entries == {}


def test_only_the_owner_changes_when_the_implied_gslb_is_created():
    routing = marked(annotations=FAILOVER | {"k8gb.io/exposed-ip-addresses": "203.0.113.1"})
    routing["spec"]["rules"].append(rule("www.example.org", "app"))
    rival = application("app", HOST, ADDRESSES, "rival", metadata=created(2))
    world = World(routing, *BACKEND, *rival)
    before = world.claim()
    opt_in = parse_ingress(RawObject(key_of(routing), routing, "")).opt_in
    spec = plan_gslb(key_of(routing), "uid", opt_in).body["spec"]
    assert (before.site.addresses, world.reasons(routing)) == (("203.0.113.1",), [])

    owner = {"ownerReferences": [{"kind": "Ingress", "name": "app"}]}
    owned = gslb("app", metadata=created(3) | owner, **spec)
    world.catalog.observe(changes(owned))
    while world.flush(limit=1).busy:
        assert world.claim() == before
    assert world.claim() == replace(before, owner=key_of(owned))
    assert (world.view(routing), world.reasons(owned)) == (None, [])
    world.delete(owned)
    assert world.claim() == before


def test_an_unrelated_gslb_of_the_same_name_does_not_hide_it():
    unrelated = edited(gslb("app"), "spec.resourceRef.name", "other")
    world = World(marked(**LABEL), unrelated, ingress("other", f"other.{ZONE}"))
    assert world.hosts == {HOST, f"other.{ZONE}"}


def test_with_no_host_in_the_zones_it_is_told_so():
    routing = ingress("app", "www.example.org", metadata=LABEL)
    world = World(routing)
    assert world.reasons(routing) == ["HostOutsideZones"]


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        ("k8gb.io/primary-geotag", ""),
        ("k8gb.io/dns-ttl-seconds", "soon"),
        ("k8gb.io/strategy", "x"),
    ],
)
def test_wrong_annotations_keep_the_policy_while_the_address_moves(annotation, value):
    wrong = marked(["192.0.2.2"], annotations=FAILOVER | {annotation: value})
    world = World(marked(annotations=FAILOVER), *BACKEND)
    policy = world.claim().policy
    world.apply(wrong)
    assert (world.claim().policy, world.site().addresses) == (policy, ("192.0.2.2",))
    assert annotation in world.faults
    assert world.reasons(wrong) == ["InvalidSpec"]

    fresh = World(wrong, *BACKEND)
    assert (fresh.site().ready, fresh.claim().valid) == (True, False)
