"""The kinds that the catalog reads, and those that several packages share."""

from msgspec.structs import replace

from gslbdns.model.objects import Key, Kind

GSLB = Kind("core.gslbdns.io", "Gslb", "gslbs", ("v1alpha1",))
K8GB_GSLB = Kind("k8gb.io", "Gslb", "gslbs", ("v1beta1",))
K8GB_OLD_GSLB = Kind("k8gb.absa.oss", "Gslb", "gslbs", ("v1beta1",))
GSLB_KINDS = (GSLB, K8GB_GSLB, K8GB_OLD_GSLB)
"""In order of precedence, for Gslbs that have the same namespace and name."""

DNS_RECORD = Kind("core.gslbdns.io", "DNSRecord", "dnsrecords", ("v1alpha1",), dispensable=True)
DRAIN = Kind("ops.gslbdns.io", "Drain", "drains", ("v1alpha1",))
PROMOTION = Kind("ops.gslbdns.io", "Promotion", "promotions", ("v1alpha1",), dispensable=True)
HOST_POLICY = Kind(
    "security.gslbdns.io", "HostPolicy", "hostpolicies", ("v1alpha1",), namespaced=False
)
DNS_ENDPOINT = Kind("externaldns.k8s.io", "DNSEndpoint", "dnsendpoints", ("v1alpha1",))

NAMESPACE = Kind("", "Namespace", "namespaces", ("v1",), namespaced=False)
SERVICE = Kind("", "Service", "services", ("v1",), required=True)
ENDPOINT_SLICE = Kind("discovery.k8s.io", "EndpointSlice", "endpointslices", ("v1",), required=True)
INGRESS = Kind("networking.k8s.io", "Ingress", "ingresses", ("v1",), required=True)

_GATEWAY_API = "gateway.networking.k8s.io"
GATEWAY = Kind(_GATEWAY_API, "Gateway", "gateways", ("v1", "v1beta1"))
HTTP_ROUTE = Kind(_GATEWAY_API, "HTTPRoute", "httproutes", ("v1", "v1beta1"))
GRPC_ROUTE = Kind(_GATEWAY_API, "GRPCRoute", "grpcroutes", ("v1", "v1alpha2"))
TLS_ROUTE = Kind(_GATEWAY_API, "TLSRoute", "tlsroutes", ("v1", "v1alpha3", "v1alpha2"))
TCP_ROUTE = Kind(_GATEWAY_API, "TCPRoute", "tcproutes", ("v1", "v1alpha2"))
UDP_ROUTE = Kind(_GATEWAY_API, "UDPRoute", "udproutes", ("v1", "v1alpha2"))
ROUTE_KINDS = (HTTP_ROUTE, GRPC_ROUTE, TLS_ROUTE, TCP_ROUTE, UDP_ROUTE)
REFERENCE_GRANT = Kind(_GATEWAY_API, "ReferenceGrant", "referencegrants", ("v1", "v1beta1"))
LISTENER_SET_KINDS = (
    Kind(_GATEWAY_API, "ListenerSet", "listenersets", ("v1",), dispensable=True),
    Kind(
        "gateway.networking.x-k8s.io",
        "XListenerSet",
        "xlistenersets",
        ("v1alpha1",),
        dispensable=True,
    ),
)

_ISTIO_VERSIONS = ("v1", "v1beta1", "v1alpha3")
VIRTUAL_SERVICE = Kind("networking.istio.io", "VirtualService", "virtualservices", _ISTIO_VERSIONS)
ISTIO_GATEWAY = Kind("networking.istio.io", "Gateway", "gateways", _ISTIO_VERSIONS)

INGRESS_ROUTE = Kind("traefik.io", "IngressRoute", "ingressroutes", ("v1alpha1",))
TRAEFIK_SERVICE = Kind(
    "traefik.io", "TraefikService", "traefikservices", ("v1alpha1",), dispensable=True
)
OLD_INGRESS_ROUTE = replace(INGRESS_ROUTE, group="traefik.containo.us", dispensable=True)
OLD_TRAEFIK_SERVICE = replace(TRAEFIK_SERVICE, group="traefik.containo.us")
_TRAEFIK_KINDS = (TRAEFIK_SERVICE, OLD_TRAEFIK_SERVICE, OLD_INGRESS_ROUTE)

OPENSHIFT_ROUTE = Kind("route.openshift.io", "Route", "routes", ("v1",), dispensable=True)
MAPPING = Kind("getambassador.io", "Mapping", "mappings", ("v3alpha1", "v2"))

_VENDORS_KINDS = (VIRTUAL_SERVICE, INGRESS_ROUTE, MAPPING, OPENSHIFT_ROUTE)
INGRESS_KINDS = {kind.name: kind for kind in (INGRESS, SERVICE, *ROUTE_KINDS, *_VENDORS_KINDS)}
"""The kinds that a Gslb's `resourceRef` may name. Each needs a parser in claims/parsers.py."""
HTTP_ONLY_KINDS = (INGRESS, HTTP_ROUTE, GRPC_ROUTE, INGRESS_ROUTE, MAPPING)

_SETTINGS = (*GSLB_KINDS, DRAIN, PROMOTION, HOST_POLICY, DNS_RECORD, DNS_ENDPOINT)
_REFERRED_TO = (
    SERVICE,
    ENDPOINT_SLICE,
    GATEWAY,
    REFERENCE_GRANT,
    ISTIO_GATEWAY,
    *LISTENER_SET_KINDS,
    *_TRAEFIK_KINDS,
)
KINDS = tuple(dict.fromkeys((*_SETTINGS, *_REFERRED_TO, *INGRESS_KINDS.values())))
"""Every kind that the catalog reads."""


def api_version(kind: Kind, version: str = "") -> str:
    """An object's `apiVersion`. The default version is the kind's preferred one."""
    return f"{kind.group}/{version or kind.versions[0]}".removeprefix("/")


def key_for(kind: Kind, namespace: str, name: str) -> Key:
    return Key(kind.group, kind.name, namespace, name)


def is_kind(key: Key, kind: Kind) -> bool:
    return key.kind == kind.name and key.group == kind.group
