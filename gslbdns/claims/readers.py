"""Which function reads which kind."""

from collections.abc import Callable

from gslbdns.claims.drains import read_drain
from gslbdns.claims.endpoints import read_slice
from gslbdns.claims.gslbs import read_gslb
from gslbdns.claims.host_policies import read_host_policy
from gslbdns.claims.ingresses import emissary, gateway_api, ingress, istio, service, traefik
from gslbdns.claims.reading import Resource, Source
from gslbdns.claims.records import read_dns_endpoint
from gslbdns.kube import kinds
from gslbdns.model.objects import Kind

Reader = Callable[[Source], Resource | None]
"""Returns None for an object of no interest, and raises FaultError to keep its last version."""

_READERS: dict[Kind, Reader] = {
    **dict.fromkeys(kinds.GSLB_KINDS, read_gslb),
    kinds.DRAIN: read_drain,
    kinds.HOST_POLICY: read_host_policy,
    kinds.DNS_ENDPOINT: read_dns_endpoint,
    kinds.SERVICE: service.read_service,
    kinds.ENDPOINT_SLICE: read_slice,
    kinds.INGRESS: ingress.read_ingress,
    kinds.GATEWAY: gateway_api.read_gateway,
    **dict.fromkeys(kinds.ROUTE_KINDS, gateway_api.read_route),
    kinds.REFERENCE_GRANT: gateway_api.read_grant,
    kinds.VIRTUAL_SERVICE: istio.read_virtual_service,
    kinds.ISTIO_GATEWAY: istio.read_istio_gateway,
    kinds.INGRESS_ROUTE: traefik.read_ingress_route,
    kinds.MAPPING: emissary.read_mapping,
}
READERS = {(kind.group, kind.name): reader for kind, reader in _READERS.items()}
