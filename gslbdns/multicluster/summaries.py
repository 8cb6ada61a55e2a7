"""What is kept of a parsed Service or EndpointSlice. Each function raises FaultError."""

from collections.abc import Iterable
from sys import intern

from gslbdns.config.section import Name
from gslbdns.controller.writing.comparison import planner_of
from gslbdns.kube.objects import endpoint_slice
from gslbdns.kube.objects.endpoint_slice import EndpointPort, EndpointSlice
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.kube.objects.service import PortSpec, Service, TrafficSpec
from gslbdns.model.export import Member, Port, Slice, Traits
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key
from gslbdns.multicluster import checks, kinds
from gslbdns.multicluster.checks import FieldChecks
from gslbdns.multicluster.objects import ClusterService, LabelledSlice


def summarize_service(change: ParsedChange) -> ClusterService | None:
    if (service := change.get(Service)) is None:
        return None
    metadata, spec, balancers = service.metadata, service.spec, service.load_balancer
    with FieldChecks(change.place) as check:
        primary = check(spec.cluster_ip, checks.ClusterIp, "spec", "clusterIP")
        ips = check(spec.cluster_ips, checks.ClusterIps, "spec", "clusterIPs") or (primary,)
        traits = traits_of(spec, check, headless="None" in ips)
        alias = spec.external_name and check(spec.external_name, Name, "spec", "externalName")
        balancer_ips = [
            check(each.ip, checks.ClusterIp, "status", "loadBalancer", "ingress", index, "ip")
            for index, each in enumerate(balancers)
        ]
    marked = is_ours(change.key, metadata)
    stands_in = marked and metadata.label(kinds.IMPORT_NAME) == change.key.name
    adopted = stands_in and (bool(spec.selector) or spec.type != "ClusterIP")
    owners = metadata.owners(kinds.SERVICE_IMPORT.name)
    if marked:
        owners = [] if adopted else [metadata.label(kinds.IMPORT_NAME)]
    return ClusterService(
        traits,
        addresses=addresses_of(ips),
        external_name=alias if spec.type == "ExternalName" else "",
        balancers=addresses_of(balancer_ips),
        balancer_hostnames=tuple(filter(None, (_name(b.hostname) for b in balancers if not b.ip))),
        selects=bool(spec.selector),
        owner=owners[0] if owners else "",
        ours=marked and not adopted,
        adopted=adopted,
        karmada=metadata.label(kinds.KARMADA_MANAGED).lower() == "true",
        claimed=kinds.KARMADA_CLAIMED in metadata.labels,
        overridden=kinds.OVERRIDE in metadata.labels,
    )


def summarize_slice(change: ParsedChange) -> LabelledSlice | None:
    parsed, members = change.get(EndpointSlice), []
    if parsed is None or parsed.address_type == "FQDN":
        return None
    with FieldChecks(change.place) as check:
        family = check(parsed.address_type, checks.Family, "addressType")
        for index, each in enumerate(parsed.endpoints):
            at = "endpoints", index
            addresses = check(each.addresses, checks.Addresses, *at, "addresses")
            hostname = each.hostname and check(each.hostname, checks.Label, *at, "hostname")
            if addresses:  # The API gives no meaning to those after the first.
                members.append(Member(addresses[0], hostname, each.conditions.ready is not False))
        ports = _ports(parsed.ports, check, "ports")
    if members:
        family = "IPv6" if ":" in members[0].address else "IPv4"
    label = parsed.metadata.label
    cluster = intern(_name(label(endpoint_slice.MCS_SOURCE_CLUSTER)))
    return LabelledSlice(
        Slice(change.key.name, cluster, family, ports, tuple(members)),
        service=label(endpoint_slice.SERVICE_NAME),
        import_name=label(endpoint_slice.MCS_SERVICE_NAME),
        manager=intern(label(endpoint_slice.SLICE_MANAGER)),
    )


def is_ours(key: Key, metadata: Metadata) -> bool:
    return planner_of({"metadata": {"annotations": metadata.annotations}}, key) == kinds.PLANNER


def traits_of(spec: TrafficSpec, check: FieldChecks, *, headless: bool) -> Traits:
    seconds = spec.session_affinity_config.client_ip.timeout_seconds
    return Traits(
        headless,
        _ports(check(spec.ports, checks.PortList, "spec", "ports"), check, "spec", "ports"),
        check(spec.ip_families, checks.Families, "spec", "ipFamilies"),
        spec.session_affinity or "None",
        check(seconds, int, "spec", "sessionAffinityConfig", "clientIP", "timeoutSeconds"),
        spec.internal_traffic_policy,
        spec.traffic_distribution,
    )


def addresses_of(texts: Iterable[str]) -> tuple[str, ...]:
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
    """Empty for what cannot be part of a domain name."""
    try:
        return canonical_name(text)
    except ValueError:
        return ""
