"""What is kept of a Service: a backend, the load balancer of a gateway, or itself an ingress."""

from collections.abc import Iterator, Mapping

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer, balancer_of
from gslbdns.claims.endpoints import API_SERVICE
from gslbdns.claims.ingresses.interface import ANY_HOST, HostBinding, IngressKind, Layout
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Term, interned
from gslbdns.claims.selectors import oldest_first
from gslbdns.documents.typed import convert
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.kube.objects.service import UNREAD_BY_CLAIMS, PortSpec, Service
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import shared


class ServiceSummary(IngressKind, frozen=True):
    balancer: Balancer
    ports: tuple[PortSpec, ...]
    """Without their names."""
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


def summarize_service(change: ParsedChange) -> ServiceSummary | None:
    if (service := change.without(UNREAD_BY_CLAIMS).get(Service)) is None:
        return None
    metadata, spec = service.metadata, service.spec
    at = ("spec", "selector")
    selector = spec.selector and convert(spec.selector, dict[str, str], change.place, at=at)
    balancer = balancer_of(service.load_balancer, change.place)
    is_balancer = spec.type == "LoadBalancer" or balancer != Balancer()
    return ServiceSummary(
        balancer,
        tuple(shared(PortSpec(each.port, each.protocol, each.target_port)) for each in spec.ports),
        frozenset([*metadata.labels.items(), *selector.items()]) if is_balancer else None,
        (spec.cluster_ip, *spec.cluster_ips) if change.key == API_SERVICE else (),
        spec.external_name.lower().removesuffix(".") if spec.type == "ExternalName" else "",
        labels=interned(metadata.labels),
        created=metadata.created,
    )


def find_balancer(
    reader: TrackingReader, labels: Mapping[str, str], namespace: str
) -> tuple[ServiceSummary | None, tuple[Notice, ...]]:
    """The load balancer of the proxy that has `labels`: one in `namespace`, else in any.

    Of several, the oldest: a Service made later, by anyone, cannot draw the traffic to itself.
    """
    if not labels:
        return None, ()
    terms = [("balancers", *mark) for mark in labels.items()]
    rarest = reader.find(min(terms, key=lambda term: reader.count([term])), ServiceSummary)
    found = oldest_first([pair for pair in rarest if labels.items() <= (pair[1].marks or set())])
    found = [pair for pair in found if pair[0].namespace == namespace] or found
    doubts = (notices.ambiguous_address([key for key, _ in found]),) if len(found) > 1 else ()
    return (found[0][1] if found else None), doubts
