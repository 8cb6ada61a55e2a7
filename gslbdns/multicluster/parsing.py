"""Parses the kinds that only multi-cluster services read."""

from sys import intern
from typing import Literal

from msgspec import field
from msgspec.structs import asdict

from gslbdns.kube.kinds import ENDPOINT_SLICE, NAMESPACE, SERVICE
from gslbdns.kube.objects.endpoint_slice import parse_slice
from gslbdns.kube.objects.namespace import parse_namespace
from gslbdns.kube.objects.parsing import Parser
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import TrafficSpec, parse_service
from gslbdns.model.fault import FaultError
from gslbdns.model.objects import GroupKind
from gslbdns.model.value import Value
from gslbdns.multicluster import kinds
from gslbdns.multicluster.checks import DNS_LABEL, ClusterIps, FieldChecks
from gslbdns.multicluster.objects import ImportPolicy, PolicySpec, ServiceExport, ServiceImport
from gslbdns.multicluster.summaries import addresses_of, is_ours, traits_of

SIGNATURE = "gslbdns: "
"""Starts the messages of the conditions that gslbdns gives a ServiceExport. Other controllers use
the same types and reasons, so after a restart nothing else marks the status as ours."""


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
            traits_of(body.spec, check, headless=kind == "Headless"),
            addresses=addresses_of(check(body.spec.ips, ClusterIps, "spec", "ips")),
            clusters=tuple(each.cluster for each in body.status.clusters if each.cluster),
            derived=metadata.annotations.get(kinds.MCS_DERIVED_SERVICE, ""),
            ours=is_ours(raw.key, metadata),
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
        reported=any(each.message.startswith(SIGNATURE) for each in conditions),
    )


def parse_policy(raw: RawObject) -> ImportPolicy:
    spec, metadata = raw.own_spec(PolicySpec), raw.metadata
    return ImportPolicy(**asdict(spec), created=metadata.created, generation=metadata.generation)


def _check_names(raw: RawObject) -> None:
    """A custom resource's name may have dots, and `a.b` would pose as a pod of the import `b`."""
    for name, text in (("name", raw.key.name), ("namespace", raw.key.namespace)):
        if not DNS_LABEL.fullmatch(text):
            remedy = "use 1 to 63 lower-case letters, digits and inner hyphens"
            problem = f"{text[:80]!r} is not a DNS label"
            raise FaultError(raw.fault(("metadata", name), problem, remedy))


PARSERS: dict[GroupKind, Parser] = {
    SERVICE.group_kind: parse_service,
    ENDPOINT_SLICE.group_kind: parse_slice,
    NAMESPACE.group_kind: parse_namespace,
    kinds.SERVICE_IMPORT.group_kind: parse_import,
    kinds.SERVICE_EXPORT.group_kind: parse_export,
    kinds.IMPORT_POLICY.group_kind: parse_policy,
}
"""For every kind that the inventory reads."""
