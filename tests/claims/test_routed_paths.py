"""A liveness probe asks for a path that the ingress passes to the application."""

import re

import pytest

from gslbdns.claims.ingresses.paths import MAX_PATH, path_rules
from tests.claims import ingresses
from tests.claims.ingresses import REDIRECT, behind, to, virtual_service
from tests.claims.world import ADDRESSES, HOST, ZONE, edited
from tests.lab.objects import backend, ingress, rule

ACME = "/.well-known/acme-challenge/token"
NAMED = f"Host(`{HOST}`)"


def liveness_probe(routing, *objects):
    world = behind(routing, *objects, hosts=[HOST])
    assert world.faults == ""
    return world.claim().liveness_probe


def with_paths(*paths, **spec):
    listed = [{"path": path, "pathType": kind, "backend": backend("app")} for kind, path in paths]
    rules = [{"host": HOST, "http": {"paths": listed}}, *spec.pop("rules", ())]
    return edited(ingress("app", HOST, ADDRESSES), "spec", {"rules": rules, **spec})


def matching(*matches, before=()):
    rules = [{"matches": [each], "backendRefs": [{"name": "app"}]} for each in matches]
    return edited(ingresses.route(), "spec.rules", [*before, *rules])


def at(value, kind="PathPrefix", **more):
    return {"path": {"type": kind, "value": value}, **more}


def by_uri(*matches):
    return virtual_service(http=[{"match": list(matches), "route": [to("app")]}])


@pytest.mark.parametrize(
    ("routing", "path"),
    [
        (with_paths(("Prefix", "/api"), ("Prefix", "/")), "/"),
        (with_paths(("Exact", ACME), ("Exact", "/b.html"), ("Prefix", "/a")), "/b.html"),
        (with_paths(("ImplementationSpecific", "/a(/|$)(.*)"), ("Prefix", "/b")), "/b"),
        (with_paths(("Prefix", "/b"), ("ImplementationSpecific", "/*")), "/"),
        (with_paths(("Prefix", "/api(/|$)(.*)")), "/api/"),
        (with_paths(("Prefix", "/caf é\r\n")), "/caf%20%C3%A9%0D%0A"),
        (with_paths(("Prefix", "/api"), defaultBackend=backend("errors")), "/api"),
        (with_paths(("Prefix", "/api"), defaultBackend=backend("app")), "/"),
        (with_paths(("Exact", ACME)), "/"),
        (matching(at("/", method="POST"), at("/a", headers=[{"name": "x"}]), at("/b")), "/b"),
        (matching(at("/a", queryParams=[{"name": "x"}]), at("/b", method="GET")), "/b"),
        (matching(at("/a", method="POST")), "/a"),
        (matching(at("/v[0-9]+/.*", "RegularExpression")), "/v1/"),
        (matching(at("/app"), before=[REDIRECT]), "/app"),
        (matching(at("/"), before=[REDIRECT | {"matches": [at("/", "Exact")]}]), "/gslbdns-probe"),
        (matching(before=[REDIRECT | {"matches": [at("/old")]}]), "/old"),
        (edited(matching({"method": {"service": "a.B"}}), "kind", "GRPCRoute"), "/"),
        (ingresses.ingress_route(f"{NAMED} && PathPrefix(`/a`)"), "/a"),
        (ingresses.ingress_route(f"(Path(`/a`) || Path(`/b`)) && {NAMED}"), "/a"),
        (
            ingresses.ingress_route(f"Host(`www.{ZONE}`) && Path(`/a`) || {NAMED} && Path(`/b`)"),
            "/b",
        ),
        (
            ingresses.ingress_route(f"{NAMED} && !PathPrefix(`/a`) && !(Path(`/b`) || Path(`/c`))"),
            "/",
        ),
        (ingresses.ingress_route(f"{NAMED} && (Header(`a`, `b`) || Path(`/b`))"), "/b"),
        (
            ingresses.ingress_route(f"{NAMED} && (Method(`PUT`) || Method(`GET`) && Path(`/b`))"),
            "/b",
        ),
        (ingresses.ingress_route(f"{NAMED} && PathRegexp(`^/(shop|cart)/`)"), "/shop/"),
        (ingresses.ingress_route(NAMED + " && Path(`/item/{id:[0-9]+}`)"), "/item/1"),
        (ingresses.ingress_route(NAMED + " && (Path(`/a`) || Path(`/b`))" * 200), "/"),
        (by_uri({"headers": {"a": {"exact": "b"}}}, {"uri": {"prefix": "/a"}}), "/a"),
        (by_uri({"method": {"exact": "PUT"}}, {"uri": {"exact": "/a"}}), "/a"),
        (by_uri({"gateways": ["mesh"]}, {"uri": {"regex": "/a/.+"}}), "/a/a"),
        (ingresses.mapping(prefix="/backend/"), "/backend/"),
        (ingresses.mapping(prefix="/(v1|v2)/.*", prefix_regex=True), "/v1/"),
    ],
)
def test_the_path_is_one_that_is_routed(routing, path):
    assert liveness_probe(routing).path == path


@pytest.mark.parametrize(("own", "path"), [([], "/shop"), (["/shop/cart"], "/shop/cart")])
def test_a_delegate_gets_only_the_paths_that_are_handed_to_it(own, path):
    root = [{"match": [{"uri": {"prefix": "/shop"}}], "delegate": {"name": "inner"}}]
    routes = [{"match": [{"uri": {"prefix": each}} for each in own], "route": [to("app")]}]
    inner = virtual_service("inner", hosts=[], gateways=[], http=routes)
    assert liveness_probe(virtual_service(http=root), inner).path == path


@pytest.mark.parametrize(
    "pattern",
    [
        "/api(/|$)(.*)",
        "/(.*)",
        "/?(.*)",
        "/()(.*)",
        "/(.+)",
        "^/api/?$",
        "(?i)/(?:en|de)/(?P<rest>.*)",
        r"/v\d+/users/[^/]+/\w{3}",
        r"/static/.*\.(css|js)$",
        "/[a-z]{2}(-[A-Z]{2})?/home",
        "/a|/b",
    ],
)
def test_a_path_made_from_an_expression_matches_it(pattern):
    (made,) = path_rules(pattern, (), regex=True)
    assert re.fullmatch(pattern, made.path)


@pytest.mark.parametrize(
    "pattern", ["/(?!admin).*", "/(a", r"/\pL", "api", "/" + "a" * MAX_PATH, "/((a{99}){99}){99}"]
)
def test_no_path_is_made_from_an_expression_that_is_not_understood(pattern):
    assert path_rules(pattern, (), regex=True) == []


@pytest.mark.parametrize(
    ("routing", "every_name"),
    [
        (with_paths(("Prefix", "/")), False),
        (with_paths(("Prefix", "/"), defaultBackend=backend("app")), True),
        (with_paths(("Prefix", "/"), defaultBackend=backend("errors")), False),
        (with_paths(("Prefix", "/api"), rules=[rule("", "app")]), True),
        (with_paths(("Prefix", "/"), rules=[rule("", "errors", "app")]), False),
        (ingress("app", "", ADDRESSES), True),
        (ingress("app", f"*.{ZONE}", ADDRESSES), False),
        (ingresses.route(), False),
        (ingresses.route(hostnames=[]), True),
        (virtual_service(), False),
        (virtual_service(hosts=["*"]), True),
        (ingresses.ingress_route(), False),
        (ingresses.ingress_route("PathPrefix(`/a`)"), True),
        (ingresses.ingress_route("HostRegexp(`.+`)"), True),
        (ingresses.ingress_route(f"HostRegexp(`.+\\.{ZONE}`)"), False),
        (ingresses.mapping(hostname=HOST), False),
        (ingresses.mapping(hostname="*"), True),
        (ingresses.mapping(host="app.*", host_regex=True), False),
    ],
)
def test_an_ingress_may_pass_every_name_to_the_application(routing, every_name):
    assert liveness_probe(routing).routes_every_name is every_name


def test_a_listener_with_a_hostname_does_not_pass_every_name():
    narrow = ingresses.gateway(ingresses.listener(hostname=f"*.{ZONE}"))
    assert not liveness_probe(ingresses.route(hostnames=[]), narrow).routes_every_name


def test_equal_checks_are_held_once():
    assert liveness_probe(with_paths(("Prefix", "/a"))) is liveness_probe(matching(at("/a")))
