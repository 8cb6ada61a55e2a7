"""A Service that one cluster exports to the others."""

from gslbdns.model.keys import ExportKey
from gslbdns.model.value import Value


class Port(Value, frozen=True):
    port: int
    name: str = ""
    protocol: str = "TCP"
    app_protocol: str = ""


class Member(Value, frozen=True):
    address: str
    hostname: str = ""
    ready: bool = True


class Slice(Value, frozen=True):
    """Endpoints of one family, in one cluster, that listen on the same ports."""

    name: str
    cluster: str = ""
    """Empty where the producer does not say."""
    family: str = "IPv4"
    ports: tuple[Port, ...] = ()
    endpoints: tuple[Member, ...] = ()


class ServiceProperties(Value, frozen=True):
    """The properties that a ServiceImport copies from the exported Service."""

    headless: bool = False
    ports: tuple[Port, ...] = ()
    families: tuple[str, ...] = ()
    session_affinity: str = "None"
    affinity_seconds: int = 0
    internal_traffic_policy: str = ""
    traffic_distribution: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    annotations: tuple[tuple[str, str], ...] = ()


class Export(Value, frozen=True, tag="export"):
    namespace: str
    name: str
    created: str = ""
    """The ServiceExport's creation time, as RFC 3339 in UTC. Empty counts as newest."""
    traits: ServiceProperties = ServiceProperties()
    slices: tuple[Slice, ...] = ()
    """Only ready endpoints are listed."""
    unresolved: bool = False
    """The load balancer's hostname is not resolved yet, so the previous `slices` still apply."""

    @property
    def key(self) -> ExportKey:
        return ExportKey(self.namespace, self.name)
