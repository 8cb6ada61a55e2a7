"""A host's settings: how its sites are checked and chosen."""

from typing import Literal

from gslbdns.model.value import Value

DEFAULT_TTL = 30
DEFAULT_STATUSES = ((200, 399),)


class Check(Value, frozen=True, cache_hash=True):
    """How to probe one address."""

    protocol: Literal["TCP", "HTTP", "HTTPS"]
    port: int
    path: str = "/"
    statuses: tuple[tuple[int, int], ...] = DEFAULT_STATUSES
    """Accepted ranges, both ends included."""
    body: str = ""
    """Text that the start of the body must contain."""
    headers: tuple[tuple[str, str], ...] = ()
    """May hold secrets: never log or show the values."""
    ca_bundle: str = ""
    """PEM. Empty means the system's roots."""
    verify: bool = True
    interval: float = 10.0
    timeout: float = 2.0
    rise: int = 2
    fall: int = 2
    explicit_statuses: bool = False
    """The probe sets `statuses`, and they equal the default ones."""
    routes_every_name: bool = False
    """Of a front door: it passes any Host to the application, so its own replies cannot be
    told by asking for another name."""
    own_port_only: bool = False
    """Of an exported endpoint: its other ports are other services, so none is asked, whether as a
    standard port or after a redirect."""

    @property
    def follows_redirect(self) -> bool:
        """A redirect to HTTPS on the same host is followed, unless the probe sets `statuses`."""
        return self.statuses == DEFAULT_STATUSES and not self.explicit_statuses


class Damping(Value, frozen=True):
    """A tier that fails `flaps` times in `window` seconds must stay healthy for `hold` seconds."""

    flaps: int = 3
    window: float = 300.0
    hold: float = 120.0


class Failback(Value, frozen=True):
    mode: Literal["Immediate", "Delayed", "Manual"] = "Immediate"
    delay: float = 0.0
    damping: Damping | None = None


class Region(Value, frozen=True):
    """Clients, and the sites that they should get, best first."""

    sites: tuple[str, ...]
    networks: tuple[str, ...] = ()
    """Canonical CIDRs."""
    countries: tuple[str, ...] = ()
    continents: tuple[str, ...] = ()


class Location(Value, frozen=True):
    latitude: float
    longitude: float


class Policy(Value, frozen=True, cache_hash=True):
    """Equal settings compare equal, so every tuple whose order means nothing is sorted."""

    strategy: Literal["roundRobin", "failover", "geoip"] = "roundRobin"
    ttl: int = DEFAULT_TTL

    weights: tuple[tuple[str, int], ...] = ()
    """roundRobin. With any, an answer is one site, and a site that is not listed weighs 0."""
    weigh_by_endpoints: bool = False
    """roundRobin. Multiplies each weight (1, where none is given) by the ready endpoints."""

    tiers: tuple[tuple[str, ...], ...] = ()
    """failover. Sites that no tier lists make a last one; `primaryGeoTag` is a single tier."""
    min_ready: int = 1
    """failover. Ready endpoints that a tier needs, over all its sites."""
    failback: Failback = Failback()

    regions: tuple[Region, ...] = ()
    """geoip. With neither regions nor locations, the database's own field names the site."""
    locations: tuple[tuple[str, Location], ...] = ()
    """geoip. A client in no region gets the nearest of these sites."""

    probe: Check | None = None
    all_down: Literal["FailOpen", "Empty", "ServFail", "Fallback"] = "FailOpen"
    fallback_addresses: tuple[str, ...] = ()
    fallback_cname: str = ""
