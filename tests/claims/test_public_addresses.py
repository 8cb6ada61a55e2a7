"""A site has the address of the proxy that serves it, or none."""

import pytest

from tests.claims.ingresses import (
    EMISSARY,
    behind,
    gateway,
    gslb_for,
    ingress_route,
    istio_balancer,
    istio_gateway,
    mapping,
    route,
    virtual_service,
)
from tests.claims.world import ADDRESSES, HOST, World, created, edited
from tests.lab.objects import endpoint_slice, gslb, ingress, service

PODS = service("app"), endpoint_slice("app")
PRIVATE = ("10.0.0.7",)
PROXY = service("proxy", "edge", clusterIP="10.96.0.7", clusterIPs=["10.96.0.7", "fd00::7"])


def published(routing, *objects, owner=None):
    owner = owner or gslb_for(routing)
    world = World(owner, routing, *PODS, *objects)
    assert world.faults == ""
    site = world.site()
    return site.addresses + site.hostnames, world.reasons(owner)[:1]


@pytest.mark.parametrize(
    "address",
    ["edge.shop.svc.cluster.local", "edge.shop.svc", "proxy.edge.svc.corp.example", "10.96.0.7"],
)
def test_what_only_the_cluster_can_reach_is_not_published(address):
    assert published(route(), gateway(address=address), PROXY) == ((), ["InternalAddress"])


def test_a_cluster_ip_in_an_ingresss_status_is_left_out_and_the_rest_stays():
    both = ingress("app", HOST, ["fd00::7", *ADDRESSES])
    assert published(both, PROXY) == (ADDRESSES, [])


def test_a_public_name_that_only_looks_like_a_services_is_kept():
    name = "lb.prod.svc.example.com"
    assert published(route(), gateway(address=name))[0] == (name,)


def test_a_cluster_ip_is_published_on_request():
    owner = gslb("app", metadata={"annotations": {"k8gb.io/exposed-ip-addresses": "10.96.0.7"}})
    assert published(ingress("app", HOST, ["10.96.0.7"]), PROXY, owner=owner) == (
        ("10.96.0.7",),
        [],
    )


@pytest.mark.parametrize("kind", ["LoadBalancer", "NodePort", "ClusterIP"])
def test_external_ips_stand_in_for_a_load_balancer(kind):
    bare = istio_balancer(addresses=(), type=kind, externalIPs=list(ADDRESSES))
    assert published(virtual_service(), istio_gateway(), bare) == (ADDRESSES, [])
    own = service("app", type=kind, externalIPs=list(ADDRESSES))
    assert World(gslb_for(own, hosts=[HOST]), own).site().addresses == ADDRESSES


def test_a_load_balancer_comes_before_external_ips():
    both = istio_balancer(externalIPs=list(PRIVATE))
    assert published(virtual_service(), istio_gateway(), both) == (ADDRESSES, [])


def traefik(name, addresses, *ports, day=1, chart="traefik", protocol="TCP", release=""):
    """A Service as Traefik's chart makes it."""
    labels = {
        "app.kubernetes.io/name": chart,
        "app.kubernetes.io/instance": f"{release or name}-edge",
    }
    named = [{"name": each, "port": 443, "protocol": protocol} for each in ports or ["websecure"]]
    metadata = {"labels": labels} | created(day)
    return service(name, "edge", addresses=addresses, ports=named, metadata=metadata)


INNER, OUTER = traefik("traefik-inner", PRIVATE), traefik("traefik-outer", ADDRESSES, day=5)
SECURE = ingress_route(entryPoints=["websecure"])
BY_FIELD = edited(SECURE, "spec.ingressClassName", "traefik-outer")
BY_ANNOTATION = edited(
    SECURE, "metadata.annotations", {"kubernetes.io/ingress.class": "traefik-outer"}
)
DEFAULT_CLASS = edited(SECURE, "spec.ingressClassName", "traefik")
FOUND, IN_DOUBT = (ADDRESSES, []), ((), ["AmbiguousAddress"])


@pytest.mark.parametrize(
    ("routing", "services", "expected"),
    [
        (SECURE, [traefik("rke2-traefik", ADDRESSES, chart="rke2-traefik")], FOUND),
        (BY_FIELD, [INNER, OUTER], FOUND),
        (BY_ANNOTATION, [INNER, OUTER], FOUND),
        (BY_FIELD, [INNER, traefik("edge", ADDRESSES, release="traefik-outer")], FOUND),
        (BY_FIELD, [traefik("traefik", ADDRESSES)], FOUND),
        (BY_FIELD, [INNER, traefik("traefik-outer", ())], ((), ["NoAddress"])),
        (edited(SECURE, "spec.ingressClassName", "public"), [INNER, OUTER], IN_DOUBT),
        (SECURE, [INNER, OUTER], IN_DOUBT),
        (BY_FIELD, [INNER], IN_DOUBT),
        (SECURE, [INNER, traefik("by-hand", ADDRESSES, "https")], IN_DOUBT),
        (edited(SECURE, "spec.ingressClassName", "outer"), [INNER, OUTER], FOUND),
        (DEFAULT_CLASS, [INNER, traefik("rke2-traefik", ADDRESSES), traefik("traefik", ())], FOUND),
        (DEFAULT_CLASS, [OUTER], FOUND),
        (DEFAULT_CLASS, [traefik("rke2-traefik", PRIVATE), traefik("traefik", ADDRESSES)], FOUND),
        (DEFAULT_CLASS | {"metadata": SECURE["metadata"] | created(3)}, [INNER, OUTER], IN_DOUBT),
        (BY_FIELD, [traefik("prod-traefik", ADDRESSES)], FOUND),
        (SECURE, [traefik("traefik-inner", PRIVATE, "private"), OUTER], FOUND),
        (SECURE, [traefik("traefik-udp", PRIVATE, protocol="UDP"), OUTER], FOUND),
        (SECURE, [traefik("traefik-metrics", (), "metrics"), OUTER], FOUND),
        (SECURE, [traefik("same-address", ADDRESSES), OUTER], FOUND),
        (SECURE, [traefik("by-hand", ADDRESSES, "http", "https")], FOUND),
        (ingress_route(entryPoints=["private"]), [OUTER], ((), ["EntryPointNotExposed"])),
    ],
)
def test_a_traefik_is_matched_by_class_and_entry_point(routing, services, expected):
    assert published(routing, *services) == expected


def test_a_route_of_a_class_never_falls_back_on_the_older_traefik():
    routing = edited(SECURE, "spec.ingressClassName", "public")
    routing["metadata"] |= created(3)
    assert published(routing, INNER, OUTER) == IN_DOUBT


@pytest.mark.parametrize(
    ("routing", "real"),
    [(virtual_service(), istio_balancer()), (mapping(hostname=HOST), EMISSARY), (SECURE, OUTER)],
)
@pytest.mark.parametrize(("day", "addresses"), [(2, ADDRESSES), (4, ())])
def test_a_second_proxy_casts_doubt_unless_it_is_newer_than_the_route(
    routing, real, day, addresses
):
    second = edited(real, "status.loadBalancer.ingress", [{"ip": PRIVATE[0]}])
    second["metadata"] |= {"namespace": "aaa"} | created(3)
    real, routing = (
        o | {"metadata": o["metadata"] | created(d)} for o, d in [(real, 1), (routing, day)]
    )
    world = World(gslb_for(routing), routing, *PODS, istio_gateway(), real, second)
    assert world.site().addresses == addresses
    assert world.reasons(gslb_for(routing))[0] == "AmbiguousAddress"
    world.configure(exposed_addresses=ADDRESSES)
    assert (world.site().addresses, world.reasons(gslb_for(routing))) == (ADDRESSES, [])


@pytest.mark.parametrize(("day", "expected"), [(7, ADDRESSES), (5, ())])
def test_services_that_share_an_address_cast_no_doubt_on_each_other(day, expected):
    routing = SECURE | {"metadata": SECURE["metadata"] | created(6)}
    shared = traefik("same-address", ADDRESSES), OUTER
    assert published(routing, *shared) == FOUND
    other = traefik("other", PRIVATE, day=day)
    assert published(routing, *shared, other) == (expected, ["AmbiguousAddress"])


@pytest.mark.parametrize(
    ("api_version", "found"),
    [("traefik.containo.us/v1alpha1", True), ("", True), ("traefik.io/v1alpha1", False)],
)
def test_traefik_2s_api_group_is_read(api_version, found):
    old = SECURE | {"apiVersion": "traefik.containo.us/v1alpha1"}
    reference = {"apiVersion": api_version, "kind": "IngressRoute", "name": "app"}
    world = behind(old, *PODS, gslb("app", resourceRef=reference, hosts=[HOST]))
    assert (world.faults, world.site().ready) == ("", found)
