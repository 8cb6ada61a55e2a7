"""The config file's schema. A single value is accepted wherever a tuple is expected."""

from typing import Annotated, Literal

from msgspec import Meta, field

from gslbdns.config.acme import AcmeConfig
from gslbdns.config.controller import ControllerConfig
from gslbdns.config.delegation import DelegationConfig
from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.latency import LatencyConfig
from gslbdns.config.multicluster import MulticlusterConfig
from gslbdns.config.probe import Probe
from gslbdns.config.query_log import QueryLogConfig
from gslbdns.config.section import Address, Endpoint, FilePath, Name, Network, Section, Tag, Ttl
from gslbdns.config.serving import DnsConfig, GeoipConfig
from gslbdns.model.names import is_within


class DnssecConfig(Section, frozen=True):
    keys: FilePath
    """The folder that `gslbdns dnssec init` wrote."""


class ZoneConfig(Section, frozen=True):
    name: Name
    parent: Name | None = None
    nameservers: dict[Name, tuple[Address, ...]] = field(default_factory=dict)
    hostmaster: Name | None = None
    ttl: Ttl = 3600
    negative_ttl: Ttl = 30
    dnssec: DnssecConfig | None = None

    def nameserver_of(self, tag: str) -> str:
        """The generated name of a cluster's nameserver, used unless `nameservers` is set."""
        if self.parent is None:
            return f"ns-{tag}.{self.name}"
        inner = self.name.removesuffix("." + self.parent).replace(".", "-")
        return f"gslb-ns-{tag}-{inner}.{self.parent}"


class NameserverConfig(Section, frozen=True):
    addresses: tuple[Address, ...] = ()
    services: tuple[str, ...] = ()
    """Services in `namespace` whose load balancers supply the glue if `addresses` is empty."""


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
    """This cluster's other replicas. Every address of a name is dialled."""
    lost_after_seconds: Annotated[float, Meta(ge=1, le=3600)] = 4.0
    """How long a cluster may be silent before it is lost."""
    witnesses: tuple[Tag, ...] = ()
    """The members that only vote on active sites. They are in no zone's NS set."""


class ProbesConfig(Section, frozen=True):
    allow: tuple[Network, ...] = ()
    """Restricted networks (loopback, link-local, the cluster's API) that may be probed."""
    networks: tuple[Network, ...] = ()
    """If set, only addresses in these networks are probed."""
    concurrency: Annotated[int, Meta(ge=1, le=10_000)] = 512
    limit: Annotated[int, Meta(ge=1)] = 50_000
    default: Probe | None = None
    """The probe for hosts whose Gslb has none."""
    secrets_directory: FilePath | None = None
    """Holds the files that a probe's `headersFrom` and `caBundleFrom` name."""


class MetricsConfig(Section, frozen=True):
    site_series: bool = True
    """Export the metrics that are labelled by both host and site."""


class LogConfig(Section, frozen=True):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Config(Section, frozen=True, kw_only=True):
    cluster: Tag
    zones: tuple[ZoneConfig, ...] = ()
    source: SourceConfig
    namespace: str = "gslbdns"
    """The namespace of gslbdns's own objects. A Drain in it applies to every host."""
    nameserver: NameserverConfig = NameserverConfig()
    listen: ListenConfig = ListenConfig()
    state_directory: FilePath | None = None
    fleet: FleetConfig | None = None
    multicluster: MulticlusterConfig | None = None
    exposed_addresses: tuple[Address, ...] = ()
    """k8gb's `clusterExposedIPs`: every site's addresses, unless its Gslb names others."""
    resolvers: tuple[Endpoint, ...] = ()
    """The DNS servers that resolve load-balancer hostnames. The default is the system's."""
    dns: DnsConfig = DnsConfig()
    geoip: GeoipConfig | None = None
    probes: ProbesConfig = ProbesConfig()
    latency: LatencyConfig = LatencyConfig()
    acme: AcmeConfig = AcmeConfig()
    delegation: DelegationConfig = DelegationConfig()
    controller: ControllerConfig = ControllerConfig()
    k8gb: K8gbConfig | None = None
    shadow: bool = False
    """Write nothing to the cluster."""
    shutdown_seconds: Annotated[float, Meta(ge=0)] = 1.0
    """How long to go on answering after SIGTERM, with `/readyz` failing."""
    log: LogConfig = LogConfig()
    query_log: QueryLogConfig = QueryLogConfig()
    metrics: MetricsConfig = MetricsConfig()

    @property
    def peers(self) -> tuple[str, ...]:
        """The other clusters that run gslbdns."""
        return tuple(sorted(self.fleet.peers)) if self.fleet else ()

    @property
    def clusters(self) -> tuple[str, ...]:
        """Every member of the fleet, this one and any witness included."""
        return tuple(sorted({self.cluster, *self.peers, *(self.k8gb.peers if self.k8gb else ())}))

    @property
    def witnesses(self) -> tuple[str, ...]:
        return self.fleet.witnesses if self.fleet else ()

    @property
    def serving_clusters(self) -> tuple[str, ...]:
        """The clusters whose nameservers serve the zones."""
        return tuple(tag for tag in self.clusters if tag not in self.witnesses)

    def zone_of(self, name: str) -> ZoneConfig | None:
        """The innermost zone that holds `name`."""
        holding = (zone for zone in self.zones if is_within(name, zone.name))
        return max(holding, key=lambda zone: len(zone.name), default=None)

    def nameservers(self, zone: ZoneConfig) -> tuple[str, ...]:
        """The zone's NS set, which is the same in every cluster."""
        return tuple(sorted(zone.nameservers or map(zone.nameserver_of, self.serving_clusters)))
