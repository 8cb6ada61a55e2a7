"""Counts the endpoints of the Services behind a host, from summaries of their EndpointSlices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gslbdns.claims.addresses import usable_addresses
from gslbdns.claims.ingresses.interface import has_public_suffix, is_cluster_name, service_at
from gslbdns.claims.ingresses.service import API_SERVICE, ServiceSummary
from gslbdns.claims.resources import IndexKey, Resource, TrackingReader
from gslbdns.kube.kinds import SERVICE
from gslbdns.kube.objects.endpoint_slice import SERVICE_NAME, EndpointSlice
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.entries import Backend
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

_MAX_ALIASES = 8
_UNREAD = (
    "addressType",
    "ports",
    "endpoints.hostname",
    "endpoints.nodeName",
    "endpoints.targetRef.kind",
)


class EndpointIds(Value, frozen=True):
    """Hashes that identify endpoints: of the pod if the endpoint names one, else of the address."""

    id_type: str
    """`pod`, `IPv4` or `IPv6`."""
    ready: tuple[int, ...]
    unready: tuple[int, ...]


class SliceSummary(Resource, frozen=True):
    service: str
    imported: bool
    endpoints: tuple[EndpointIds, ...]
    addresses: tuple[str, ...]
    """Kept only for the slices of the Service `default/kubernetes`."""

    def index_keys(self, key: Key) -> Iterator[IndexKey]:
        yield slices_key(key.namespace, self.service)


def slices_key(namespace: str, service: str) -> IndexKey:
    return "slices", namespace, service


def summarize_slice(change: ParsedChange) -> SliceSummary | None:
    if change.metadata and SERVICE_NAME not in change.metadata.labels:
        return None
    if (parsed := change.without(_UNREAD).get(EndpointSlice)) is None:
        return None
    service = parsed.metadata.labels[SERVICE_NAME]
    endpoints = [each for each in parsed.endpoints if each.addresses]
    by_type: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for endpoint in endpoints:
        target, address = endpoint.target_ref, endpoint.addresses[0]
        if target.uid or target.name:
            id_type, identity = "pod", target.uid or f"{target.namespace}/{target.name}"
        else:
            id_type, identity = "IPv6" if ":" in address else "IPv4", address
        ready, unready = by_type[id_type]
        (unready if endpoint.conditions.ready is False else ready).append(hash(identity))
    ids = tuple(
        EndpointIds(id_type, tuple(sorted(ready)), tuple(sorted(unready)))
        for id_type, (ready, unready) in sorted(by_type.items())
    )
    is_api = (change.key.namespace, service) == (API_SERVICE.namespace, API_SERVICE.name)
    addresses = tuple(address for each in endpoints for address in each.addresses) if is_api else ()
    return SliceSummary(service, parsed.is_imported, ids, addresses)


class BackendCounts(NamedTuple):
    backends: tuple[Backend, ...]
    ready_endpoints: int
    readiness: tuple[bool | None, ...]
    """One for each backend that should have pods. None if its Service or its slices are absent."""
    dependencies: list[IndexKey]


def count_backends(keys: tuple[Key, ...], imported: bool, reader: TrackingReader) -> BackendCounts:
    """`imported`: whether endpoints imported from other clusters count."""
    backends: list[Backend] = []
    readiness: list[bool | None] = []
    every_slice: list[SliceSummary] = []
    for key, service in dict(_resolve_alias(each, reader) for each in keys).items():
        if service is None:
            backends.append(Backend(key.namespace, key.name, found=False))
            readiness.append(None)
        elif service.external_name and not _is_in_cluster(service.external_name):
            backends.append(Backend(key.namespace, key.name))
        else:
            slices = [each for each in _slices(key, reader) if imported or not each.imported]
            backends.append(Backend(key.namespace, key.name, *_count(slices)))
            readiness.append(backends[-1].ready > 0 if slices or service.external_name else None)
            every_slice += slices
    ready = backends[0].ready if len(backends) == 1 else _count(every_slice)[0]
    return BackendCounts(tuple(backends), ready, tuple(readiness), reader.dependencies)


def api_addresses(reader: TrackingReader) -> frozenset[str]:
    service = reader.get(API_SERVICE, ServiceSummary)
    endpoints = [address for each in _slices(API_SERVICE, reader) for address in each.addresses]
    return frozenset(usable_addresses([*(service.cluster_ips if service else ()), *endpoints]))


def _slices(service: Key, reader: TrackingReader) -> list[SliceSummary]:
    index_key = slices_key(service.namespace, service.name)
    return [each for _, each in reader.find(index_key, SliceSummary)]


def _count(slices: Iterable[SliceSummary]) -> tuple[int, int]:
    """Ready and total endpoints, each counted once however many slices list it."""
    ready: dict[str, set[int]] = defaultdict(set)
    total: dict[str, set[int]] = defaultdict(set)
    for each in slices:
        for ids in each.endpoints:
            ready[ids.id_type].update(ids.ready)
            total[ids.id_type].update(ids.ready, ids.unready)
    return _distinct(ready), _distinct(total)


def _distinct(ids: dict[str, set[int]]) -> int:
    """Nothing links a dual-stack endpoint's two addresses, so only the larger family counts."""
    return len(ids["pod"]) + max(len(ids["IPv4"]), len(ids["IPv6"]))


def _resolve_alias(key: Key, reader: TrackingReader) -> tuple[Key, ServiceSummary | None]:
    """Follow ExternalName Services for as long as they point to a Service of this cluster."""
    for _ in range(_MAX_ALIASES):
        service = reader.get(key, ServiceSummary)
        name = service.external_name if service else ""
        if not name or (target := service_at(name, key.namespace)) is None:
            return key, service
        # `web.shop` and `web.shop.svc.example.com` may be public names. Either is a Service's only
        # if that namespace has Services.
        any_service = ("labels", *SERVICE.group_kind, target.namespace)
        if not (_is_in_cluster(name) or reader.exists(any_service)):
            return key, service
        key = target
    return key, None


def _is_in_cluster(name: str) -> bool:
    """A cluster may have any domain, but one under `com` or the like is seldom a cluster's."""
    return "." not in name or (is_cluster_name(name) and not has_public_suffix(name))
