"""A Service in its three roles: a backend, a proxy's load balancer, and an ingress itself."""

from collections.abc import Iterator, Mapping

from gslbdns.claims.addresses import Balancer, balancer_of
from gslbdns.claims.ingresses.interface import ANY_HOST, HostBinding, IngressKind, ResolvedIngress
from gslbdns.claims.resources import IndexKey, TrackingReader
from gslbdns.claims.selectors import interned, oldest_first
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.kube.objects.service import UNREAD_BY_CLAIMS, PortSpec, Service
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import shared

API_SERVICE = key_for(SERVICE, "default", "kubernetes")


class ServiceSummary(IngressKind, frozen=True):
    balancer: Balancer
    ports: tuple[PortSpec, ...]
    """The ports without their names, so that equal ones are stored once."""
    proxy_labels: frozenset[tuple[str, str]] | None
    """A load balancer's labels and selector, by which a proxy's Service is found."""
    cluster_ips: tuple[str, ...]
    """Kept only for the Service `default/kubernetes`."""
    external_name: str

    def index_keys(self, key: Key) -> Iterator[IndexKey]:
        yield from super().index_keys(key)
        for label in self.proxy_labels or ():
            yield ("balancers", *label)

    def resolve(self, key: Key, reader: TrackingReader) -> ResolvedIngress:
        probes = [Check("TCP", each.port) for each in self.ports if each.protocol == "TCP"]
        bindings = tuple(HostBinding(ANY_HOST, (key,), self.balancer, each) for each in probes)
        return ResolvedIngress(bindings or (HostBinding(ANY_HOST, (key,), self.balancer),))


class ProxiedIngress(IngressKind, frozen=True):
    """An ingress without a status, whose addresses are those of its proxy's Service."""

    bindings: tuple[HostBinding, ...]
    proxy_labels: dict[str, str]
    """The labels that the proxy's Helm chart gives its Service."""

    def resolve(self, key: Key, reader: TrackingReader) -> ResolvedIngress:
        service, ambiguity = find_proxy_service(reader, self.proxy_labels, key.namespace)
        balancer = service.balancer if service else Balancer()
        return ResolvedIngress.at(balancer, self.bindings, *ambiguity)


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


def find_proxy_service(
    reader: TrackingReader, labels: Mapping[str, str], namespace: str
) -> tuple[ServiceSummary | None, list[Notice]]:
    """The load balancer Service that has `labels`, preferring those in `namespace`.

    The oldest wins, so that nobody can divert the traffic by creating another Service.
    """
    if not labels:
        return None, []
    lookups = [("balancers", *label) for label in labels.items()]
    rarest = reader.find(min(lookups, key=lambda each: reader.count([each])), ServiceSummary)
    found = oldest_first([p for p in rarest if labels.items() <= (p[1].proxy_labels or set())])
    found = [pair for pair in found if pair[0].namespace == namespace] or found
    if len(found) <= 1:
        return (found[0][1] if found else None), []
    message = (
        f"{len(found)} load balancers lead to the proxy, and only the oldest, {found[0][0]}, "
        "is used; set the annotation k8gb.io/exposed-ip-addresses"
    )
    return found[0][1], [Notice("AmbiguousAddress", message)]
