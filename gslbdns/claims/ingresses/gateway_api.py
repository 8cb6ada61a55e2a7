"""Parses the Gateway API's routes, and the ReferenceGrants that they need."""

from collections.abc import Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.ingresses.conditions import Condition
from gslbdns.claims.ingresses.gateways import ObjectRef, ParentRef, listeners_for
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HostBinding,
    IngressKind,
    PresentField,
    ResolvedIngress,
    attach,
    distinct,
    is_cluster_name,
    service_at,
)
from gslbdns.claims.ingresses.paths import PathRule, is_acme_challenge, path_rules
from gslbdns.claims.ingresses.traefik_service import follow_traefik_services
from gslbdns.claims.resources import IndexKey, Resource, TrackingReader
from gslbdns.claims.selectors import interned
from gslbdns.kube.kinds import (
    GATEWAY,
    ISTIO_GATEWAY,
    LISTENER_SET_KINDS,
    REFERENCE_GRANT,
    SERVICE,
    TRAEFIK_SERVICE,
    key_for,
)
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import Notice
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

_PARENT_KINDS = [kind.group_kind for kind in (GATEWAY, *LISTENER_SET_KINDS)]
_REFERRING_FILTERS = ("ExtensionRef", "RequestMirror", "ExternalAuth")
_ANSWERING_FILTERS = ("RequestRedirect", "ExtensionRef")
"""In a rule with no backend, an extension gives a fixed response."""


class ReferenceGrant(Resource, frozen=True):
    sources: tuple[ObjectRef, ...] = field(default=(), name="from")
    to: tuple[ObjectRef, ...] = ()

    def index_keys(self, key: Key) -> Iterator[IndexKey]:
        for each in self.sources:
            yield ("grants", key.namespace, each.group, each.kind, each.namespace)

    def permits(self, service: Key) -> bool:
        return any(
            (each.group.removeprefix("core"), each.kind) == service.group_kind
            and each.name in ("", service.name)
            for each in self.to
        )


def parse_grant(raw: RawObject) -> ReferenceGrant:
    spec = raw.foreign("spec", ReferenceGrant)
    return ReferenceGrant(spec.sources, spec.to)  # So that a key `faults` in the spec is ignored.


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
    backend_refs: tuple[ObjectRef, ...] = ()
    matches: tuple[_RouteMatch, ...] = ()
    filters: tuple[_RouteFilter, ...] = ()

    @property
    def is_solver(self) -> bool:
        return bool(self.matches) and all(is_acme_challenge(m.path.value) for m in self.matches)

    @property
    def used(self) -> list[ObjectRef]:
        return [each for each in self.backend_refs if each.weight > 0]

    def services(self, namespace: str) -> tuple[Key, ...]:
        return distinct(_backend_key(each, namespace) for each in self.used)

    @property
    def is_podless(self) -> bool:
        if self.backend_refs:
            return bool(self.used) and not self.services("")
        return any(each.type in _ANSWERING_FILTERS for each in self.filters)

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
    parent_refs: tuple[ParentRef, ...] = ()
    hostnames: tuple[str, ...] = ()
    rules: tuple[_RouteRule, ...] = ()

    def __post_init__(self) -> None:
        for hostname in self.hostnames:
            canonical_name(hostname, wildcard=True)


class _ParentStatus(Value, frozen=True):
    parent_ref: ParentRef
    conditions: tuple[Condition, ...] = ()


class _RouteStatus(Value, frozen=True):
    parents: tuple[_ParentStatus, ...] = ()


class GatewayRoute(IngressKind, frozen=True):
    hosts: tuple[str, ...]
    routing: HostBinding
    """The route's backends and paths, which are the same for every host and Gateway."""
    parents: tuple[tuple[ParentRef, str], ...]
    """Each with its controller's refusal of the route, if the status has one."""
    granted: tuple[Key, ...]
    """The backends that need a ReferenceGrant."""

    def resolve(self, key: Key, reader: TrackingReader) -> ResolvedIngress:
        denied = [each for each in self.granted if not _is_permitted(key, each, reader)]
        found = [_not_permitted(key, each) for each in denied]
        routing = _without(self.routing, set(denied)) if denied else self.routing
        listeners: list[HostBinding] = []
        for parent, refusal in self.parents:
            if isinstance(result := listeners_for(key, parent, refusal, reader), Key):
                found.append(notices.not_found(result))
            else:
                listeners += result
        return attach(key, self.hosts, follow_traefik_services(routing, reader), listeners, found)


def parse_route(raw: RawObject) -> GatewayRoute:
    namespace, metadata, spec = raw.key.namespace, raw.metadata, raw.foreign("spec", _RouteSpec)
    parents = [each for each in spec.parent_refs if (each.group, each.kind) in _PARENT_KINDS]
    statuses, generation = raw.foreign("status", _RouteStatus).parents, metadata.generation
    refusals = _reported_false("Accepted", statuses, namespace, generation)
    broken = _reported_false("ResolvedRefs", statuses, namespace, generation)
    serving = {_qualified(each, namespace) for each in parents} - refusals.keys()
    # An unresolved reference counts only if every parent that serves the route reports one.
    unresolved = min((broken.get(each, "") for each in serving), default="")
    rules = [rule for rule in spec.rules if not rule.is_solver]
    routing = _routing(rules, namespace)
    # Only the controller knows whether a backend of another kind exists, and is supported.
    if unresolved and any(rule.used and rule.is_podless for rule in rules):
        routing = replace(routing, missing_backend=f"a backend: {unresolved}")
    elif unresolved and len(routing.backends) == 1 and _has_one_reference(spec.rules):
        routing = replace(routing, failure=unresolved)
    elif not routing.backends and any(rule.backend_refs and not rule.used for rule in rules):
        # A redirect does not stand in for backends that all have the weight 0.
        routing = replace(routing, podless=any(rule.used for rule in rules))
    used = (each for rule in rules for each in rule.used if each.namespace not in ("", namespace))
    return GatewayRoute(
        tuple(canonical_name(each, wildcard=True) for each in spec.hostnames) or (ANY_HOST,),
        routing,
        tuple((each, refusals.get(_qualified(each, namespace), "")) for each in parents),
        distinct(_backend_key(each, namespace) for each in used),
        labels=interned(metadata.labels),
        created=metadata.created,
    )


def _reported_false(
    kind: str, statuses: tuple[_ParentStatus, ...], namespace: str, generation: int
) -> dict[ParentRef, str]:
    """The parents whose current condition `kind` is False, each with a description of it."""
    return {
        _qualified(each.parent_ref, namespace): condition.describe(each.parent_ref.key(namespace))
        for each in statuses
        for condition in each.conditions
        if condition.says(kind, False, generation)
    }


def _has_one_reference(rules: tuple[_RouteRule, ...]) -> bool:
    """Whether the rules refer to only one object, so an unresolved reference must be that one."""
    filters = {each.type for rule in rules for each in rule.filters}
    references = {each for rule in rules for each in rule.backend_refs}
    return len(references) == 1 and filters.isdisjoint(_REFERRING_FILTERS)


def _qualified(parent: ParentRef, namespace: str) -> ParentRef:
    """Some controllers fill the namespace in when they repeat a parentRef in the status."""
    return replace(parent, namespace=parent.namespace or namespace)


def _routing(rules: list[_RouteRule], namespace: str) -> HostBinding:
    return HostBinding(
        ANY_HOST,
        distinct(service for rule in rules for service in rule.services(namespace)),
        paths=tuple(path for rule in rules for path in rule.paths(namespace)),
        podless=any(rule.is_podless for rule in rules),
    )


def _without(routing: HostBinding, denied: set[Key]) -> HostBinding:
    return replace(
        routing,
        backends=tuple(each for each in routing.backends if each not in denied),
        paths=tuple(each for each in routing.paths if denied.isdisjoint(each.backends)),
        missing_backend=f"a ReferenceGrant for {min(denied)}",
    )


def _backend_key(ref: ObjectRef, namespace: str) -> Key | None:
    """None for a backend whose pods, if it has any, are not counted."""
    namespace = ref.namespace or namespace
    if ref.group in ("", "core") and ref.kind == SERVICE.name:
        return key_for(SERVICE, namespace, ref.name)
    if ref.kind == TRAEFIK_SERVICE.name and "@" not in ref.name:
        return key_for(TRAEFIK_SERVICE, namespace, ref.name)
    if (ref.group, ref.kind) == (ISTIO_GATEWAY.group, "Hostname") and is_cluster_name(ref.name):
        return service_at(ref.name, namespace)
    return None


def _is_permitted(route: Key, service: Key, reader: TrackingReader) -> bool:
    index_key = ("grants", service.namespace, route.group, route.kind, route.namespace)
    return any(grant.permits(service) for _, grant in reader.find(index_key, ReferenceGrant))


def _not_permitted(route: Key, service: Key) -> Notice:
    remedy = f"add a ReferenceGrant in the namespace {service.namespace}"
    message = f"{route} may not send traffic to {service}; {remedy}"
    grant = key_for(REFERENCE_GRANT, service.namespace, "")
    return notices.MissingObject("BackendNotPermitted", message, grant)
