"""Finds the load balancer of a proxy that writes no address into its ingresses' status."""

from collections.abc import Mapping

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer
from gslbdns.claims.ingresses.interface import HostBinding, IngressKind, ResolvedIngress
from gslbdns.claims.ingresses.service import ServiceSummary
from gslbdns.claims.resources import TrackingReader
from gslbdns.claims.selectors import oldest_first
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key

ProxyService = tuple[Key, ServiceSummary]


class ProxiedIngress(IngressKind, frozen=True):
    """An ingress without a status, whose addresses are those of its proxy's Service."""

    bindings: tuple[HostBinding, ...]
    proxy_labels: dict[str, str]
    """The labels that the proxy's Helm chart gives its Service."""

    def resolve(self, key: Key, reader: TrackingReader) -> ResolvedIngress:
        services = balancers_labelled(reader, self.proxy_labels)
        proxy, ambiguity = choose_proxy(services, key.namespace, self.created)
        return ResolvedIngress.at(balancer_of_proxy(proxy), self.bindings, *ambiguity)


def balancers_labelled(reader: TrackingReader, labels: Mapping[str, str]) -> list[ProxyService]:
    """The load balancer Services whose labels or selector hold `labels`."""
    if not labels:
        return []
    lookups = [("balancers", *label) for label in labels.items()]
    rarest = reader.find(min(lookups, key=lambda each: reader.count([each])), ServiceSummary)
    return [pair for pair in rarest if labels.items() <= (pair[1].proxy_labels or set())]


def choose_proxy(
    found: list[ProxyService], namespace: str, created: str
) -> tuple[ProxyService | None, list[Notice]]:
    """The one Service that leads to an ingress's proxy, or none if that is in doubt.

    Services in `namespace` come first. If only the oldest load balancer existed when the ingress
    was `created`, it is used: adding a proxy must not take every host off the air.
    """
    found = [pair for pair in found if _has_tcp(pair[1])] or found
    found = oldest_first([pair for pair in found if pair[0].namespace == namespace] or found)
    others = [service for _, service in found if service.balancer != found[0][1].balancer]
    if not others:
        return next(iter(found), None), []
    keys = [key for key, _ in found]
    if "" < found[0][1].created <= created < others[0].created:
        return found[0], [notices.ambiguous_address(keys, used=keys[0])]
    return None, [notices.ambiguous_address(keys)]


def balancer_of_proxy(proxy: ProxyService | None) -> Balancer:
    return proxy[1].balancer if proxy else Balancer()


def _has_tcp(service: ServiceSummary) -> bool:
    """Charts put a proxy's UDP ports in a second Service."""
    return any(port.protocol == "TCP" for port in service.ports)
