"""Traefik's IngressRoute."""

from collections import defaultdict
from collections.abc import Iterator

from gslbdns.claims.ingresses.interface import HTTP, HTTPS, HostBinding, Present, distinct
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.ingresses.proxied import Proxied
from gslbdns.claims.ingresses.traefik_rules import hosts_of, requests_of
from gslbdns.claims.reading import interned
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

_PROXY = {"app.kubernetes.io/name": "traefik"}


class _Backend(Value, frozen=True):
    name: str
    namespace: str = ""
    kind: str = SERVICE.name
    weight: int = 1


class _Route(Value, frozen=True):
    match: str
    services: tuple[_Backend, ...] = ()


class _Spec(Value, frozen=True):
    routes: tuple[_Route, ...] = ()
    entry_points: tuple[str, ...] = ()
    tls: Present | None = None


def parse_ingress_route(raw: RawObject) -> Proxied:
    metadata, spec = raw.metadata, raw.foreign("spec", _Spec)
    # Traefik's chart turns TLS on for the whole entry point `websecure`.
    liveness_probe = HTTPS if spec.tls is not None or "websecure" in spec.entry_points else HTTP
    namespace = raw.key.namespace
    bindings = [
        each for route in spec.routes for each in _bindings(route, namespace, liveness_probe)
    ]
    return Proxied(
        tuple(bindings), _PROXY, labels=interned(metadata.labels), created=metadata.created
    )


def _bindings(route: _Route, namespace: str, liveness_probe: Check) -> Iterator[HostBinding]:
    used = [each for each in route.services if each.weight > 0]
    backends = distinct(
        key_for(SERVICE, each.namespace or namespace, each.name)
        for each in used
        if each.kind == SERVICE.name
    )
    unfollowed = any(each.kind != SERVICE.name for each in used)
    paths: dict[str | None, list[PathRule]] = defaultdict(list)
    for request in requests_of(route.match) if used else ():
        paths[request.host] += path_rules(
            request.path,
            backends,
            exact=request.matcher == "path",
            # Traefik 2 has expressions in braces where Traefik 3 has PathRegexp.
            regex=request.matcher == "pathregexp" or "{" in request.path,
            last_choice=request.needs_more,
        )
    for host in dict.fromkeys(hosts_of(route.match)):
        own = tuple(paths[host])
        yield HostBinding(
            host, backends, liveness_probe=liveness_probe, paths=own, unfollowed=unfollowed
        )
