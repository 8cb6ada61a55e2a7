"""Settings of the worker processes."""

from typing import Annotated

from msgspec import Meta

from gslbdns.config.section import FilePath, Network, Section


class RateLimitConfig(Section, frozen=True):
    responses_per_second: Annotated[int, Meta(ge=0)] = 1000
    """The UDP limit from each process to one IPv4 /24 or IPv6 /56. 0 means no limit."""
    slip: Annotated[int, Meta(ge=0, le=10)] = 1
    """Past the limit, one query in this many is told to use TCP, and the rest are dropped."""
    exempt: tuple[Network, ...] = ("127.0.0.0/8", "::1/128")


class TcpConfig(Section, frozen=True):
    connections: Annotated[int, Meta(ge=1, le=10_000)] = 512
    """The limit for each worker process."""
    idle_seconds: Annotated[float, Meta(ge=1, le=3600)] = 10.0


class DnsConfig(Section, frozen=True):
    workers: Annotated[int, Meta(ge=1, le=64)] = 1
    rate_limit: RateLimitConfig = RateLimitConfig()
    tcp: TcpConfig = TcpConfig()
    cookie_secret_file: FilePath | None = None
    """A file of 32 hex digits. The default is a random secret for each replica."""
    trusted_resolvers: tuple[Network, ...] = ()
    """The senders whose client subnet, and not whose own address, chooses a view."""
    source_nat: bool = False
    """Queries do not arrive from their real senders' addresses. No view is served, and a fence is
    evaluated only for a query with a client subnet."""
    signatures_per_second: Annotated[int, Meta(ge=1, le=1_000_000)] = 2000
    """What each process may sign for names that do not exist, or that a wildcard matches."""


class GeoipConfig(Section, frozen=True):
    database: FilePath
    field: str = "datacenter"
    """The record's field that names a client's site. It may be nested: `country.iso_code`."""
