"""The keys of the config file. Where a tuple is expected, one bare value will do."""

from typing import Annotated, Literal

from msgspec import Meta, field

from gslbdns.config.controller import ControllerConfig
from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.multicluster import MulticlusterConfig
from gslbdns.config.probe import Probe
from gslbdns.config.section import (
    Address,
    Endpoint,
    FilePath,
    Name,
    Network,
    Seconds,
    Section,
    Tag,
    Ttl,
)
from gslbdns.config.serving import DnsConfig, GeoipConfig
from gslbdns.model.names import is_within


class ZoneConfig(Section, frozen=True):
    name: Name
    parent: Name | None = None
    nameservers: dict[Name, tuple[Address, ...]] = field(default_factory=dict)
    hostmaster: Name | None = None
    ttl: Ttl = 3600
    negative_ttl: Ttl = 30

    def nameserver_of(self, tag: str) -> str:
        """The name of a cluster's nameserver, where `nameservers` does not fix the set."""
        if self.parent is None:
            return f"ns-{tag}.{self.name}"
        inner = self.name.removesuffix("." + self.parent).replace(".", "-")
        return f"gslb-ns-{tag}-{inner}.{self.parent}"


class NameserverConfig(Section, frozen=True):
    addresses: tuple[Address, ...] = ()
    services: tuple[str, ...] = ()
    """Services in `namespace` whose load balancers give the glue, where `addresses` does not."""


class ListenConfig(Section, frozen=True):
    dns: tuple[Endpoint, ...] = (Endpoint("127.0.0.1", 5353),)
    http: Endpoint = Endpoint("127.0.0.1", 8080)
    fleet: Endpoint | None = None
    cluster_dns: tuple[Endpoint, ...] = ()


class KubernetesConfig(Section, frozen=True):
    kubeconfig: FilePath | None = None
    context: str | None = None


class SourceConfig(Section, frozen=True):
    directory: FilePath | None = None
    kubernetes: KubernetesConfig | None = None


class FleetConfig(Section, frozen=True):
    credentials: FilePath
    peers: dict[Tag, tuple[Endpoint, ...]] = field(default_factory=dict)
    siblings: tuple[Endpoint, ...] = ()
    """This cluster's other replicas. A name stands for all its addresses."""
    lost_after_seconds: Annotated[float, Meta(ge=1, le=3600)] = 4.0
    """How long a cluster may go unheard before it is lost."""


class ProbesConfig(Section, frozen=True):
    allow: tuple[Network, ...] = ()
    """Guarded networks (loopback, link-local, the cluster's API) that may be probed."""
    networks: tuple[Network, ...] = ()
    """With any, nothing outside them is probed."""
    concurrency: Annotated[int, Meta(ge=1, le=10_000)] = 512
    limit: Annotated[int, Meta(ge=1)] = 50_000
    default: Probe | None = None
    """For the hosts whose Gslb has no probe of its own."""


class MetricsConfig(Section, frozen=True):
    site_series: bool = True
    """Serve the series that have both a host and a site."""


class LogConfig(Section, frozen=True):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Config(Section, frozen=True, kw_only=True):
    cluster: Tag
    zones: tuple[ZoneConfig, ...] = ()
    source: SourceConfig
    namespace: str = "gslbdns"
    """The operator's: it holds our own objects, and its Drains reach every host."""
    nameserver: NameserverConfig = NameserverConfig()
    listen: ListenConfig = ListenConfig()
    state_directory: FilePath | None = None
    fleet: FleetConfig | None = None
    multicluster: MulticlusterConfig | None = None
    exposed_addresses: tuple[Address, ...] = ()
    """k8gb's `clusterExposedIPs`: every site's addresses, unless its Gslb names others."""
    resolvers: tuple[Endpoint, ...] = ()
    """Where to look up load-balancer hostnames. The default is the system's."""
    dns: DnsConfig = DnsConfig()
    geoip: GeoipConfig | None = None
    probes: ProbesConfig = ProbesConfig()
    controller: ControllerConfig = ControllerConfig()
    k8gb: K8gbConfig | None = None
    shadow: bool = False
    """Write nothing to the cluster."""
    shutdown_seconds: Seconds = 1.0
    """How long to go on answering after SIGTERM, with `/readyz` failing."""
    log: LogConfig = LogConfig()
    metrics: MetricsConfig = MetricsConfig()

    @property
    def peers(self) -> tuple[str, ...]:
        """The other clusters that run gslbdns."""
        return tuple(sorted(self.fleet.peers)) if self.fleet else ()

    @property
    def clusters(self) -> tuple[str, ...]:
        """Every cluster that serves the zones, this one included."""
        return tuple(sorted({self.cluster, *self.peers, *(self.k8gb.peers if self.k8gb else ())}))

    def zone_of(self, name: str) -> ZoneConfig | None:
        """The innermost zone that holds `name`."""
        holding = (zone for zone in self.zones if is_within(name, zone.name))
        return max(holding, key=lambda zone: len(zone.name), default=None)

    def nameservers(self, zone: ZoneConfig) -> tuple[str, ...]:
        """The zone's NS set, which is the same in every cluster."""
        return tuple(sorted(zone.nameservers or map(zone.nameserver_of, self.clusters)))
