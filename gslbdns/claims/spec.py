"""A Gslb's `spec`, field for field as its CRD has it."""

from typing import Annotated, Literal

from msgspec import Meta, field

from gslbdns.claims import fields
from gslbdns.claims.fields import Address, Country, Host, Name, Network, Tag
from gslbdns.claims.selectors import Selector
from gslbdns.config.probe import Probe
from gslbdns.kube import kinds
from gslbdns.model.fault import BadValueError
from gslbdns.model.objects import Kind
from gslbdns.model.value import Value

Continent = Literal["AF", "AN", "AS", "EU", "NA", "OC", "SA"]
Sites = Annotated[tuple[Tag, ...], Meta(min_length=1, max_length=32)]
Duration = Annotated[int, Meta(ge=1, le=86400)]

DOOR_KINDS = {
    kind.name: kind
    for kind in (
        kinds.INGRESS,
        kinds.SERVICE,
        *kinds.ROUTE_KINDS,
        kinds.VIRTUAL_SERVICE,
        kinds.INGRESS_ROUTE,
        kinds.MAPPING,
    )
}


class ServicePort(Value, frozen=True):
    name: str = ""
    number: int = 0


class ServiceBackend(Value, frozen=True):
    name: str
    port: ServicePort | None = None


class ResourceBackend(Value, frozen=True):
    kind: str
    name: str
    api_group: str = ""


class IngressBackend(Value, frozen=True):
    service: ServiceBackend | None = None
    resource: ResourceBackend | None = None


class Path(Value, frozen=True):
    backend: IngressBackend
    path: str = ""
    path_type: str = ""


class Http(Value, frozen=True):
    paths: tuple[Path, ...]


class Rule(Value, frozen=True):
    host: str = ""
    http: Http | None = None

    def __post_init__(self) -> None:
        try:
            fields.canonical_host(self.host or "any")
        except ValueError as error:
            raise BadValueError(
                f"the host {error}", "write a name such as app.example.com"
            ) from None


class Tls(Value, frozen=True):
    hosts: tuple[str, ...] = ()
    secret_name: str = ""


class IngressRules(Value, frozen=True):
    ingress_class_name: str = ""
    rules: tuple[Rule, ...] = ()
    tls: tuple[Tls, ...] = ()


class EmbeddedIngress(IngressRules, frozen=True):
    backend: IngressBackend | None = None


class ResourceRef(Selector, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    namespace: str = ""
    field_path: str = ""
    resource_version: str = ""
    uid: str = ""

    def __post_init__(self) -> None:
        if self.is_empty:
            return
        if self.kind not in DOOR_KINDS:
            raise BadValueError(
                f"the kind {self.kind!r} is not known", f"use {', '.join(DOOR_KINDS)}"
            )
        door = self.door_kind
        if self.api_version and self.api_version.rpartition("/")[0] != door.group:
            right = f"{door.group}/{door.versions[0]}".removeprefix("/")
            raise BadValueError(
                f"the apiVersion {self.api_version!r} has no {self.kind}", f"use {right}"
            )
        if not (self.name or self.match_labels or self.match_expressions):
            raise BadValueError("it picks no object", "give name, matchLabels or matchExpressions")

    @property
    def is_empty(self) -> bool:
        """k8gb writes `resourceRef: {}` into a Gslb that has none."""
        return not (self.kind or self.name or self.match_labels or self.match_expressions)

    @property
    def door_kind(self) -> Kind:
        return DOOR_KINDS[self.kind]


class DampingSpec(Value, frozen=True):
    flaps: Annotated[int, Meta(ge=2, le=100)] = 3
    window_seconds: Duration = 300
    hold_seconds: Duration = 120


class FailbackSpec(Value, frozen=True):
    mode: Literal["Immediate", "Delayed", "Manual"] = "Immediate"
    delay_seconds: Duration | None = None
    damping: DampingSpec | None = None

    def __post_init__(self) -> None:
        if (self.mode == "Delayed") != (self.delay_seconds is not None):
            raise BadValueError(
                "mode: Delayed and delaySeconds go together", "give both or neither"
            )


class RegionSpec(Value, frozen=True):
    sites: Sites
    networks: Annotated[tuple[Network, ...], Meta(max_length=1024)] = ()
    countries: Annotated[tuple[Country, ...], Meta(max_length=256)] = ()
    continents: Annotated[tuple[Continent, ...], Meta(max_length=7)] = ()

    def __post_init__(self) -> None:
        if not (self.networks or self.countries or self.continents):
            raise BadValueError(
                "the region has no clients", "give networks, countries or continents"
            )


class LocationSpec(Value, frozen=True):
    latitude: Annotated[float, Meta(ge=-90, le=90)]
    longitude: Annotated[float, Meta(ge=-180, le=180)]


class AllDownSpec(Value, frozen=True):
    action: Literal["FailOpen", "Empty", "ServFail", "Fallback"] | None = None
    addresses: Annotated[tuple[Address, ...], Meta(max_length=32)] = ()
    cname: Name | None = None

    def __post_init__(self) -> None:
        if self.addresses and self.cname:
            raise BadValueError("there are both addresses and a cname", "keep one")
        if self.action == "Fallback" and not (self.addresses or self.cname):
            raise BadValueError("there is nothing to fall back to", "give addresses or a cname")


class Strategy(Value, frozen=True):
    type: Literal["roundRobin", "failover", "geoip"]
    dns_ttl_seconds: Annotated[int, Meta(ge=0, le=604800)] = 30
    split_brain_threshold_seconds: int = 0
    weight: Annotated[dict[Tag, Annotated[int, Meta(ge=0, le=1000)]], Meta(max_length=64)] = field(
        default_factory=dict
    )
    weigh_by_endpoints: bool = False
    primary_geo_tag: Annotated[str, Meta(extra={"parse": fields.tag_or_nothing})] = ""
    tiers: Annotated[tuple[Sites, ...], Meta(max_length=16)] = ()
    min_ready_endpoints: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    failback: FailbackSpec | None = None
    regions: Annotated[tuple[RegionSpec, ...], Meta(max_length=64)] = ()
    locations: Annotated[dict[Tag, LocationSpec], Meta(max_length=64)] = field(default_factory=dict)
    all_down: AllDownSpec | None = None


class TargetSpec(Value, frozen=True):
    name: Tag
    addresses: Annotated[tuple[Address, ...], Meta(min_length=1, max_length=64)]


class GslbSpec(Value, frozen=True):
    strategy: Strategy
    probe: Probe | None = None
    ingress: EmbeddedIngress | None = None
    resource_ref: ResourceRef | None = None
    hosts: Annotated[tuple[Host, ...], Meta(max_length=256)] = ()
    targets: Annotated[tuple[TargetSpec, ...], Meta(max_length=32)] = ()
    service_health_policy: Literal["Any", "All"] = "Any"
    count_imported_endpoints: bool = False
