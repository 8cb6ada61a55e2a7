"""What a site says beyond its addresses and readiness, and which sites need no pods."""

import pytest

from gslbdns.model.entries import Backend
from gslbdns.model.keys import RecordsKey
from tests.claims import ingresses
from tests.claims.ingresses import REDIRECT, behind
from tests.claims.world import ADDRESSES, HOST, World, edited
from tests.lab.objects import (
    application,
    dns_endpoint,
    endpoint_slice,
    gslb,
    ingress,
    key_of,
    service,
)

GSLB, INGRESS, SERVICE, SLICE = APP = application("app", HOST, ADDRESSES)
TWO = ingress("app", HOST, ADDRESSES, services=["app", "other"])
NGINX_REDIRECT = "nginx.ingress.kubernetes.io/permanent-redirect"
REDIRECTING = edited(INGRESS, "metadata.annotations", {NGINX_REDIRECT: "https://a.example"})
IDLE = {"backendRefs": [{"name": "app", "weight": 0}]}
UNREADY = endpoint_slice("app", ready=0)


def alias(target, name="app"):
    return service(name, type="ExternalName", externalName=target)


def to_resource(kind):
    resource = {"resource": {"apiGroup": "example.com", "kind": kind, "name": "assets"}}
    return edited(INGRESS, "spec.rules.0.http.paths.0.backend", resource)


def with_rules(*rules):
    return edited(ingresses.route(), "spec.rules", list(rules))


def to_hostname(name):
    return ingresses.route(
        backends=[{"group": "networking.istio.io", "kind": "Hostname", "name": name}]
    )


def test_a_site_names_its_load_balancer():
    site = World(*APP, ingress("app", HOST, hostnames=["lb.example.net"])).site()
    assert (site.hostnames, site.blank) == (("lb.example.net",), False)


@pytest.mark.parametrize(
    ("routing", "holder"),
    [
        (INGRESS, INGRESS),
        (service("app", addresses=ADDRESSES), service("app", addresses=ADDRESSES)),
        (ingresses.route(), ingresses.gateway()),
        (ingresses.virtual_service(), ingresses.istio_balancer()),
        (ingresses.ingress_route(), ingresses.TRAEFIK),
        (ingresses.mapping(), ingresses.EMISSARY),
    ],
    ids=lambda obj: obj["kind"],
)
def test_a_status_with_no_address_is_blank(routing, holder):
    world = behind(routing, SERVICE, SLICE, holder, hosts=[HOST])
    assert not world.site().blank
    world.apply(edited(holder, "status", {}))
    assert (world.site().blank, world.site().ready, world.site().addresses) == (True, True, ())


@pytest.mark.parametrize(
    "objects",
    [
        [edited(GSLB, "spec.hosts", [HOST])],
        [edited(GSLB, "spec.hosts", [HOST]), ingress("app", f"www.{HOST}")],
        [GSLB, ingress("app", HOST, hostnames=[HOST])],
        [edited(GSLB, "metadata.annotations", {"k8gb.io/exposed-ip-addresses": "x"}), INGRESS],
    ],
    ids=["no ingress", "not routed", "its own name", "a wrong annotation"],
)
def test_other_sites_with_no_address_are_not_blank(objects):
    site = World(SERVICE, SLICE, *objects).site()
    assert (site.addresses, site.blank) == ((), False)


@pytest.mark.parametrize(
    ("objects", "policy", "incomplete"),
    [
        ([], "Any", True),
        ([INGRESS, SLICE], "Any", True),
        ([INGRESS, SERVICE], "Any", True),
        ([INGRESS, SERVICE, UNREADY], "Any", False),
        ([TWO, SERVICE, SLICE], "Any", False),
        ([TWO, SERVICE, SLICE], "All", True),
        ([TWO, SERVICE, UNREADY], "Any", True),
        ([TWO, SERVICE, UNREADY], "All", False),
        ([ingress("app", f"www.{HOST}")], "Any", False),
        ([INGRESS, alias("web.shop.svc.cluster.local")], "Any", True),
        ([INGRESS, alias("web.shop.svc.clusterset.local")], "Any", False),
    ],
)
def test_a_site_is_incomplete_where_an_absent_object_could_make_it_ready(
    objects, policy, incomplete
):
    owner = edited(gslb("app", serviceHealthPolicy=policy), "spec.hosts", [HOST])
    assert World(owner, *objects).site().incomplete is incomplete


@pytest.mark.parametrize(
    "routing",
    [
        ingresses.route(parents=[{"name": "absent"}]),
        ingresses.route(backends=[{"namespace": "edge"}]),
        ingresses.virtual_service(gateways=["absent"]),
        ingresses.virtual_service(http=[{"delegate": {"name": "absent"}}]),
    ],
    ids=["Gateway", "ReferenceGrant", "Istio's Gateway", "delegate"],
)
def test_a_site_is_incomplete_without_an_object_that_its_ingress_needs(routing):
    site = behind(routing, SERVICE, SLICE).site()
    assert (site.ready, site.incomplete) == (False, True)


@pytest.mark.parametrize(
    "objects",
    [
        [INGRESS, alias("origin.example.com")],
        [INGRESS, alias("Example.com.")],
        [INGRESS, alias("next", "app"), alias("origin.example.com", "next")],
        [to_resource("StorageBucket")],
        [with_rules(REDIRECT)],
        [to_hostname("origin.example.com")],
        [ingresses.virtual_service(http=[{"redirect": {"authority": "a.example"}}])],
        [ingresses.virtual_service(http=[{"directResponse": {"status": 200}}])],
        [ingresses.mapping(hostname=HOST, host_redirect=True, service="a.example")],
        [ingresses.mapping(hostname=HOST, service="https://httpbin.org:443")],
        [ingresses.virtual_service(http=[{"route": [ingresses.to("example.com")]}])],
        [ingresses.ingress_route(services=[{"name": "noop@internal", "kind": "TraefikService"}])],
        [with_rules({"filters": [{"type": "ExtensionRef"}]})],
        [REDIRECTING],
        [edited(REDIRECTING, "spec.ingressClassName", "public")],
        [with_rules(IDLE, {"backendRefs": [{"kind": "ServiceImport", "name": "app"}]})],
        [INGRESS, alias("shop.eu.svc.example.com")],
        [INGRESS, alias("web.shop.svc.clusterset.local")],
        [with_rules(REDIRECT, {"backendRefs": [{"kind": "ServiceImport", "name": "app"}]})],
        [
            ingresses.virtual_service(
                http=[{"redirect": {}}, {"route": [ingresses.to("a.example.com")]}]
            )
        ],
    ],
)
def test_a_site_that_needs_no_pods_is_ready(objects):
    world = behind(*objects)
    site = world.site()
    assert (site.ready, site.podless, site.incomplete) == (True, True, False)
    assert (site.addresses, world.reasons(GSLB)) == (ADDRESSES, [])


@pytest.mark.parametrize(
    "objects",
    [
        [INGRESS, alias("app")],
        [INGRESS, alias("web.default")],
        [INGRESS, alias("web.shop.svc")],
        [INGRESS, alias("web-0.web.shop.svc.cluster.local")],
        [TWO, alias("origin.example.com")],
        [to_resource("TraefikService")],
        [with_rules({})],
        [INGRESS, alias("web.shop.svc.k8s.corp")],
        [with_rules(IDLE | {"filters": [{"type": "ExtensionRef"}]})],
        [with_rules(REDIRECT, IDLE)],
        [edited(REDIRECTING, "spec.ingressClassName", "traefik")],
        [with_rules(REDIRECT, {"backendRefs": [{"name": "app", "namespace": "edge"}]})],
        [edited(with_rules(REDIRECT), "spec.parentRefs", [{"name": "absent"}])],
        [to_hostname("web.shop.svc.cluster.local")],
        [ingresses.virtual_service(http=[{"redirect": {}}, {"delegate": {"name": "absent"}}])],
        [
            ingresses.ingress_route(services=[{}, {"name": "split", "kind": "TraefikService"}]),
            alias("origin.example.com"),
        ],
    ],
)
def test_a_site_that_may_have_pods_is_not_ready_without_them(objects):
    site = behind(*objects).site()
    assert (site.ready, site.podless) == (False, False)


@pytest.mark.parametrize("policy", ["Any", "All"])
@pytest.mark.parametrize(
    "objects",
    [
        [TWO, alias("origin.example.com", "other")],
        [with_rules(REDIRECT, {"backendRefs": [{"name": "app"}]})],
    ],
)
def test_a_site_that_also_has_pods_goes_by_them(objects, policy):
    world = behind(*objects, SERVICE, SLICE, serviceHealthPolicy=policy)
    assert (world.site().ready, world.site().podless) == (True, False)
    world.apply(UNREADY)
    assert not world.site().ready


@pytest.mark.parametrize(
    "name", ["scaler.autoscale.svc.cluster.local", "scaler.autoscale", "a-0.scaler.autoscale.svc"]
)
def test_an_external_name_in_the_cluster_is_followed_to_its_pods(name):
    world = World(GSLB, INGRESS, alias(name))
    world.apply(service("scaler", "autoscale"), endpoint_slice("scaler", 2, 0, "autoscale"))
    site = world.site()
    assert (site.ready, site.podless) == (True, False)
    assert site.backends == (Backend("autoscale", "scaler", 2, 2),)
    world.apply(endpoint_slice("scaler", 0, 2, "autoscale"))
    assert not world.site().ready


def test_a_change_of_counts_alone_changes_the_claim_and_no_status():
    world = World(*APP)
    update = world.apply(endpoint_slice("app", ready=2, unready=1))
    assert (world.site().endpoints, update.gslbs) == (2, set())
    assert world.apply(UNREADY).gslbs == {key_of(GSLB)}


def test_static_records_name_the_namespaces_that_give_them():
    def text(namespace):
        return dns_endpoint("r", (HOST, "TXT", "same"), namespace=namespace)

    world = World(text("default"), text("other"))
    assert world.entries[RecordsKey(HOST)].namespaces == ("default",)
    world.apply(text("gslbdns"))
    assert world.entries[RecordsKey(HOST)].namespaces == ("default", "gslbdns")


@pytest.mark.parametrize(
    ("statuses", "explicit", "follows"),
    [([], False, True), (["200-399"], True, False), (["200"], False, False)],
)
def test_statuses_are_marked_explicit_only_where_they_equal_the_default(
    statuses, explicit, follows
):
    probe = World(*APP, gslb("app", probe={"statuses": statuses})).claim().policy.probe
    assert (probe.explicit_statuses, probe.follows_redirect) == (explicit, follows)
