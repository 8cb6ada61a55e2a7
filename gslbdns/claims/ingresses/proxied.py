"""An ingress that has no status of its own: its addresses are those of its proxy's Service."""

from msgspec.structs import replace

from gslbdns.claims.addresses import Balancer
from gslbdns.claims.ingresses.interface import HostBinding, IngressKind, Layout
from gslbdns.claims.ingresses.service import find_balancer
from gslbdns.claims.inventory import TrackingReader
from gslbdns.model.objects import Key


class Proxied(IngressKind, frozen=True):
    bindings: tuple[HostBinding, ...]
    proxy: dict[str, str]
    """The labels that the proxy's own chart gives its Service."""

    def layout(self, key: Key, reader: TrackingReader) -> Layout:
        service, doubts = find_balancer(reader, self.proxy, key.namespace)
        balancer = service.balancer if service else Balancer()
        return Layout(tuple(replace(each, balancer=balancer) for each in self.bindings), doubts)
