"""The Services behind a host, and what their endpoints say of its readiness."""

from typing import NamedTuple

from gslbdns.claims.endpoints import SliceSummary, count, slices_of
from gslbdns.claims.ingresses.interface import is_cluster_name, service_at
from gslbdns.claims.ingresses.service import ServiceSummary
from gslbdns.claims.inventory import Topic, TrackingReader
from gslbdns.kube.kinds import SERVICE
from gslbdns.model.entries import Backend
from gslbdns.model.objects import Key

_MAX_ALIASES = 8


class Tally(NamedTuple):
    backends: tuple[Backend, ...]
    endpoints: int
    readiness: tuple[bool | None, ...]
    """Of each backend that should have pods. None where its Service or its slices are absent."""
    topics: list[Topic]


def tally(services: tuple[Key, ...], with_imported: bool, reader: TrackingReader) -> Tally:
    backends: list[Backend] = []
    readiness: list[bool | None] = []
    every_slice: list[SliceSummary] = []
    for key, service in dict(_followed(each, reader) for each in services).items():
        if service is None:
            backends.append(Backend(key.namespace, key.name, found=False))
            readiness.append(None)
        elif service.external_name and not _is_in_cluster(service.external_name):
            backends.append(Backend(key.namespace, key.name))
        else:
            slices = [each for each in slices_of(reader, key) if with_imported or not each.imported]
            backends.append(Backend(key.namespace, key.name, *count(slices)))
            readiness.append(backends[-1].ready > 0 if slices or service.external_name else None)
            every_slice += slices
    endpoints = backends[0].ready if len(backends) == 1 else count(every_slice).ready
    return Tally(tuple(backends), endpoints, tuple(readiness), reader.topics)


def _followed(key: Key, reader: TrackingReader) -> tuple[Key, ServiceSummary | None]:
    """The Service itself or, for an ExternalName, the one of this cluster that it stands for."""
    for _ in range(_MAX_ALIASES):
        service = reader.get(key, ServiceSummary)
        name = service.external_name if service else ""
        target = service_at(name, key.namespace) if name else None
        # `web.shop` looks like `example.com`, and only a namespace with Services tells them apart.
        if target is None or not (_is_in_cluster(name) or _has_services(target.namespace, reader)):
            return key, service
        key = target
    return key, None


def _is_in_cluster(name: str) -> bool:
    return "." not in name or is_cluster_name(name)


def _has_services(namespace: str, reader: TrackingReader) -> bool:
    return reader.exists(("labels", SERVICE.group, SERVICE.name, namespace))
