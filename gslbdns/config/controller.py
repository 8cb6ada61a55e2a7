"""Settings of the Kubernetes controllers."""

from typing import Annotated

from msgspec import Meta, field

from gslbdns.config.section import Section, Tag, Ttl


class ExternalDnsConfig(Section, frozen=True):
    enabled: bool = True
    """Applies to zones with a `parent`, if the DNSEndpoint CRD is installed."""
    ttl: Ttl = 30
    labels: dict[str, str] = field(default_factory=dict)
    """More labels for the DNSEndpoints, to match external-dns's `--label-filter`."""


class ResolversConfig(Section, frozen=True):
    """Pod settings for the Deployments that are created for declared GslbResolvers."""

    image: Annotated[str, Meta(min_length=1)]
    service_account: str = "gslbdns"
    image_pull_secrets: tuple[str, ...] = ()


class ControllerConfig(Section, frozen=True):
    enabled: bool = True
    resolver: Tag = "default"
    """The name of this deployment's GslbResolver."""
    declared: bool = False
    """True in a declared GslbResolver's Deployment, which writes only its Gslbs' status."""
    writes_per_second: Annotated[float, Meta(ge=1, le=1000)] = 50
    lease_seconds: Annotated[int, Meta(ge=2, le=300)] = 10
    heartbeat_seconds: Annotated[int, Meta(ge=1, le=3600)] = 30
    external_dns: ExternalDnsConfig = ExternalDnsConfig()
    zone_delegations: bool = True
    """Serve the zones that k8gb's ZoneDelegations name."""
    resolvers: ResolversConfig | None = None
    """Setting this enables declared GslbResolvers."""
