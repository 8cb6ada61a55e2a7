"""Parses Traefik's IngressRoute."""

from collections import defaultdict
from collections.abc import Iterator

from gslbdns.claims.ingresses.interface import HTTP, HTTPS, HostBinding, PresentField, distinct
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.ingresses.service import ProxiedIngress
from gslbdns.claims.ingresses.traefik_rules import hosts_of, requests_of
from gslbdns.claims.selectors import interned
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

_PROXY_LABELS = {"app.kubernetes.io/name": "traefik"}


class _TraefikBackend(Value, frozen=True):
    name: str
    namespace: str = ""
    kind: str = SERVICE.name
    weight: int = 1


class _TraefikRoute(Value, frozen=True):
    match: str
    services: tuple[_TraefikBackend, ...] = ()


class _IngressRouteSpec(Value, frozen=True):
    routes: tuple[_TraefikRoute, ...] = ()
    entry_points: tuple[str, ...] = ()
    tls: PresentField | None = None


def parse_ingress_route(raw: RawObject) -> ProxiedIngress:
    metadata, spec = raw.metadata, raw.foreign("spec", _IngressRouteSpec)
    # Traefik's Helm chart enables TLS for the whole entry point `websecure`.
    probe = HTTPS if spec.tls is not None or "websecure" in spec.entry_points else HTTP
    bindings = tuple(b for route in spec.routes for b in _bindings(route, raw.key.namespace, probe))
    return ProxiedIngress(
        bindings, _PROXY_LABELS, labels=interned(metadata.labels), created=metadata.created
    )


def _bindings(route: _TraefikRoute, namespace: str, probe: Check) -> Iterator[HostBinding]:
    used = [each for each in route.services if each.weight > 0]
    backends = distinct(
        key_for(SERVICE, each.namespace or namespace, each.name)
        for each in used
        if each.kind == SERVICE.name
    )
    unknown = any(each.kind != SERVICE.name for each in used)
    paths: dict[str | None, list[PathRule]] = defaultdict(list)
    for request in requests_of(route.match) if used else ():
        paths[request.host] += path_rules(
            request.path,
            backends,
            exact=request.matcher == "path",
            # Traefik 2 writes regular expressions in braces, and Traefik 3 uses PathRegexp.
            regex=request.matcher == "pathregexp" or "{" in request.path,
            last_choice=request.has_conditions,
        )
    for host in dict.fromkeys(hosts_of(route.match)):
        own = tuple(paths[host])
        yield HostBinding(host, backends, liveness_probe=probe, paths=own, unknown_backend=unknown)
