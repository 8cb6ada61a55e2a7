"""Raw objects to values. Each function raises FaultError."""

import sys
from collections.abc import Iterable

from gslbdns.controller.writing.comparison import planner_of
from gslbdns.documents.typed import convert
from gslbdns.model.export import Member, Port, Slice, Traits
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key, Object
from gslbdns.multicluster import kinds, shapes
from gslbdns.multicluster.objects import (
    EndpointSlice,
    ImportPolicy,
    Service,
    ServiceExport,
    ServiceImport,
)

SIGNATURE = "gslbdns: "
"""Starts the messages of a ServiceExport's conditions, which other controllers write too."""


def parse_service(key: Key, obj: Object, place: str) -> Service:
    raw = convert(obj, shapes.Service, place, ignore_unknown=True)
    metadata, spec, balancers = raw.metadata, raw.spec, raw.status.load_balancer.ingress
    cluster_ips = spec.cluster_ips or (spec.cluster_ip,)
    marked = planner_of(obj, key) == kinds.PLANNER
    stands_in = marked and metadata.label(kinds.IMPORT_NAME) == key.name
    adopted = stands_in and (bool(spec.selector) or spec.type != "ClusterIP")
    owners = [o.name for o in metadata.owner_references if o.kind == kinds.SERVICE_IMPORT.name]
    if marked:
        owners = [] if adopted else [metadata.label(kinds.IMPORT_NAME)]
    return Service(
        _traits(spec, headless="None" in cluster_ips),
        addresses=_addresses(cluster_ips),
        external_name=spec.external_name if spec.type == "ExternalName" else "",
        balancers=_addresses(each.ip for each in balancers),
        balancer_hostnames=tuple(filter(None, (_name(b.hostname) for b in balancers if not b.ip))),
        selects=bool(spec.selector),
        owner=owners[0] if owners else "",
        ours=marked and not adopted,
        adopted=adopted,
        karmada=metadata.label(kinds.KARMADA_MANAGED).lower() == "true",
        claimed=kinds.KARMADA_CLAIMED in metadata.labels,
        overridden=kinds.OVERRIDE in metadata.labels,
    )


def parse_slice(key: Key, obj: Object, place: str) -> EndpointSlice | None:
    if obj.get("addressType") == "FQDN":
        return None
    raw = convert(obj, shapes.EndpointSlice, place, ignore_unknown=True)
    label = raw.metadata.label
    # The API gives no meaning to an endpoint's addresses after the first.
    members = tuple(
        Member(each.addresses[0], each.hostname, each.conditions.ready)
        for each in raw.endpoints
        if each.addresses
    )
    family = ("IPv6" if ":" in members[0].address else "IPv4") if members else raw.address_type
    cluster = sys.intern(_name(label(kinds.MCS_SOURCE_CLUSTER)))
    return EndpointSlice(
        Slice(key.name, cluster, family, _ports(raw.ports), members),
        service=label(kinds.SERVICE_NAME),
        import_name=label(kinds.MCS_SERVICE_NAME),
        manager=sys.intern(label(kinds.SLICE_MANAGER)),
    )


def parse_import(key: Key, obj: Object, place: str) -> ServiceImport:
    _check_names(key, place)
    raw = convert(obj, shapes.ServiceImport, place, ignore_unknown=True)
    return ServiceImport(
        _traits(raw.spec, headless=raw.spec.type == "Headless"),
        addresses=_addresses(raw.spec.ips),
        clusters=tuple(each.cluster for each in raw.status.clusters if each.cluster),
        derived=str(raw.metadata.annotations.get(kinds.MCS_DERIVED_SERVICE) or ""),
        ours=planner_of(obj, key) == kinds.PLANNER,
        api_version=sys.intern(raw.api_version),
        uid=raw.metadata.uid,
        generation=raw.metadata.generation,
    )


def parse_export(key: Key, obj: Object, place: str) -> ServiceExport:
    _check_names(key, place)
    raw = convert(obj, shapes.ServiceExport, place, ignore_unknown=True)
    return ServiceExport(
        raw.metadata.creation_timestamp,
        labels=tuple(sorted(raw.spec.exported_labels.items())),
        annotations=tuple(sorted(raw.spec.exported_annotations.items())),
        generation=raw.metadata.generation,
        reported=any(each.message.startswith(SIGNATURE) for each in raw.status.conditions),
    )


def parse_policy(key: Key, obj: Object, place: str) -> ImportPolicy:
    spec = convert(obj.get("spec"), shapes.PolicySpec, place, at=("spec",))
    metadata = convert(
        obj.get("metadata"), shapes.Metadata, place, at=("metadata",), ignore_unknown=True
    )
    return ImportPolicy(
        spec.mode,
        spec.services,
        spec.all_namespaces,
        spec.create_service,
        spec.refuse_shadowed_imports,
        metadata.creation_timestamp,
        metadata.generation,
    )


def _check_names(key: Key, place: str) -> None:
    """A custom resource's name may have dots, and `a.b` would pose as a pod of the import `b`."""
    for field, text in (("name", key.name), ("namespace", key.namespace)):
        try:
            valid = shapes.dns_label(text) == text
        except ValueError:
            valid = False
        if not valid:
            remedy = "use 1 to 63 lower-case letters, digits and inner hyphens"
            problem = f"{text[:80]!r} is not a DNS label"
            raise FaultError(Fault(f"{place}: metadata.{field}", problem, remedy))


def _traits(spec: shapes.SharedSpec, *, headless: bool) -> Traits:
    return Traits(
        headless,
        _ports(spec.ports),
        spec.ip_families,
        spec.session_affinity or "None",
        spec.session_affinity_config.client_ip.timeout_seconds,
        spec.internal_traffic_policy,
        spec.traffic_distribution,
    )


def _ports(ports: Iterable[shapes.Port]) -> tuple[Port, ...]:
    return tuple(
        Port(each.port, sys.intern(each.name), each.protocol or "TCP", each.app_protocol)
        for each in ports
        if each.port
    )


def _addresses(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for text in texts if text not in ("", "None")))


def _name(text: str) -> str:
    """Empty for what cannot be part of a domain name."""
    try:
        return canonical_name(text)
    except ValueError:
        return ""
