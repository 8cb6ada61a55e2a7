"""Parses the Gateway API's routes, the Gateways that they attach to, and ReferenceGrants."""

from collections.abc import Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer, merge_balancers, parse_balancer
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HostBinding,
    IngressKind,
    PresentField,
    ResolvedIngress,
    attach,
    distinct,
    host_pattern,
    is_cluster_name,
)
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.resources import IndexKey, Resource, TrackingReader
from gslbdns.claims.selectors import Selector, interned
from gslbdns.kube.kinds import GATEWAY, ISTIO_GATEWAY, SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import PortNumber
from gslbdns.model.fault import Notice
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_ROUTE_KINDS = {
    "HTTP": ("HTTPRoute", "GRPCRoute"),
    "HTTPS": ("HTTPRoute", "GRPCRoute"),
    "TLS": ("TLSRoute", "TCPRoute"),
    "TCP": ("TCPRoute",),
    "UDP": ("UDPRoute",),
}


class _ObjectRef(Value, frozen=True):
    """The fields of a backendRef, of a route kind, and of a ReferenceGrant's `from` and `to`."""

    group: str = ""
    kind: str = SERVICE.name
    namespace: str = ""
    name: str = ""
    weight: int = 1


class _ParentRef(Value, frozen=True):
    name: str
    group: str = GATEWAY.group
    kind: str = GATEWAY.name
    namespace: str = ""
    section_name: str = ""
    port: int = 0


class _RouteNamespaces(Value, frozen=True):
    source: str = field(default="Same", name="from")
    selector: Selector = field(default_factory=Selector)

    def admit(self, namespace: str, gateway_namespace: str) -> bool | None:
        """None if the answer depends on the Namespace's labels, which gslbdns does not read."""
        if self.source != "Selector":
            is_same = namespace == gateway_namespace
            return self.source == "All" or (self.source == "Same" and is_same)
        expressions = self.selector.expressions
        known = [each for each in expressions if each.key == _NAMESPACE_LABEL]
        if not all(each.matches({_NAMESPACE_LABEL: namespace}) for each in known):
            return False
        return True if known == expressions else None


class _AllowedRoutes(Value, frozen=True):
    namespaces: _RouteNamespaces = field(default_factory=_RouteNamespaces)
    kinds: tuple[_ObjectRef, ...] = ()


class _Listener(Value, frozen=True):
    protocol: str
    port: PortNumber
    name: str = ""
    hostname: str = ""
    allowed_routes: _AllowedRoutes = field(default_factory=_AllowedRoutes)

    def accepts(self, kind: str, parent: _ParentRef) -> bool:
        listed = [each.kind for each in self.allowed_routes.kinds]
        return (
            parent.section_name in ("", self.name)
            and parent.port in (0, self.port)
            and kind in _ROUTE_KINDS.get(self.protocol, listed)
            and (not listed or kind in listed)
        )

    @property
    def liveness_probe(self) -> Check | None:
        match self.protocol:
            case "HTTP" | "HTTPS" as protocol:
                return Check(protocol, self.port)
            case "TLS" | "TCP":
                return Check("TCP", self.port)
        return None


class _GatewaySpec(Value, frozen=True):
    listeners: tuple[_Listener, ...] = ()


class _GatewayAddress(Value, frozen=True):
    value: str
    type: str = "IPAddress"

    def __post_init__(self) -> None:
        self.balancer()  # Raises while parsing, so that the fault names this field.

    def balancer(self) -> Balancer:
        return parse_balancer(self.value) if self.type in ("IPAddress", "Hostname") else Balancer()


class _GatewayStatus(Value, frozen=True):
    addresses: tuple[_GatewayAddress, ...] = ()


class Gateway(Resource, frozen=True):
    listeners: tuple[_Listener, ...]
    balancer: Balancer


def parse_gateway(raw: RawObject) -> Gateway:
    addresses = raw.foreign("status", _GatewayStatus).addresses
    listeners = raw.foreign("spec", _GatewaySpec).listeners
    return Gateway(listeners, merge_balancers(each.balancer() for each in addresses))


class ReferenceGrant(Resource, frozen=True):
    sources: tuple[_ObjectRef, ...] = field(default=(), name="from")
    to: tuple[_ObjectRef, ...] = ()

    def index_keys(self, key: Key) -> Iterator[IndexKey]:
        for each in self.sources:
            yield ("grants", key.namespace, each.group, each.kind, each.namespace)

    def permits(self, service: Key) -> bool:
        return any(_is_service(each) and each.name in ("", service.name) for each in self.to)


def parse_grant(raw: RawObject) -> ReferenceGrant:
    spec = raw.foreign("spec", ReferenceGrant)
    return ReferenceGrant(spec.sources, spec.to)


class _PathMatch(Value, frozen=True):
    type: str = "PathPrefix"
    value: str = "/"


class _RouteMatch(Value, frozen=True):
    path: _PathMatch = _PathMatch()
    method: Any = "GET"
    """A string in an HTTPRoute, and a mapping in a GRPCRoute."""
    headers: tuple[PresentField, ...] = ()
    query_params: tuple[PresentField, ...] = ()


class _RouteFilter(Value, frozen=True):
    type: str = ""


class _RouteRule(Value, frozen=True):
    backend_refs: tuple[_ObjectRef, ...] = ()
    matches: tuple[_RouteMatch, ...] = ()
    filters: tuple[_RouteFilter, ...] = ()

    @property
    def used(self) -> list[_ObjectRef]:
        return [each for each in self.backend_refs if each.weight > 0]

    @property
    def is_podless(self) -> bool:
        if self.used:
            return all(map(_is_external, self.used))
        return _RouteFilter("RequestRedirect") in self.filters

    def services(self, namespace: str) -> tuple[Key, ...]:
        return distinct(
            key_for(SERVICE, each.namespace or namespace, each.name)
            for each in self.used
            if _is_service(each)
        )

    def paths(self, namespace: str) -> Iterator[PathRule]:
        services, podless = self.services(namespace), self.is_podless
        for match in (self.matches or (_RouteMatch(),)) if self.used or podless else ():
            yield from path_rules(
                match.path.value,
                services,
                exact=match.path.type == "Exact",
                regex=match.path.type == "RegularExpression",
                last_choice=bool(match.headers or match.query_params) or match.method != "GET",
                podless=podless,
            )


class _RouteSpec(Value, frozen=True):
    parent_refs: tuple[_ParentRef, ...] = ()
    hostnames: tuple[str, ...] = ()
    rules: tuple[_RouteRule, ...] = ()

    def __post_init__(self) -> None:
        for hostname in self.hostnames:
            canonical_name(hostname, wildcard=True)


class _RouteCondition(Value, frozen=True):
    reason: str = ""


class _ParentStatus(Value, frozen=True):
    parent_ref: _ParentRef
    conditions: tuple[_RouteCondition, ...] = ()


class _RouteStatus(Value, frozen=True):
    parents: tuple[_ParentStatus, ...] = ()


class GatewayRoute(IngressKind, frozen=True):
    hosts: tuple[str, ...]
    routing: HostBinding
    """The route's backends and paths, which are the same for every host and Gateway."""
    parents: tuple[_ParentRef, ...]
    refused: frozenset[tuple[Key, str]]
    """The Gateways and sections that, by the route's status, do not allow its namespace."""

    def resolve(self, key: Key, reader: TrackingReader) -> ResolvedIngress:
        denied = [each for each in self.routing.backends if not _is_permitted(key, each, reader)]
        found = [_not_permitted(key, each) for each in denied]
        routing = _without(self.routing, set(denied)) if denied else self.routing
        listeners: list[HostBinding] = []
        for parent in self.parents:
            if gateway := reader.get(_gateway_key(parent, key), Gateway):
                listeners += self._listeners(key, parent, gateway)
            else:
                found.append(notices.not_found(_gateway_key(parent, key)))
        return attach(key, self.hosts, routing, listeners, found)

    def _listeners(self, key: Key, parent: _ParentRef, gateway: Gateway) -> Iterator[HostBinding]:
        gateway_key = _gateway_key(parent, key)
        for each in gateway.listeners:
            admitted = each.allowed_routes.namespaces.admit(key.namespace, gateway_key.namespace)
            if admitted is None:
                admitted = (gateway_key, parent.section_name) not in self.refused
            host = host_pattern(each.hostname)
            if admitted and each.accepts(key.kind, parent) and host is not None:
                yield HostBinding(host, (), gateway.balancer, each.liveness_probe)


def parse_route(raw: RawObject) -> GatewayRoute:
    key, metadata, spec = raw.key, raw.metadata, raw.foreign("spec", _RouteSpec)
    return GatewayRoute(
        tuple(canonical_name(each, wildcard=True) for each in spec.hostnames) or (ANY_HOST,),
        _routing(spec.rules, key.namespace),
        tuple(each for each in spec.parent_refs if (each.group, each.kind) == GATEWAY.group_kind),
        frozenset(
            (_gateway_key(each.parent_ref, key), each.parent_ref.section_name)
            for each in raw.foreign("status", _RouteStatus).parents
            if _RouteCondition("NotAllowedByListeners") in each.conditions
        ),
        labels=interned(metadata.labels),
        created=metadata.created,
    )


def _routing(rules: tuple[_RouteRule, ...], namespace: str) -> HostBinding:
    used = [each for rule in rules for each in rule.used]
    return HostBinding(
        ANY_HOST,
        distinct(service for rule in rules for service in rule.services(namespace)),
        paths=tuple(path for rule in rules for path in rule.paths(namespace)),
        podless=any(rule.is_podless for rule in rules),
        unknown_backend=not all(_is_service(each) or _is_external(each) for each in used),
    )


def _without(routing: HostBinding, denied: set[Key]) -> HostBinding:
    return replace(
        routing,
        backends=tuple(each for each in routing.backends if each not in denied),
        paths=tuple(each for each in routing.paths if denied.isdisjoint(each.backends)),
        unknown_backend=True,
        lacks_backend=True,
    )


def _gateway_key(parent: _ParentRef, route: Key) -> Key:
    return key_for(GATEWAY, parent.namespace or route.namespace, parent.name)


def _is_service(ref: _ObjectRef) -> bool:
    return ref.group in ("", "core") and ref.kind == SERVICE.name


def _is_external(ref: _ObjectRef) -> bool:
    """Istio's backendRef of kind Hostname names a server that is not a Service."""
    is_hostname = (ref.group, ref.kind) == (ISTIO_GATEWAY.group, "Hostname")
    return is_hostname and not is_cluster_name(ref.name)


def _is_permitted(route: Key, service: Key, reader: TrackingReader) -> bool:
    if service.namespace == route.namespace:
        return True
    index_key = ("grants", service.namespace, route.group, route.kind, route.namespace)
    return any(grant.permits(service) for _, grant in reader.find(index_key, ReferenceGrant))


def _not_permitted(route: Key, service: Key) -> Notice:
    remedy = f"add a ReferenceGrant in the namespace {service.namespace}"
    return Notice("BackendNotPermitted", f"{route} may not send traffic to {service}; {remedy}")
