import random
import sys

import msgspec
import pytest
from msgspec.structs import replace

from gslbdns.claims import catalog as catalog_module
from gslbdns.claims.selectors import LabelSelector
from gslbdns.model.keys import ClaimKey
from gslbdns.model.objects import Change
from gslbdns.model.report import Entry
from tests.claims import ingresses
from tests.claims.policies import RIGHT
from tests.claims.world import ADDRESSES, HOST, ZONE, World, created, edited
from tests.lab.objects import (
    K8GB,
    application,
    changes,
    deletions,
    dns_endpoint,
    drain,
    endpoint_slice,
    gslb,
    host_policy,
    ingress,
    key_of,
    rule,
    service,
)

WWW = f"www.{ZONE}"
INGRESSES = [
    ingresses.route(),
    ingresses.virtual_service(),
    ingresses.ingress_route(),
    ingresses.mapping(host=HOST),
    ingresses.openshift_route(ingresses.router(), tls={"termination": "edge"}),
]
MARKS = {"labels": {"gslb": "true", "tier": "web"}, "annotations": {"k8gb.io/strategy": "geoip"}}
OBJECTS = [
    *application("app", HOST, ADDRESSES, metadata=created(2)),
    *application("app", HOST, ["192.0.2.2"], "other", metadata=created(1)),
    gslb("app", api_version=K8GB, metadata=created(1), ingress={"rules": [rule(WWW, "app")]}),
    gslb("pick", resourceRef={"kind": "Ingress", "matchLabels": {"tier": "web"}}),
    gslb("app", metadata={"ownerReferences": [{"kind": "Ingress", "name": "app"}]}),
    gslb("vms", hosts=[WWW], targets=[{"name": "dc", "addresses": ["198.51.100.1"]}]),
    *map(ingresses.gslb_for, INGRESSES),
    *INGRESSES,
    ingresses.route(backends=[{"namespace": "edge"}]),
    ingresses.gateway(),
    ingresses.gateway(ingresses.listener(hostname=WWW)),
    edited(ingresses.gateway(), "status.conditions", [ingresses.condition("Programmed")]),
    edited(ingresses.gateway(), "spec.allowedListeners", {"namespaces": {"from": "All"}}),
    ingresses.route(parents=[{"kind": "ListenerSet", "name": "extra"}]),
    ingresses.listener_set(),
    ingresses.ingress_route(services=[{"kind": "TraefikService", "name": "split"}]),
    ingresses.traefik_service(weighted={"services": [{"name": "web"}]}),
    service("inner", clusterIP="192.0.2.2", externalIPs=["192.0.2.9"]),
    ingresses.grant(),
    ingresses.istio_gateway(),
    ingresses.istio_balancer(),
    ingresses.TRAEFIK,
    ingresses.EMISSARY,
    ingress("app", WWW, hostnames=["lb.example.net"], metadata=MARKS),
    ingress("web", HOST, ADDRESSES, metadata=MARKS | created(3)),
    endpoint_slice("app", ready=0),
    endpoint_slice("app", name="more", ready=3),
    endpoint_slice("web", name="more"),
    service("web"),
    service("app", type="ExternalName", externalName="app.other"),
    service("app", type="ExternalName", externalName="origin.example.com"),
    dns_endpoint("r", (HOST, "TXT", "x"), (WWW, "CNAME", HOST), namespace="other"),
    dns_endpoint("r", (WWW, "MX", "0 a.b"), namespace="other"),
    host_policy("p", hosts=[HOST], namespaces=["default"], probeNetworks=["10.0.0.0/8"]),
    drain("d", site="us", expires="2030-01-01T00:00:00Z"),
    drain("d", lift=["x"]),
]


def without_counts(views):
    def bare(site):
        backends = tuple(replace(each, ready=0, total=0) for each in site.backends)
        return replace(site, endpoints=0, backends=backends)

    return {
        replace(view, hosts=tuple(replace(host, site=bare(host.site)) for host in view.hosts))
        for view in views
    }


@pytest.mark.parametrize("seed", range(10))
def test_any_history_ends_as_a_fresh_start_would(seed, monkeypatch):
    # Keeping a deleted ingress's hosts is the one intended difference, so it is turned off.
    find = catalog_module.find_candidates
    monkeypatch.setattr(catalog_module, "find_candidates", lambda *args: find(*args[:-1], ()))
    chance, world, present, views = random.Random(seed), World(), {}, {}
    for _ in range(60):
        for obj in chance.sample(OBJECTS, chance.randint(1, 5)):
            if chance.random() < 0.25:
                world.catalog.observe(deletions(obj))
                present.pop(key_of(obj), None)
            else:
                world.catalog.observe(changes(obj))
                present[key_of(obj)] = obj
            views |= {
                key: world.catalog.view(key) for key in world.flush(chance.randint(0, 2)).gslbs
            }
        views |= {key: world.catalog.view(key) for key in world.flush().gslbs}
        fresh = World(*chance.sample(list(present.values()), len(present)))
        assert world.entries == fresh.entries
        assert set(world.catalog.views()) == set(fresh.catalog.views())
        assert without_counts(filter(None, views.values())) == without_counts(fresh.catalog.views())
        assert set(world.catalog.faults()) == set(fresh.catalog.faults())
        assert world.catalog.hostnames == fresh.catalog.hostnames


def paths_in(value, path=()):
    yield path
    members = (
        enumerate(value)
        if isinstance(value, list)
        else value.items()
        if isinstance(value, dict)
        else ()
    )
    for step, member in members:
        yield from paths_in(member, (*path, step))


def spoiled(value, path, junk):
    if not path:
        return junk
    copy = value.copy()
    copy[path[0]] = spoiled(value[path[0]], path[1:], junk)
    return copy


JUNK = [None, "", "\0 é;", -1, 2**70, float("nan"), True, [], [None], [[1]], {}, {"a": {"b": []}}]


def test_junk_in_any_field_of_any_kind_harms_only_its_object():
    bystander = application("safe", f"safe.{ZONE}", ADDRESSES, "safe")
    world = World(*OBJECTS, *bystander)
    claim = world.claim(f"safe.{ZONE}")
    for obj in [*OBJECTS, *(obj for obj, _ in RIGHT)]:
        key = key_of(obj)
        if obj in INGRESSES:
            world.apply(ingresses.gslb_for(obj))
        for path in list(paths_in(obj))[1:]:
            for index, junk in enumerate(JUNK):
                earlier = obj if index % 2 else None  # with a last good version, and without
                world.catalog.observe([Change(key, earlier), Change(key, spoiled(obj, path, junk))])
                update = world.flush()
                assert "gslbdns" not in "".join(each.remedy for each in world.catalog.faults()), (
                    path
                )
                for entry in filter(None, update.entries.values()):
                    assert msgspec.json.decode(msgspec.json.encode(entry), type=Entry) == entry
                list(map(world.catalog.view, update.gslbs))
                assert world.claim(f"safe.{ZONE}") is claim
        world.apply(obj)


@pytest.mark.parametrize(
    ("index", "path"),
    [(0, "metadata.annotations"), (1, "spec.rules"), (1, "status"), (2, "spec"), (3, "endpoints")],
)
def test_a_malformed_object_keeps_its_last_good_version(index, path):
    app = application("app", HOST, ADDRESSES)
    world = World(*app)
    assert world.apply(edited(app[index], path, 7)).entries == {}
    assert f"{key_of(app[index])}: {path}" in world.faults


def test_an_unreadable_gslb_has_a_view_that_says_so():
    broken = edited(gslb("app"), "metadata.labels", 7)
    world = World(broken)
    assert world.reasons(broken) == ["InvalidSpec"]
    world.delete(broken)
    assert (world.view(broken), world.faults) == (None, "")


def test_a_fault_in_a_parser_is_contained(monkeypatch):
    world = World(*application("app", HOST, ADDRESSES))
    monkeypatch.setitem(catalog_module.CATALOG_PARSERS, ("", "Service"), lambda source: 1 / 0)
    assert world.apply(service("app")).entries == {}
    assert "ZeroDivisionError" in world.faults


def test_a_slice_recomputes_only_the_hosts_that_use_it():
    rules = [rule(f"h{n}.{ZONE}", f"s{n}") for n in range(20)]
    routing = edited(ingress("app", HOST, ADDRESSES), "spec.rules", rules)
    world = World(gslb("app"), routing, *(service(f"s{n}") for n in range(20)))
    world.catalog.observe(changes(endpoint_slice("s7")))
    update = world.flush(limit=1)
    assert (list(update.entries), update.busy) == ([ClaimKey(f"h7.{ZONE}")], False)


def test_a_relist_with_nothing_new_makes_no_work():
    present = {key_of(obj): obj for obj in OBJECTS}.values()
    world = World(*present)
    world.catalog.observe(
        changes(*(edited(obj, "metadata.resourceVersion", "2") for obj in present))
    )
    assert world.flush(limit=0) == ({}, frozenset(), False)


def test_a_host_that_moves_between_gslbs_is_never_withdrawn():
    old = application("old", HOST, ADDRESSES)
    world = World(*old)
    world.catalog.observe(deletions(*old) + changes(*application("new", HOST, ADDRESSES)))
    while world.flush(limit=1).busy:
        assert world.hosts == {HOST}
    assert world.claim().owner.name == "new"


@pytest.mark.parametrize("order", [1, -1], ids=["gslbs first", "ingresses first"])
def test_selectors_with_a_common_label_are_not_quadratic(order, monkeypatch):
    tried, matches = [], LabelSelector.matches
    monkeypatch.setattr(LabelSelector, "matches", lambda *args: tried.append(1) or matches(*args))
    labels = [{"tier": "web", "app": f"a{n}"} for n in range(100)]
    gslbs = [
        gslb(each["app"], resourceRef={"kind": "Ingress", "matchLabels": each}) for each in labels
    ]
    ingresses = [
        ingress(each["app"], f"{each['app']}.{ZONE}", metadata={"labels": each}) for each in labels
    ]
    world = World()
    for obj in (gslbs + ingresses)[::order]:
        world.apply(obj)
    assert len(world.hosts) == 100
    assert len(tried) <= 300


def test_no_part_of_a_raw_object_is_kept():
    def parts(obj):
        for path in paths_in(obj):
            part = obj
            for step in path:
                part = part[step]
            if isinstance(part, dict | list):
                yield part

    raw = [part for obj in OBJECTS for part in parts(obj)]
    before = list(map(sys.getrefcount, raw))
    world = World(*OBJECTS)
    assert world.entries
    assert list(map(sys.getrefcount, raw)) == before


def test_deleting_everything_leaves_nothing_behind():
    def size(value, seen):
        if id(value) in seen:
            return 0
        seen.add(id(value))
        if isinstance(value, dict | set):
            return len(value)
        return sum(size(member, seen) for member in getattr(value, "__dict__", {}).values())

    world = World(*OBJECTS)
    assert size(world.catalog, set()) > 100
    world.delete(*OBJECTS)
    assert (world.entries, world.catalog.hostnames) == ({}, set())
    assert size(world.catalog, set()) == 0
