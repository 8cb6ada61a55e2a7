"""Parses the Gateway API's Gateways and ListenerSets, and lists the listeners open to a route."""

from msgspec import field

from gslbdns.claims.addresses import Balancer, merge_balancers, parse_balancer
from gslbdns.claims.ingresses.conditions import Condition
from gslbdns.claims.ingresses.interface import HostBinding, host_pattern
from gslbdns.claims.resources import Resource, TrackingReader
from gslbdns.claims.selectors import LabelSelector
from gslbdns.kube.kinds import GATEWAY, SERVICE, is_kind
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import PortNumber
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_AWAITING_ADDRESS = ("AddressNotAssigned", "Pending")
"""A Gateway with no load balancer reports these, though it may serve at an exposed address."""
_ROUTE_KINDS = {
    "HTTP": ("HTTPRoute", "GRPCRoute"),
    "HTTPS": ("HTTPRoute", "GRPCRoute"),
    "TLS": ("TLSRoute", "TCPRoute"),
    "TCP": ("TCPRoute",),
    "UDP": ("UDPRoute",),
}


class ObjectRef(Value, frozen=True):
    """The fields of a backendRef, of a route kind, and of a ReferenceGrant's `from` and `to`."""

    group: str = ""
    kind: str = SERVICE.name
    namespace: str = ""
    name: str = ""
    port: int = 0
    weight: int = 1


class ParentRef(Value, frozen=True):
    name: str
    group: str = GATEWAY.group
    kind: str = GATEWAY.name
    namespace: str = ""
    section_name: str = ""
    port: int = 0

    def key(self, namespace: str) -> Key:
        return Key(self.group, self.kind, self.namespace or namespace, self.name)


class _RouteNamespaces(Value, frozen=True):
    source: str = field(default="Same", name="from")
    selector: LabelSelector = field(default_factory=LabelSelector)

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
    kinds: tuple[ObjectRef, ...] = ()


class _Listener(Value, frozen=True):
    protocol: str
    port: PortNumber
    name: str = ""
    hostname: str = ""
    allowed_routes: _AllowedRoutes = field(default_factory=_AllowedRoutes)

    def accepts(self, kind: str, parent: ParentRef) -> bool:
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


class _AllowedListeners(Value, frozen=True):
    namespaces: _RouteNamespaces = field(default_factory=lambda: _RouteNamespaces("None"))


class _GatewaySpec(Value, frozen=True):
    listeners: tuple[_Listener, ...] = ()
    allowed_listeners: _AllowedListeners = field(default_factory=_AllowedListeners)
    parent_ref: ParentRef | None = None
    """Only a ListenerSet has one."""


class _GatewayAddress(Value, frozen=True):
    value: str
    type: str = "IPAddress"

    def __post_init__(self) -> None:
        self.balancer()  # Raises while parsing, so that the fault names this field.

    def balancer(self) -> Balancer:
        return parse_balancer(self.value) if self.type in ("IPAddress", "Hostname") else Balancer()


class _ListenerStatus(Value, frozen=True):
    name: str = ""
    conditions: tuple[Condition, ...] = ()


class _GatewayStatus(Value, frozen=True):
    addresses: tuple[_GatewayAddress, ...] = ()
    conditions: tuple[Condition, ...] = ()
    listeners: tuple[_ListenerStatus, ...] = ()


class Gateway(Resource, frozen=True):
    """A Gateway, or a ListenerSet that adds listeners to one."""

    spec: _GatewaySpec
    balancer: Balancer
    refusals: dict[str, tuple[Condition, ...]]
    """The current conditions that deny service, by listener name, or "" for the whole object."""


def parse_gateway(raw: RawObject) -> Gateway:
    status, generation = raw.foreign("status", _GatewayStatus), raw.metadata.generation
    conditions = {each.name: each.conditions for each in status.listeners}
    # One invalid listener does not stop the others.
    conditions[""] = tuple(c for c in status.conditions if c.reason != "ListenersNotValid")
    return Gateway(
        raw.foreign("spec", _GatewaySpec),
        merge_balancers(each.balancer() for each in status.addresses),
        {
            name: tuple(each for each in found if _denies_service(each, generation))
            for name, found in conditions.items()
        },
    )


def _denies_service(condition: Condition, generation: int) -> bool:
    denials = ("Accepted", False), ("Programmed", False), ("Conflicted", True)
    return any(condition.says(kind, status, generation) for kind, status in denials)


def listeners_for(
    route: Key, parent: ParentRef, refusal: str, reader: TrackingReader
) -> list[HostBinding] | Key:
    """The listeners of `parent` that allow the route, or else the key of an absent object.

    `refusal` is the parent's verdict in the route's status.
    """
    owner_key = gateway_key = parent.key(route.namespace)
    if (owner := reader.get(owner_key, Gateway)) is None:
        return owner_key
    gateway = owner
    if not is_kind(owner_key, GATEWAY) and owner.spec.parent_ref:
        gateway_key = owner.spec.parent_ref.key(owner_key.namespace)
        if (found := reader.get(gateway_key, Gateway)) is None:
            return gateway_key
        gateway, allowed = found, found.spec.allowed_listeners.namespaces
        if allowed.admit(owner_key.namespace, gateway_key.namespace) is False:
            refusal = refusal or f"spec.allowedListeners of {gateway_key} excludes {owner_key}"
    addressed, listeners = gateway.balancer != Balancer(), []
    for each in owner.spec.listeners:
        admitted = each.allowed_routes.namespaces.admit(route.namespace, owner_key.namespace)
        host = host_pattern(each.hostname)
        if admitted is False or not each.accepts(route.kind, parent) or host is None:
            continue
        reported = (
            (gateway_key, gateway.refusals.get("", ())),
            (owner_key, owner.refusals.get("", ())),
            (f"the listener {each.name} of {owner_key}", owner.refusals.get(each.name, ())),
        )
        denials = (
            condition.describe(subject)
            for subject, conditions in reported
            for condition in conditions
            if addressed or condition.reason not in _AWAITING_ADDRESS
        )
        denial, probe = refusal or next(denials, ""), each.liveness_probe
        listeners.append(HostBinding(host, (), gateway.balancer, probe, refusal=denial))
    return listeners
