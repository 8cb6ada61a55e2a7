"""Gateway API: routes, the Gateways that they attach to, and ReferenceGrants."""

from collections.abc import Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer, balancer_at, joined
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HostBinding,
    IngressKind,
    Layout,
    Present,
    distinct,
    host_pattern,
    intersection,
    is_cluster_name,
)
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Resource, Term, interned
from gslbdns.claims.selectors import Selector
from gslbdns.kube.kinds import GATEWAY, ISTIO_GATEWAY, SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import PortNumber
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_ROUTES_OF = {
    "HTTP": ("HTTPRoute", "GRPCRoute"),
    "HTTPS": ("HTTPRoute", "GRPCRoute"),
    "TLS": ("TLSRoute", "TCPRoute"),
    "TCP": ("TCPRoute",),
    "UDP": ("UDPRoute",),
}


class _Subject(Value, frozen=True):
    """The shape of most of the API's references."""

    group: str = ""
    kind: str = SERVICE.name
    namespace: str = ""
    name: str = ""
    weight: int = 1


class _Parent(Value, frozen=True):
    name: str
    group: str = GATEWAY.group
    kind: str = GATEWAY.name
    namespace: str = ""
    section_name: str = ""
    port: int = 0


class _Namespaces(Value, frozen=True):
    source: str = field(default="Same", name="from")
    selector: Selector = field(default_factory=Selector)

    def admit(self, namespace: str, own: str) -> bool | None:
        """None where it hangs on labels of the Namespace, which is not read."""
        if self.source != "Selector":
            return self.source == "All" or (self.source == "Same" and namespace == own)
        expressions = self.selector.expressions
        known = [each for each in expressions if each.key == _NAMESPACE_LABEL]
        if not all(each.matches({_NAMESPACE_LABEL: namespace}) for each in known):
            return False
        return True if known == expressions else None


class _AllowedRoutes(Value, frozen=True):
    namespaces: _Namespaces = field(default_factory=_Namespaces)
    kinds: tuple[_Subject, ...] = ()


class _Listener(Value, frozen=True):
    protocol: str
    port: PortNumber
    name: str = ""
    hostname: str = ""
    allowed_routes: _AllowedRoutes = field(default_factory=_AllowedRoutes)

    def takes(self, kind: str, parent: _Parent) -> bool:
        listed = [each.kind for each in self.allowed_routes.kinds]
        return (
            parent.section_name in ("", self.name)
            and parent.port in (0, self.port)
            and kind in _ROUTES_OF.get(self.protocol, listed)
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


class _Address(Value, frozen=True):
    value: str
    type: str = "IPAddress"

    def __post_init__(self) -> None:
        self.balancer()

    def balancer(self) -> Balancer:
        return balancer_at(self.value) if self.type in ("IPAddress", "Hostname") else Balancer()


class _GatewayStatus(Value, frozen=True):
    addresses: tuple[_Address, ...] = ()


class Gateway(Resource, frozen=True):
    listeners: tuple[_Listener, ...]
    balancer: Balancer


def parse_gateway(raw: RawObject) -> Gateway:
    addresses = raw.foreign("status", _GatewayStatus).addresses
    listeners = raw.foreign("spec", _GatewaySpec).listeners
    return Gateway(listeners, joined(each.balancer() for each in addresses))


class Grant(Resource, frozen=True):
    sources: tuple[_Subject, ...] = field(default=(), name="from")
    to: tuple[_Subject, ...] = ()

    def terms(self, key: Key) -> Iterator[Term]:
        for each in self.sources:
            yield ("grants", key.namespace, each.group, each.kind, each.namespace)

    def reaches(self, service: Key) -> bool:
        return any(_is_service(each) and each.name in ("", service.name) for each in self.to)


def parse_grant(raw: RawObject) -> Grant:
    spec = raw.foreign("spec", Grant)
    return Grant(spec.sources, spec.to)


class _PathMatch(Value, frozen=True):
    type: str = "PathPrefix"
    value: str = "/"


class _Match(Value, frozen=True):
    path: _PathMatch = _PathMatch()
    method: Any = "GET"
    """Text in an HTTPRoute, and a mapping in a GRPCRoute."""
    headers: tuple[Present, ...] = ()
    query_params: tuple[Present, ...] = ()


class _Filter(Value, frozen=True):
    type: str = ""


class _Rule(Value, frozen=True):
    backend_refs: tuple[_Subject, ...] = ()
    matches: tuple[_Match, ...] = ()
    filters: tuple[_Filter, ...] = ()

    @property
    def used(self) -> list[_Subject]:
        return [each for each in self.backend_refs if each.weight > 0]

    @property
    def is_podless(self) -> bool:
        if self.used:
            return all(map(_is_outside, self.used))
        return _Filter("RequestRedirect") in self.filters

    def services(self, namespace: str) -> tuple[Key, ...]:
        return distinct(
            key_for(SERVICE, each.namespace or namespace, each.name)
            for each in self.used
            if _is_service(each)
        )

    def paths(self, namespace: str) -> Iterator[PathRule]:
        services, podless = self.services(namespace), self.is_podless
        for match in (self.matches or (_Match(),)) if self.used or podless else ():
            yield from path_rules(
                match.path.value,
                services,
                exact=match.path.type == "Exact",
                regex=match.path.type == "RegularExpression",
                last_choice=bool(match.headers or match.query_params) or match.method != "GET",
                podless=podless,
            )


class _RouteSpec(Value, frozen=True):
    parent_refs: tuple[_Parent, ...] = ()
    hostnames: tuple[str, ...] = ()
    rules: tuple[_Rule, ...] = ()

    def __post_init__(self) -> None:
        for hostname in self.hostnames:
            canonical_name(hostname, wildcard=True)


class _Condition(Value, frozen=True):
    reason: str = ""


class _ParentStatus(Value, frozen=True):
    parent_ref: _Parent
    conditions: tuple[_Condition, ...] = ()


class _RouteStatus(Value, frozen=True):
    parents: tuple[_ParentStatus, ...] = ()


class Route(IngressKind, frozen=True):
    hosts: tuple[str, ...]
    routing: HostBinding
    """Where requests go, whatever their host and Gateway."""
    parents: tuple[_Parent, ...]
    refused: frozenset[tuple[Key, str]]
    """The Gateways and sections whose controller says that this namespace is not allowed."""

    def layout(self, key: Key, reader: TrackingReader) -> Layout:
        barred = [each for each in self.routing.backends if not _is_permitted(key, each, reader)]
        found = [notices.not_permitted(key, each) for each in barred]
        routing = _without(self.routing, set(barred)) if barred else self.routing
        bindings, attached, whole = [], set(), True
        for parent in self.parents:
            gateway_key = _gateway_key(parent, key)
            if (gateway := reader.get(gateway_key, Gateway)) is None:
                found.append(notices.not_found(gateway_key))
                whole = False
                continue
            for listener in self._listeners(key, parent, gateway):
                heard = host_pattern(listener.hostname)
                for wanted in self.hosts:
                    if heard is not None and (host := intersection(wanted, heard)) is not None:
                        attached.add(wanted)
                        balancer, check = gateway.balancer, listener.liveness_probe
                        bindings.append(
                            replace(routing, host=host, balancer=balancer, liveness_probe=check)
                        )
        closed = [
            replace(routing, host=host, open=False) for host in self.hosts if host not in attached
        ]
        return Layout((*bindings, *closed), tuple(found), whole)

    def _listeners(self, key: Key, parent: _Parent, gateway: Gateway) -> Iterator[_Listener]:
        gateway_key = _gateway_key(parent, key)
        for listener in gateway.listeners:
            admitted = listener.allowed_routes.namespaces.admit(
                key.namespace, gateway_key.namespace
            )
            if admitted is None:
                admitted = (gateway_key, parent.section_name) not in self.refused
            if admitted and listener.takes(key.kind, parent):
                yield listener


def parse_route(raw: RawObject) -> Route:
    key, metadata, spec = raw.key, raw.metadata, raw.foreign("spec", _RouteSpec)
    return Route(
        tuple(canonical_name(each, wildcard=True) for each in spec.hostnames) or (ANY_HOST,),
        _routing(spec.rules, key.namespace),
        tuple(
            parent
            for parent in spec.parent_refs
            if (parent.group, parent.kind) == (GATEWAY.group, GATEWAY.name)
        ),
        frozenset(
            (_gateway_key(each.parent_ref, key), each.parent_ref.section_name)
            for each in raw.foreign("status", _RouteStatus).parents
            if _Condition("NotAllowedByListeners") in each.conditions
        ),
        labels=interned(metadata.labels),
        created=metadata.created,
    )


def _routing(rules: tuple[_Rule, ...], namespace: str) -> HostBinding:
    used = [each for rule in rules for each in rule.used]
    return HostBinding(
        ANY_HOST,
        distinct(service for rule in rules for service in rule.services(namespace)),
        paths=tuple(path for rule in rules for path in rule.paths(namespace)),
        podless=any(rule.is_podless for rule in rules),
        unfollowed=not all(_is_service(each) or _is_outside(each) for each in used),
    )


def _without(routing: HostBinding, barred: set[Key]) -> HostBinding:
    return replace(
        routing,
        backends=tuple(each for each in routing.backends if each not in barred),
        paths=tuple(each for each in routing.paths if barred.isdisjoint(each.backends)),
        unfollowed=True,
        lacks_backend=True,
    )


def _gateway_key(parent: _Parent, route: Key) -> Key:
    return key_for(GATEWAY, parent.namespace or route.namespace, parent.name)


def _is_service(subject: _Subject) -> bool:
    return subject.group in ("", "core") and subject.kind == SERVICE.name


def _is_outside(subject: _Subject) -> bool:
    """Istio's way to name a server that is no Service."""
    is_hostname = (subject.group, subject.kind) == (ISTIO_GATEWAY.group, "Hostname")
    return is_hostname and not is_cluster_name(subject.name)


def _is_permitted(route: Key, service: Key, reader: TrackingReader) -> bool:
    if service.namespace == route.namespace:
        return True
    term = ("grants", service.namespace, route.group, route.kind, route.namespace)
    return any(grant.reaches(service) for _, grant in reader.find(term, Grant))
