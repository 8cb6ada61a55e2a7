"""A Service: a backend, the load balancer of a gateway, or itself a front door."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from msgspec import Meta, field

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer, read_load_balancer
from gslbdns.claims.endpoints import API_SERVICE
from gslbdns.claims.ingresses.interface import ANY_HOST, HostBinding, IngressKind, Layout
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Source, Term, shared
from gslbdns.claims.selectors import oldest_first
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

PortNumber = Annotated[int, Meta(ge=1, le=65535)]


class Port(Value, frozen=True):
    port: PortNumber
    protocol: str = "TCP"
    target_port: int | str = 0


class _Spec(Value, frozen=True):
    type: str = ""
    external_name: str = ""
    ports: tuple[Port, ...] = ()
    selector: dict[str, str] = field(default_factory=dict)
    cluster_ip: str = field(default="", name="clusterIP")
    cluster_ips: tuple[str, ...] = field(default=(), name="clusterIPs")


class Service(IngressKind, frozen=True):
    balancer: Balancer
    ports: tuple[Port, ...]
    marks: frozenset[tuple[str, str]] | None = None
    """Of a load balancer: its labels and its selector, by which a gateway's Service is found."""
    cluster_addresses: tuple[str, ...] = ()
    """Kept for the Kubernetes API's own Service alone."""
    external_name: str = ""

    def terms(self, key: Key) -> Iterator[Term]:
        yield from super().terms(key)
        for mark in self.marks or ():
            yield ("balancers", *mark)

    def layout(self, key: Key, reader: TrackingReader) -> Layout:
        checks: list[Check | None]
        checks = [Check("TCP", each.port) for each in self.ports if each.protocol == "TCP"]
        ways = (HostBinding(ANY_HOST, (key,), self.balancer, check) for check in checks or [None])
        return Layout(tuple(ways))


def read_service(source: Source) -> Service:
    metadata, spec = source.metadata, source.foreign("spec", _Spec)
    balancer = read_load_balancer(source)
    is_balancer = spec.type == "LoadBalancer" or balancer != Balancer()
    return Service(
        balancer,
        spec.ports,
        frozenset([*metadata.labels.items(), *spec.selector.items()]) if is_balancer else None,
        (spec.cluster_ip, *spec.cluster_ips) if source.key == API_SERVICE else (),
        spec.external_name.lower().removesuffix(".") if spec.type == "ExternalName" else "",
        labels=shared(metadata.labels),
        created=metadata.created,
    )


def find_balancer(
    reader: TrackingReader, labels: Mapping[str, str], namespace: str
) -> tuple[Service | None, tuple[Notice, ...]]:
    """The load balancer of the proxy that has `labels`: one in `namespace`, else in any.

    Of several, the oldest: a Service made later, by anyone, cannot draw the traffic to itself.
    """
    if not labels:
        return None, ()
    terms = [("balancers", *mark) for mark in labels.items()]
    rarest = reader.find(min(terms, key=lambda term: reader.count([term])), Service)
    found = oldest_first([pair for pair in rarest if labels.items() <= (pair[1].marks or set())])
    found = [pair for pair in found if pair[0].namespace == namespace] or found
    doubts = (notices.ambiguous_address([key for key, _ in found]),) if len(found) > 1 else ()
    return (found[0][1] if found else None), doubts
