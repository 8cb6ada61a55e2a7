"""Settings for sharing zones with clusters that still run k8gb."""

from typing import Annotated

from msgspec import Meta, field

from gslbdns.config.section import Endpoint, Section, Tag


class K8gbConfig(Section, frozen=True):
    peers: dict[Tag, tuple[Endpoint, ...]] = field(default_factory=dict)
    """Each k8gb cluster's nameservers, by tag."""
    queries_per_second: Annotated[int, Meta(ge=2, le=1000)] = 50
    """From each replica to each peer. Low, because k8gb's CoreDNS has 100m CPU and logs queries."""
