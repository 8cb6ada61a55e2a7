"""gslbdns answers with a site exactly when a real Traefik there serves the host.

The CRDs have no schemas, so the objects spell out the defaults that Traefik expects.
"""

from contextlib import ExitStack

import pytest

from tests.claims.ingresses import GATEWAY_API, ingress_route, listener, traefik_service
from tests.claims.world import edited
from tests.controller.plane import CRDS, Plane
from tests.lab.netns import private_network
from tests.lab.objects import backend, endpoint_slice, gslb, load_balancer, resource, service
from tests.lab.replica import ZONE
from tests.lab.traefik import Traefik, get
from tests.lab.waiting import wait_for
from tests.scenarios.sites import App, Pod

PUBLIC, PRIVATE, STANDBY, POD = "203.0.113.1", "10.0.0.1", "203.0.113.9", "10.1.0.1"
NAMES = ["ingress", "error-page", "split", "outer", "route", "redirect", "rejected"]
GROUP = GATEWAY_API.partition("/")[0]
KINDS = {
    "traefik.io": "IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP "
    "ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService",
    GROUP: "GatewayClass Gateway HTTPRoute GRPCRoute TLSRoute ReferenceGrant BackendTLSPolicy",
}


def crd(group, kind):
    plural = kind.lower().replace("policy", "policie").replace("class", "classe") + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = ["v1", "v1beta1"] if group == GROUP else ["v1alpha1"]
    common = {"served": True, "schema": schema, "subresources": {"status": {}}}
    spec = {
        "group": group,
        "scope": "Cluster" if kind == "GatewayClass" else "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [common | {"name": name, "storage": name == names[0]} for name in names],
    }
    approved = {"annotations": {"api-approved.kubernetes.io": "unapproved"}}
    api, name = "apiextensions.k8s.io/v1", f"{plural}.{group}"
    return resource(api, "CustomResourceDefinition", name, "", metadata=approved, spec=spec)


class TraefikCluster(Plane):
    """A public and a private Traefik, and a replica whose hosts fail over to STANDBY."""

    def deploy(self):
        self.start(CRDS, *(crd(g, kind) for g, kinds in KINDS.items() for kind in kinds.split()))
        pod = Pod(POD, "eu", [App(name, "/", "/", {}) for name in NAMES])
        self.callback(pod.stop)
        gateway_flags = [f"--providers.kubernetesGateway.statusAddress.ip={PUBLIC}"]
        for name, address, flags in [
            ("traefik-inner", PRIVATE, ["--providers.kubernetesIngress.ingressClass=inner"]),
            ("traefik-outer", PUBLIC, gateway_flags),
        ]:
            labels = {"labels": {"app.kubernetes.io/name": "traefik"}}
            ports = [{"name": "web", "port": 80}]
            [made] = self.apply(service(name, type="LoadBalancer", ports=ports, metadata=labels))
            self.client.patch_status(made, load_balancer([address]))
            flags.append(f"--providers.kubernetesCRD.ingressClass={name}")
            self.callback(Traefik(self.cluster, address, *flags).kill)
        controller = {"controllerName": "traefik.io/gateway-controller"}
        allowed = {"allowedRoutes": {"namespaces": {"from": "Same"}}}
        listeners = [listener(**allowed), listener(name="closed", port=81, **allowed)]
        spec = {"gatewayClassName": "traefik", "listeners": listeners}
        self.apply(
            resource(GATEWAY_API, "GatewayClass", "traefik", "", spec=controller),
            resource(GATEWAY_API, "Gateway", "edge", spec=spec),
        )
        self.dns = self.enter_context(self.replica())

    def pods(self, name, ready=True):
        conditions = {"ready": ready, "serving": ready, "terminating": False}
        endpoints = [{"addresses": [POD], "conditions": conditions}]
        self.apply(service(name), endpoint_slice(name) | {"endpoints": endpoints})

    def publish(self, name, routing):
        routing = edited(routing, "metadata.name", name)
        self.owner = gslb(
            name,
            resourceRef={"kind": routing["kind"], "name": name},
            strategy={"type": "failover", "primaryGeoTag": "eu"},
            targets=[{"name": "standby", "addresses": [STANDBY]}],
        )
        self.host = f"{name}.{ZONE}"
        self.apply(routing, self.owner)

    def expect(self, statuses, answer):
        wait_for(lambda: get(PUBLIC, self.host, "/")[0] in statuses, str(statuses), ignore=OSError)
        self.dns.expect(self.host, {answer})

    def follows_the_pods(self, name):
        self.pods(name)
        self.expect({200}, PUBLIC)
        self.pods(name, ready=False)
        self.expect({404, 500, 503}, STANDBY)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ExitStack() as stack:
        stack.enter_context(private_network()).add(PUBLIC, PRIVATE, POD)
        plane = stack.enter_context(TraefikCluster(tmp_path_factory.mktemp("plane")))
        plane.deploy()
        yield plane


def ingress(name, **spec):
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend(name)}]
    rules = [{"host": f"{name}.{ZONE}", "http": {"paths": paths}}]
    outer = {"annotations": {"kubernetes.io/ingress.class": "traefik"}}
    return resource(
        "networking.k8s.io/v1", "Ingress", name, metadata=outer, spec={"rules": rules, **spec}
    )


def outer_route(name, **backend):
    services = [{"name": name, **backend}]
    fields = {"entryPoints": ["web"], "ingressClassName": "traefik-outer"}
    return ingress_route(f"Host(`{name}.{ZONE}`)", services, **fields)


def http_route(name, section="http", **rule):
    parent = {"group": GROUP, "kind": "Gateway", "name": "edge", "sectionName": section}
    target = {"group": "", "kind": "Service", "name": name, "port": 80, "weight": 1}
    matches = [{"path": {"type": "PathPrefix", "value": "/"}}]
    rules = [{"matches": matches, **(rule or {"backendRefs": [target]})}]
    spec = {"parentRefs": [parent], "hostnames": [f"{name}.{ZONE}"], "rules": rules}
    return resource(GATEWAY_API, "HTTPRoute", name, spec=spec)


def test_an_ingress(plane):
    plane.publish("ingress", ingress("ingress"))
    plane.follows_the_pods("ingress")


def test_an_ingress_route_is_answered_with_the_traefik_of_its_class(plane):
    plane.publish("outer", outer_route("outer"))
    plane.pods("outer")
    plane.expect({200}, PUBLIC)
    assert get(PRIVATE, plane.host, "/")[0] == 404
    plane.follows_the_pods("outer")


def test_an_ingress_route_through_a_traefik_service(plane):
    plane.apply(traefik_service(weighted={"services": [{"name": "behind", "port": 80}]}))
    plane.publish("split", outer_route("split", kind="TraefikService"))
    plane.follows_the_pods("behind")


def test_an_http_route_is_served_beside_an_invalid_listener(plane):
    plane.publish("route", http_route("route"))
    plane.follows_the_pods("route")


def test_an_http_route_that_only_redirects(plane):
    redirect = {"hostname": "www.example.com", "statusCode": 302}
    filters = [{"type": "RequestRedirect", "requestRedirect": redirect}]
    plane.publish("redirect", http_route("redirect", filters=filters))
    plane.expect({302}, PUBLIC)


def test_an_http_route_on_a_listener_that_traefik_rejects(plane):
    plane.pods("rejected")
    plane.publish("rejected", http_route("rejected", "closed"))
    plane.until_reason(plane.owner, "HostNotRouted", "Accepted")
    plane.expect({404}, STANDBY)
    explanation = str(plane.dns.system(f"hosts/{plane.host}"))
    assert "does not serve the host" in explanation
    assert "Accepted=False" in explanation
    plane.publish("rejected", http_route("rejected"))
    plane.expect({200}, PUBLIC)


def test_an_http_route_to_a_kind_that_traefik_does_not_know(plane):
    pool = {"group": "example.com", "kind": "Pool", "name": "pool", "port": 80, "weight": 1}
    plane.publish("pool", http_route("pool", backendRefs=[pool]))
    plane.until_reason(plane.owner, "BackendNotFound", "Accepted")
    plane.expect({500}, STANDBY)


def test_an_error_page_does_not_keep_a_dead_site_in(plane):
    """It comes last, because Traefik's default backend takes every unrouted host."""
    plane.pods("sorry")
    routing = ingress("error-page", defaultBackend=backend("sorry"))
    plane.publish("error-page", routing)
    plane.pods("error-page")
    plane.expect({200}, PUBLIC)
    plane.pods("error-page", ready=False)
    plane.expect({200}, STANDBY)
