"""The fields of raw objects that are read, with their checks."""

import re
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from gslbdns.config.section import Name, Section
from gslbdns.model.fault import BadValueError
from gslbdns.model.imports import ImportMode

_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def dns_label(text: str) -> str:
    label = text.lower()
    if not _LABEL.fullmatch(label):
        raise BadValueError(
            f"{text[:80]!r} is not a DNS label", "use 1 to 63 letters, digits and inner hyphens"
        )
    return label


def _address(text: str) -> str:
    try:
        return str(ip_address(text.replace("%", " ")))  # no record can hold a scope
    except ValueError:
        raise BadValueError(
            f"{text[:80]!r} is not an IP address", "write one like 10.0.0.1"
        ) from None


def _moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        return f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):%FT%TZ}"
    except (ValueError, OverflowError):
        return ""


Label = Annotated[str, Meta(extra={"parse": dns_label})]
OptionalLabel = Annotated[str, Meta(extra={"parse": lambda text: text and dns_label(text)})]
Address = Annotated[str, Meta(extra={"parse": _address})]
ClusterIp = Annotated[
    str, Meta(extra={"parse": lambda text: text if text in ("", "None") else _address(text)})
]
Family = Literal["IPv4", "IPv6"]


class Owner(Section, frozen=True):
    kind: str = ""
    name: str = ""


class Metadata(Section, frozen=True):
    uid: str = ""
    generation: int = 0
    creation_timestamp: Annotated[str, Meta(extra={"parse": _moment})] = ""
    labels: dict[str, Any] = field(default_factory=dict)
    annotations: dict[str, Any] = field(default_factory=dict)
    owner_references: tuple[Owner, ...] = ()

    def label(self, name: str) -> str:
        return str(self.labels.get(name) or "")


class Port(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65535)]
    name: OptionalLabel = ""
    protocol: Literal["TCP", "UDP", "SCTP", ""] = "TCP"
    app_protocol: str = ""


class SlicePort(Port, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 0


class ClientIp(Section, frozen=True):
    timeout_seconds: int = 0


class Affinity(Section, frozen=True):
    client_ip: ClientIp = field(default=ClientIp(), name="clientIP")


class SharedSpec(Section, frozen=True, kw_only=True):
    ports: Annotated[tuple[Port, ...], Meta(max_length=1000)] = ()
    ip_families: tuple[Family, ...] = ()
    session_affinity: str = "None"
    session_affinity_config: Affinity = Affinity()
    internal_traffic_policy: str = ""
    traffic_distribution: str = ""


class ServiceSpec(SharedSpec, frozen=True):
    type: str = "ClusterIP"
    cluster_ip: ClusterIp = field(default="", name="clusterIP")
    cluster_ips: tuple[ClusterIp, ...] = field(default=(), name="clusterIPs")
    external_name: Name = ""
    selector: dict[str, Any] = field(default_factory=dict)


class Balancer(Section, frozen=True):
    ip: ClusterIp = ""
    hostname: str = ""


class LoadBalancer(Section, frozen=True):
    ingress: tuple[Balancer, ...] = ()


class ServiceStatus(Section, frozen=True):
    load_balancer: LoadBalancer = LoadBalancer()


class Service(Section, frozen=True):
    metadata: Metadata
    spec: ServiceSpec = ServiceSpec()
    status: ServiceStatus = ServiceStatus()


class Readiness(Section, frozen=True):
    ready: bool = True


class Endpoint(Section, frozen=True):
    addresses: tuple[Address, ...] = ()
    hostname: OptionalLabel = ""
    conditions: Readiness = Readiness()


class EndpointSlice(Section, frozen=True):
    metadata: Metadata
    address_type: Family = "IPv4"
    ports: tuple[SlicePort, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()


class ImportSpec(SharedSpec, frozen=True):
    type: Literal["ClusterSetIP", "Headless"]
    ips: tuple[ClusterIp, ...] = ()


class ClusterStatus(Section, frozen=True):
    cluster: str = ""


class ImportStatus(Section, frozen=True):
    clusters: tuple[ClusterStatus, ...] = ()


class ServiceImport(Section, frozen=True):
    metadata: Metadata
    spec: ImportSpec
    api_version: str = ""
    status: ImportStatus = ImportStatus()


class ExportSpec(Section, frozen=True):
    exported_labels: dict[str, str] = field(default_factory=dict)
    exported_annotations: dict[str, str] = field(default_factory=dict)


class Condition(Section, frozen=True):
    message: str = ""


class ExportStatus(Section, frozen=True):
    conditions: tuple[Condition, ...] = ()


class ServiceExport(Section, frozen=True):
    metadata: Metadata
    spec: ExportSpec = ExportSpec()
    status: ExportStatus = ExportStatus()


class PolicySpec(Section, frozen=True):
    mode: ImportMode = "LocalOnly"
    services: Annotated[tuple[Label, ...], Meta(max_length=1000)] = ()
    all_namespaces: bool = False
    create_service: bool = True
    refuse_shadowed_imports: bool = False

    def __post_init__(self) -> None:
        if self.all_namespaces and self.services:
            raise BadValueError(
                "a policy with allNamespaces lists no services", "remove one of the two"
            )
        if self.refuse_shadowed_imports and not self.all_namespaces:
            raise BadValueError("refuseShadowedImports needs allNamespaces", "set that too")
