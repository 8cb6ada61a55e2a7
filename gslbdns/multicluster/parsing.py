"""Parses and validates the objects of multi-cluster services. Each function raises FaultError."""

from collections.abc import Iterable
from sys import intern
from typing import Literal

from msgspec import field
from msgspec.structs import asdict

from gslbdns.config.section import Name
from gslbdns.controller.writing.comparison import planner_of
from gslbdns.kube.kinds import ENDPOINT_SLICE, NAMESPACE, SERVICE
from gslbdns.kube.objects import endpoint_slice
from gslbdns.kube.objects.endpoint_slice import EndpointPort, EndpointSlice, parse_slice
from gslbdns.kube.objects.namespace import parse_namespace
from gslbdns.kube.objects.parsing import ParsedChange, Parser
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import PortSpec, Service, TrafficSpec, parse_service
from gslbdns.model.export import Member, Port, ServiceProperties, Slice
from gslbdns.model.fault import FaultError
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import GroupKind
from gslbdns.model.value import Value
from gslbdns.multicluster import checks, kinds, objects
from gslbdns.multicluster.checks import FieldChecks
from gslbdns.multicluster.objects import ClusterService, ImportPolicy, ServiceExport, ServiceImport
from gslbdns.multicluster.submariner import parse_gateway


class _ImportSpec(TrafficSpec, frozen=True):
    type: str
    ips: tuple[str, ...] = ()


class _ClusterStatus(Value, frozen=True):
    cluster: str = ""


class _ImportStatus(Value, frozen=True):
    clusters: tuple[_ClusterStatus, ...] = ()


class _ImportBody(Value, frozen=True):
    spec: _ImportSpec
    api_version: str = ""
    status: _ImportStatus = _ImportStatus()


def parse_import(raw: RawObject) -> ServiceImport:
    _check_names(raw)
    metadata, body = raw.metadata, raw.foreign(None, _ImportBody)
    with FieldChecks(raw.place) as check:
        kind = check(body.spec.type, Literal["ClusterSetIP", "Headless"], "spec", "type")
        return ServiceImport(
            _traits(body.spec, check, headless=kind == "Headless"),
            addresses=_addresses(check(body.spec.ips, checks.ClusterIps, "spec", "ips")),
            clusters=tuple(each.cluster for each in body.status.clusters if each.cluster),
            derived=metadata.annotations.get(kinds.MCS_DERIVED_SERVICE, ""),
            ours=planner_of(raw.key, metadata.labels, metadata.annotations) == kinds.PLANNER,
            api_version=intern(body.api_version),
            uid=metadata.uid,
            generation=metadata.generation,
        )


class _ExportSpec(Value, frozen=True):
    exported_labels: dict[str, str] = field(default_factory=dict)
    exported_annotations: dict[str, str] = field(default_factory=dict)


class _ExportCondition(Value, frozen=True):
    message: str = ""


class _ExportStatus(Value, frozen=True):
    conditions: tuple[_ExportCondition, ...] = ()


def parse_export(raw: RawObject) -> ServiceExport:
    _check_names(raw)
    metadata, spec = raw.metadata, raw.foreign("spec", _ExportSpec)
    conditions = raw.foreign("status", _ExportStatus).conditions
    return ServiceExport(
        metadata.created,
        labels=tuple(sorted(spec.exported_labels.items())),
        annotations=tuple(sorted(spec.exported_annotations.items())),
        generation=metadata.generation,
        has_our_status=any(each.message.startswith(kinds.MESSAGE_PREFIX) for each in conditions),
    )


def parse_policy(raw: RawObject) -> ImportPolicy:
    spec, metadata = raw.own_spec(objects.PolicySpec), raw.metadata
    return ImportPolicy(**asdict(spec), created=metadata.created, generation=metadata.generation)


def _check_names(raw: RawObject) -> None:
    """A custom resource's name may have dots, and `a.b` would pose as a pod of the import `b`."""
    for name, text in (("name", raw.key.name), ("namespace", raw.key.namespace)):
        if not checks.DNS_LABEL.fullmatch(text):
            remedy = "use 1 to 63 lower-case letters, digits and inner hyphens"
            problem = f"{text[:80]!r} is not a DNS label"
            raise FaultError(raw.fault(("metadata", name), problem, remedy))


def summarize_service(change: ParsedChange) -> ClusterService | None:
    if (service := change.get(Service)) is None:
        return None
    metadata, spec, balancers = service.metadata, service.spec, service.load_balancer
    with FieldChecks(change.place) as check:
        primary = check(spec.cluster_ip, checks.ClusterIp, "spec", "clusterIP")
        ips = check(spec.cluster_ips, checks.ClusterIps, "spec", "clusterIPs") or (primary,)
        traits = _traits(spec, check, headless="None" in ips)
        alias = spec.external_name and check(spec.external_name, Name, "spec", "externalName")
        balancer_ips = [
            check(each.ip, checks.ClusterIp, "status", "loadBalancer", "ingress", index, "ip")
            for index, each in enumerate(balancers)
        ]
    marked = planner_of(change.key, metadata.labels, metadata.annotations) == kinds.PLANNER
    stands_in = marked and metadata.label(kinds.IMPORT_NAME) == change.key.name
    adopted = stands_in and (bool(spec.selector) or spec.type != "ClusterIP")
    owners = metadata.owners(kinds.SERVICE_IMPORT.name)
    if marked:
        owners = [] if adopted else [metadata.label(kinds.IMPORT_NAME)]
    return ClusterService(
        traits,
        addresses=_addresses(ips),
        external_name=alias if spec.type == "ExternalName" else "",
        balancers=_addresses(balancer_ips),
        balancer_hostnames=tuple(filter(None, (_name(b.hostname) for b in balancers if not b.ip))),
        has_selector=bool(spec.selector),
        owner=owners[0] if owners else "",
        ours=marked and not adopted,
        adopted=adopted,
        karmada=metadata.label(kinds.KARMADA_MANAGED).lower() == "true",
        claimed=kinds.KARMADA_CLAIMED in metadata.labels,
        overridden=kinds.OVERRIDE in metadata.labels,
    )


def summarize_slice(change: ParsedChange) -> objects.LabelledSlice | None:
    parsed, members = change.get(EndpointSlice), []
    if parsed is None or parsed.address_type == "FQDN":
        return None
    with FieldChecks(change.place) as check:
        family = check(parsed.address_type, checks.Family, "addressType")
        for index, each in enumerate(parsed.endpoints):
            at = "endpoints", index
            addresses = check(each.addresses, checks.Addresses, *at, "addresses")
            hostname = each.hostname and check(each.hostname, checks.Label, *at, "hostname")
            if addresses:  # The API gives no meaning to an endpoint's further addresses.
                members.append(Member(addresses[0], hostname, each.conditions.ready is not False))
        ports = _ports(parsed.ports, check, "ports")
    if members:
        family = objects.family_of(members[0].address)
    label = parsed.metadata.label
    cluster = intern(_name(label(endpoint_slice.MCS_SOURCE_CLUSTER)))
    return objects.LabelledSlice(
        Slice(change.key.name, cluster, family, ports, tuple(members)),
        service=label(endpoint_slice.SERVICE_NAME),
        import_name=label(endpoint_slice.MCS_SERVICE_NAME),
        manager=intern(label(endpoint_slice.SLICE_MANAGER)),
    )


def _traits(spec: TrafficSpec, check: FieldChecks, *, headless: bool) -> ServiceProperties:
    seconds = spec.session_affinity_config.client_ip.timeout_seconds
    return ServiceProperties(
        headless,
        _ports(check(spec.ports, checks.PortList, "spec", "ports"), check, "spec", "ports"),
        check(spec.ip_families, checks.Families, "spec", "ipFamilies"),
        spec.session_affinity or "None",
        check(seconds, int, "spec", "sessionAffinityConfig", "clientIP", "timeoutSeconds"),
        spec.internal_traffic_policy,
        spec.traffic_distribution,
    )


def _addresses(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for text in texts if text not in ("", "None")))


def _ports(
    ports: Iterable[PortSpec | EndpointPort], check: FieldChecks, *at: str
) -> tuple[Port, ...]:
    found = []
    for index, each in enumerate(ports):
        name = each.name and check(each.name, checks.Label, *at, index, "name")
        protocol = check(each.protocol, checks.PortProtocol, *at, index, "protocol")
        if each.port:
            found.append(Port(each.port, intern(name), protocol or "TCP", each.app_protocol))
    return tuple(found)


def _name(text: str) -> str:
    try:
        return canonical_name(text)
    except ValueError:
        return ""


PARSERS: dict[GroupKind, Parser] = {
    SERVICE.group_kind: parse_service,
    ENDPOINT_SLICE.group_kind: parse_slice,
    NAMESPACE.group_kind: parse_namespace,
    kinds.SERVICE_IMPORT.group_kind: parse_import,
    kinds.SERVICE_EXPORT.group_kind: parse_export,
    kinds.IMPORT_POLICY.group_kind: parse_policy,
    kinds.SUBMARINER_GATEWAY.group_kind: parse_gateway,
}
