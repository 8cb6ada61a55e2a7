"""Istio: a VirtualService, its Gateways, and the Services in front of their pods."""

from collections.abc import Iterator

from msgspec import field
from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HostBinding,
    IngressKind,
    Layout,
    Present,
    distinct,
    host_pattern,
    intersection,
    service_at,
)
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.ingresses.service import ServiceSummary, find_balancer
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Resource, interned
from gslbdns.kube.kinds import ISTIO_GATEWAY, VIRTUAL_SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

MAX_STEPS = 200_000
"""Comparisons of a VirtualService's hosts with its Gateways'."""
_MESH = "mesh"


class _Port(Value, frozen=True):
    number: int = 0
    protocol: str = ""


class _Tls(Value, frozen=True):
    mode: str = "PASSTHROUGH"


class _Server(Value, frozen=True):
    port: _Port = _Port()
    hosts: tuple[str, ...] = ()
    tls: _Tls = _Tls()

    def hosts_for(self, namespace: str, own: str) -> Iterator[str]:
        """A host may be written `namespace/name`, to admit one namespace's VirtualServices."""
        for text in self.hosts:
            scope, _, name = text.rpartition("/")
            pattern = host_pattern(name)
            if pattern is not None and (own if scope == "." else scope) in ("", "*", namespace):
                yield pattern

    def liveness_probe(self, service: ServiceSummary | None) -> Check | None:
        # The number is the Service's port or, in older manifests, the pod's.
        number, ports = self.port.number, service.ports if service else ()
        if all(each.port != number for each in ports):
            number = next((each.port for each in ports if each.target_port == number), number)
        protocol = self.port.protocol.upper()
        if protocol == "UDP" or not 0 < number < 65536:
            return None
        if protocol == "HTTPS" and self.tls.mode == "SIMPLE":
            return Check("HTTPS", number)
        return Check("HTTP" if protocol == "HTTP" else "TCP", number)


class _GatewaySpec(Value, frozen=True):
    selector: dict[str, str] = field(default_factory=dict)
    servers: tuple[_Server, ...] = ()


class IstioGateway(Resource, frozen=True):
    spec: _GatewaySpec


def parse_istio_gateway(raw: RawObject) -> IstioGateway:
    return IstioGateway(raw.foreign("spec", _GatewaySpec))


class _Destination(Value, frozen=True):
    host: str


class _Share(Value, frozen=True):
    destination: _Destination
    weight: int = 0


class _Text(Value, frozen=True):
    exact: str = ""
    prefix: str = ""
    regex: str = ""


class _Match(Value, frozen=True):
    gateways: tuple[str, ...] = ()
    uri: _Text = _Text()
    method: _Text = _Text("GET")
    authority: Present | None = None
    scheme: Present | None = None
    port: int = 0
    headers: dict[str, Present] = field(default_factory=dict)
    query_params: dict[str, Present] = field(default_factory=dict)

    @property
    def needs_more(self) -> bool:
        """Than a GET with the right path."""
        narrowed = self.authority or self.scheme or self.port or self.headers or self.query_params
        return bool(narrowed) or self.method.exact != "GET"


class _Delegate(Value, frozen=True):
    name: str = ""
    namespace: str = ""


class _Route(Value, frozen=True):
    match: tuple[_Match, ...] = ()
    route: tuple[_Share, ...] = ()
    delegate: _Delegate | None = None
    redirect: Present | None = None
    direct_response: Present | None = None

    @property
    def is_podless(self) -> bool:
        return bool(self.redirect or self.direct_response) and not self.route

    @property
    def is_internal(self) -> bool:
        return bool(self.match) and all(each.gateways == (_MESH,) for each in self.match)

    @property
    def shares(self) -> tuple[_Share, ...]:
        """Those that get traffic. A lone destination needs no weight."""
        return tuple(each for each in self.route if each.weight > 0) or self.route

    def services(self, namespace: str) -> list[Key | None]:
        """None for a destination that is not a Service."""
        return [service_at(share.destination.host, namespace) for share in self.shares]

    def paths(self, namespace: str) -> Iterator[PathRule]:
        services = distinct(self.services(namespace))
        for match in self.match or (_Match(),):
            if match.gateways != (_MESH,):
                yield from path_rules(
                    match.uri.exact or match.uri.prefix or match.uri.regex,
                    services,
                    exact=bool(match.uri.exact),
                    regex=bool(match.uri.regex),
                    last_choice=match.needs_more,
                    podless=self.is_podless,
                )


class _Spec(Value, frozen=True):
    hosts: tuple[str, ...] = ()
    gateways: tuple[str, ...] = ()
    http: tuple[_Route, ...] = ()
    tls: tuple[_Route, ...] = ()
    tcp: tuple[_Route, ...] = ()


class VirtualService(IngressKind, frozen=True):
    hosts: tuple[str, ...]
    gateways: tuple[Key, ...]
    routing: HostBinding
    """Where its own routes send requests, whatever their host and Gateway."""
    delegates: dict[Key, PathRule]
    """Each with a path that is handed to it."""

    def layout(self, key: Key, reader: TrackingReader) -> Layout:
        routing = self._with_delegates(reader)
        found: list[Notice] = []
        bindings, attached, whole, steps = [], set(), True, 0
        hosts = set(self.hosts)
        wildcards = [host for host in self.hosts if _is_wildcard(host)]
        for gateway_key in self.gateways:
            if (gateway := reader.get(gateway_key, IstioGateway)) is None:
                found.append(notices.not_found(gateway_key))
                whole = False
                continue
            service, doubts = find_balancer(reader, gateway.spec.selector, gateway_key.namespace)
            found.extend(doubts)
            balancer = service.balancer if service else Balancer()
            for server in gateway.spec.servers:
                liveness_probe = server.liveness_probe(service)
                for heard in server.hosts_for(key.namespace, gateway_key.namespace):
                    near = self.hosts if _is_wildcard(heard) else (*hosts & {heard}, *wildcards)
                    if (steps := steps + len(near)) > MAX_STEPS:
                        return Layout(notices=(notices.too_intricate(key, MAX_STEPS),), whole=False)
                    for wanted in near:
                        if (host := intersection(wanted, heard)) is not None:
                            attached.add(wanted)
                            way = replace(
                                routing, host=host, balancer=balancer, liveness_probe=liveness_probe
                            )
                            bindings.append(way)
        closed = [
            replace(routing, host=host, open=False) for host in self.hosts if host not in attached
        ]
        return Layout((*bindings, *closed), tuple(found), whole)

    def _with_delegates(self, reader: TrackingReader) -> HostBinding:
        """Istio follows delegation one level deep."""
        if not self.delegates:
            return self.routing
        parts, paths, lacking = [self.routing], list(self.routing.paths), False
        for key, handed in self.delegates.items():
            if (delegate := reader.get(key, VirtualService)) is None:
                lacking = True
                continue
            parts.append(delegate.routing)
            for own in delegate.routing.paths:
                # A delegate's route matches only what the root's route does too.
                path = max(own.path, handed.path, key=len)
                last_choice = own.last_choice or handed.last_choice
                paths.append(replace(own, path=path, last_choice=last_choice))
        return HostBinding(
            ANY_HOST,
            distinct(backend for each in parts for backend in each.backends),
            paths=tuple(paths),
            podless=any(each.podless for each in parts),
            unfollowed=lacking or any(each.unfollowed for each in parts),
            lacks_backend=lacking,
        )


def parse_virtual_service(raw: RawObject) -> VirtualService:
    metadata, spec = raw.metadata, raw.foreign("spec", _Spec)
    namespace = raw.key.namespace
    routes = [each for each in (*spec.http, *spec.tls, *spec.tcp) if not each.is_internal]
    services = [service for each in routes for service in each.services(namespace)]
    answering = [each for each in spec.http if each.route or each.is_podless]
    public = (host_pattern(host) for host in spec.hosts if not _is_mesh_name(host))
    return VirtualService(
        tuple(host for host in public if host is not None),
        distinct(_gateway_key(name, namespace) for name in spec.gateways if name != _MESH),
        HostBinding(
            ANY_HOST,
            distinct(services),
            paths=tuple(path for each in answering for path in each.paths(namespace)),
            podless=any(each.is_podless for each in routes),
            unfollowed=None in services,
        ),
        {
            key_for(VIRTUAL_SERVICE, each.delegate.namespace or namespace, each.delegate.name): (
                next(each.paths(namespace), PathRule(last_choice=True))
            )
            for each in routes
            if each.delegate
        },
        labels=interned(metadata.labels),
        created=metadata.created,
    )


def _is_wildcard(pattern: str) -> bool:
    return pattern[:1] in ("", "*")


def _is_mesh_name(host: str) -> bool:
    return host != "*" and ("." not in host or host.endswith(".svc.cluster.local"))


def _gateway_key(text: str, namespace: str) -> Key:
    """From `name`, `namespace/name`, `./name`, or the older `name.namespace.svc.cluster.local`."""
    scope, slash, name = text.rpartition("/")
    if not slash and "." in name:
        name, scope = name.split(".")[:2]
    return key_for(ISTIO_GATEWAY, namespace if scope in ("", ".") else scope, name)
