"""A Gslb's `spec`. The steering steps add their fields to `Strategy`.

`config/gslb_crd.py` writes the CRD from these types, with each field's docstring as its
description. Run it after a change.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, defstruct, field
from msgspec.structs import fields

from gslbdns.claims.addresses import canonical_address
from gslbdns.claims.selectors import LabelSelector
from gslbdns.config.probe import Probe
from gslbdns.documents.openapi import ATOMIC_LIST, ATOMIC_MAP, cel, openapi
from gslbdns.kube.kinds import (
    GATEWAY,
    INGRESS_KINDS,
    INGRESS_ROUTE,
    OLD_INGRESS_ROUTE,
    ROUTE_KINDS,
    SERVICE,
    api_version,
)
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_name, is_address
from gslbdns.model.objects import Kind
from gslbdns.model.policy import DEFAULT_TTL, AllDownAction, StrategyType
from gslbdns.model.value import Value
from gslbdns.policy.chain import STEPS
from gslbdns.policy.fields import Network, Tag

_NAME = r"\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*\.?"
_HOST = rf"(\*\.)?{_NAME}"


def canonical_host(text: str) -> str:
    return canonical_name(text, wildcard=True)


Name = Annotated[
    str, Meta(extra={"parse": canonical_name}), openapi(maxLength=254, pattern=f"^{_NAME}$")
]
Host = Annotated[
    str, Meta(extra={"parse": canonical_host}), openapi(maxLength=254, pattern=f"^{_HOST}$")
]
Address = Annotated[
    str,
    Meta(extra={"parse": canonical_address}),
    openapi(maxLength=45),
    cel(
        "isIP(self) && !ip(self).isUnspecified()"
        " && !self.matches('^(22[4-9][.]|23[0-9][.]|[Ff]{2}[0-9A-Fa-f]{2}:)')",
        "write a unicast address, such as 192.0.2.1 or 2001:db8::1",
    ),
]


class ServicePort(Value, frozen=True):
    name: str = ""
    """The port's name."""
    number: Annotated[int, openapi(format="int32")] = 0
    """The port's number."""


class ServiceBackend(Value, frozen=True):
    name: str
    """The Service's name."""
    port: Annotated[ServicePort, ATOMIC_MAP] | None = None
    """The Service's port, by name or by number."""


class ResourceBackend(Value, frozen=True):
    kind: str
    """The object's kind."""
    name: str
    """The object's name."""
    api_group: str = ""
    """The object's API group."""


class IngressBackend(Value, frozen=True):
    service: ServiceBackend | None = None
    """A Service in the Gslb's namespace."""
    resource: Annotated[ResourceBackend, ATOMIC_MAP] | None = None
    """Another kind of object. It does not count towards health."""


class Path(Value, frozen=True):
    backend: IngressBackend
    """Where matching requests go."""
    path: str = ""
    """Matched against the request's path."""
    path_type: str = ""
    """`Exact`, `Prefix` or `ImplementationSpecific`."""


class Http(Value, frozen=True):
    paths: Annotated[tuple[Path, ...], ATOMIC_LIST]
    """Paths and their backends."""


class Rule(Value, frozen=True):
    host: Annotated[str, openapi(maxLength=254, pattern=f"^({_HOST})?$")] = ""
    """A name to serve. It may start with `*.`."""
    http: Http | None = None
    """The host's HTTP rules."""

    def __post_init__(self) -> None:
        try:
            canonical_host(self.host or "any")
        except ValueError as error:
            raise BadValueError(
                f"the host {error}", "write a name such as app.example.com"
            ) from None


class Tls(Value, frozen=True):
    hosts: Annotated[tuple[str, ...], ATOMIC_LIST] = ()
    """The names in the certificate."""
    secret_name: str = ""
    """The Secret that holds the certificate."""


class IngressRules(Value, frozen=True):
    ingress_class_name: str = ""
    """The IngressClass."""
    rules: tuple[Rule, ...] = ()
    """The hosts, and where their requests go."""
    tls: tuple[Tls, ...] = ()
    """The hosts that have TLS."""


class EmbeddedIngress(IngressRules, frozen=True):
    backend: IngressBackend | None = None
    """The default backend."""


_GROUP_OF_KIND = " : ".join(
    f"self.kind == '{kind.name}' ? '{kind.group}/'"
    for kind in INGRESS_KINDS.values()
    if kind not in (SERVICE, *ROUTE_KINDS)
)


class ResourceRef(LabelSelector, frozen=True):
    api_version: str = ""
    """The object's API group and version. Any version will do."""
    kind: Annotated[str, openapi(enum=list(INGRESS_KINDS))] = ""
    """The object's kind."""
    name: str = ""
    """The object's name. It takes precedence over the selectors."""
    namespace: str = ""
    """The namespace of the named object. The default is the Gslb's."""
    field_path: str = ""
    """Accepted for k8gb's sake, and ignored."""
    resource_version: str = ""
    """Accepted for k8gb's sake, and ignored."""
    uid: str = ""
    """Accepted for k8gb's sake, and ignored."""

    cel_rules = (
        cel(
            "has(self.kind) == ((has(self.name) && self.name != '')"
            " || (has(self.matchLabels) && size(self.matchLabels) > 0)"
            " || (has(self.matchExpressions) && size(self.matchExpressions) > 0))",
            "give kind, and one of name, matchLabels and matchExpressions",
        ),
        cel(
            "!has(self.kind) || !has(self.apiVersion) || self.apiVersion == ''"
            f" || (self.kind == '{OLD_INGRESS_ROUTE.name}'"
            f" && self.apiVersion.startsWith('{OLD_INGRESS_ROUTE.group}/'))"
            " || (self.kind == 'Service' ? !self.apiVersion.contains('/')"
            f" : self.apiVersion.startsWith({_GROUP_OF_KIND} : '{GATEWAY.group}/'))",
            "this is not the API group of that kind; correct it, or leave it out",
            field="apiVersion",
        ),
    )

    def __post_init__(self) -> None:
        if self.is_empty:
            return
        if self.kind not in INGRESS_KINDS:
            remedy = f"use {', '.join(INGRESS_KINDS)}"
            raise BadValueError(f"the kind {self.kind!r} is not known", remedy)
        if not self.kinds:
            expected = api_version(INGRESS_KINDS[self.kind])
            raise BadValueError(
                f"the apiVersion {self.api_version!r} has no {self.kind}", f"use {expected}"
            )
        if not (self.name or self.match_labels or self.match_expressions):
            raise BadValueError("it picks no object", "give name, matchLabels or matchExpressions")

    @property
    def kinds(self) -> list[Kind]:
        """The kinds that `kind` and `apiVersion` may mean, in order of preference."""
        kind, group = INGRESS_KINDS[self.kind], self.api_version.rpartition("/")[0]
        kinds = (kind, OLD_INGRESS_ROUTE) if kind == INGRESS_ROUTE else (kind,)
        return [each for each in kinds if not self.api_version or each.group == group]

    @property
    def is_empty(self) -> bool:
        """k8gb writes `resourceRef: {}` into a Gslb that has none."""
        return not (self.kind or self.name or self.match_labels or self.match_expressions)


class AllDownSpec(Value, frozen=True):
    action: AllDownAction | None = None
    """The default is `Fallback` where one is given, else `FailOpen`, which answers as if the sites
    were up."""
    addresses: Annotated[tuple[Address, ...], Meta(max_length=32)] = ()
    """The fallback addresses."""
    cname: Name | None = None
    """The fallback name. A zone's apex cannot have one."""

    cel_rules = (
        cel(
            "!(has(self.cname) && has(self.addresses) && size(self.addresses) > 0)",
            "there are both addresses and a cname; keep one",
        ),
        cel(
            "!has(self.action) || self.action != 'Fallback' || has(self.cname)"
            " || (has(self.addresses) && size(self.addresses) > 0)",
            "there is nothing to fall back to; give addresses or a cname",
        ),
    )

    def __post_init__(self) -> None:
        if self.addresses and self.cname:
            raise BadValueError("there are both addresses and a cname", "keep one")
        if self.action == "Fallback" and not (self.addresses or self.cname):
            raise BadValueError("there is nothing to fall back to", "give addresses or a cname")


class CommonStrategy(Value, frozen=True):
    type: StrategyType
    """Every healthy site, the first healthy tier, the sites of the client's place, or those with
    the shortest round trip to it."""
    dns_ttl_seconds: Annotated[int, Meta(ge=0, le=604800)] = DEFAULT_TTL
    """The TTL of answers. 0 means 30."""
    split_brain_threshold_seconds: int = 0
    """Accepted for k8gb's sake, and ignored."""


class AllDownStrategy(Value, frozen=True):
    all_down: AllDownSpec | None = None
    """The answer when no site is healthy."""


STRATEGY_PARTS = (CommonStrategy, *(step.spec for step in STEPS), AllDownStrategy)

# A Struct cannot inherit fields from several others, so `Strategy` is built from their fields.
if TYPE_CHECKING:
    from gslbdns.policy.steps.tier import TierSpec

    class Strategy(AllDownStrategy, TierSpec, CommonStrategy, frozen=True):
        """For the type checker: the parts whose fields are read outside the steering steps."""
else:
    _FIELDS = [
        (each.name, each.type, field(default=each.default, default_factory=each.default_factory))
        for part in STRATEGY_PARTS
        for each in fields(part)
    ]
    Strategy = defstruct("Strategy", _FIELDS, bases=(Value,), module=__name__)


class TargetSpec(Value, frozen=True):
    name: Tag
    """The site's tag, as weights, tiers, regions and Drains use it."""
    addresses: Annotated[tuple[Address, ...], Meta(min_length=1, max_length=64)] = ()
    """Its IPv4 and IPv6 addresses."""
    hostname: Name | None = None
    """Its name, in place of addresses. It is answered as a CNAME, and probed at its addresses."""
    flatten: bool = False
    """Answer the hostname's addresses, and not a CNAME. A zone's apex always does."""

    cel_rules = (
        cel("has(self.addresses) != has(self.hostname)", "give one of addresses and hostname"),
        cel(
            "has(self.hostname) || !has(self.flatten) || !self.flatten",
            "it needs a hostname",
            field="flatten",
        ),
    )

    def __post_init__(self) -> None:
        if bool(self.addresses) == bool(self.hostname):
            raise BadValueError("a target needs addresses or a hostname", "give one of the two")
        if self.flatten and not self.hostname:
            raise BadValueError("flatten needs a hostname", "remove it")
        if self.hostname and is_address(self.hostname):
            raise BadValueError(f"the hostname {self.hostname} is an address", "use addresses")


class ViewSpec(Value, frozen=True):
    name: Tag
    """The view's name, for `explain` and the metrics."""
    networks: Annotated[tuple[Network, ...], Meta(min_length=1, max_length=256)]
    """The senders that get this view, as CIDRs."""
    addresses: Annotated[tuple[Address, ...], Meta(min_length=1, max_length=64)] = ()
    """This cluster's addresses for those senders."""
    resource_ref: Annotated[ResourceRef, ATOMIC_MAP] | None = None
    """A second ingress or Service, whose load balancer gives those addresses."""

    cel_rules = (
        cel(
            "has(self.addresses) != (has(self.resourceRef) && has(self.resourceRef.kind))",
            "give one of addresses and resourceRef",
        ),
    )

    def __post_init__(self) -> None:
        if bool(self.addresses) == bool(self.resource_ref and not self.resource_ref.is_empty):
            raise BadValueError("a view needs addresses or a resourceRef", "give one of the two")


_BY_NAME = openapi(**{"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]})


class GslbSpec(Value, frozen=True):
    strategy: Strategy
    """How sites are chosen for an answer."""
    probe: Probe | None = None
    """Checks each public address of each site. A site then needs both ready pods and a passing
    probe. It replaces the config's `probes.default` whole."""
    ingress: EmbeddedIngress | None = None
    """The spec of an Ingress that the Gslb owns, and that has its name."""
    resource_ref: Annotated[ResourceRef, ATOMIC_MAP] | None = None
    """The ingress that gives the hosts, their Services and the site's addresses. It takes
    precedence over `spec.ingress`."""
    hosts: Annotated[tuple[Host, ...], Meta(max_length=256)] = ()
    """The names to serve. The default is every host of the ingress."""
    targets: Annotated[tuple[TargetSpec, ...], Meta(max_length=32), _BY_NAME] = ()
    """Sites outside Kubernetes. Only a probe can find them unhealthy."""
    views: Annotated[tuple[ViewSpec, ...], Meta(max_length=8), _BY_NAME] = ()
    """Other addresses of this cluster's site, for some senders only, with the site's health."""
    service_health_policy: Literal["Any", "All"] = "Any"
    """Whether any or all of a host's Services need a ready endpoint."""
    count_imported_endpoints: bool = False
    """Let endpoints imported from other clusters make this site healthy."""

    cel_rules = (
        cel(
            "(has(self.resourceRef) && has(self.resourceRef.kind))"
            " || (has(self.ingress) && (has(self.ingress.backend)"
            " || (has(self.ingress.rules) && size(self.ingress.rules) > 0)))"
            " || (has(self.targets) && size(self.targets) > 0)",
            "nothing is served; give resourceRef, ingress or targets",
        ),
        cel(
            "!has(self.views) || size(self.views) == 0 || has(self.ingress)"
            " || (has(self.resourceRef) && has(self.resourceRef.kind))",
            "a view belongs to this cluster's site; give resourceRef or ingress",
            field="views",
        ),
    )
