"""Traefik's IngressRoute."""

from collections import defaultdict
from collections.abc import Iterator

from gslbdns.manifests.doors.door import HTTP, HTTPS, Entrance, distinct
from gslbdns.manifests.doors.paths import PathRule, path_rules
from gslbdns.manifests.doors.proxied import Proxied
from gslbdns.manifests.doors.traefik_rules import hosts_of, requests_of
from gslbdns.manifests.kinds import SERVICE, key_for
from gslbdns.manifests.reading import Source, shared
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


class _Tls(Value, frozen=True):
    pass


class _Spec(Value, frozen=True):
    routes: tuple[_Route, ...] = ()
    entry_points: tuple[str, ...] = ()
    tls: _Tls | None = None


def read_ingress_route(source: Source) -> Proxied:
    metadata, spec = source.metadata, source.foreign("spec", _Spec)
    # Traefik's chart turns TLS on for the whole entry point `websecure`.
    lifesign = HTTPS if spec.tls is not None or "websecure" in spec.entry_points else HTTP
    namespace = source.key.namespace
    entrances = [each for route in spec.routes for each in _entrances(route, namespace, lifesign)]
    return Proxied(
        tuple(entrances), _PROXY, labels=shared(metadata.labels), created=metadata.created
    )


def _entrances(route: _Route, namespace: str, lifesign: Check) -> Iterator[Entrance]:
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
        yield Entrance(host, backends, lifesign=lifesign, paths=own, unfollowed=unfollowed)
