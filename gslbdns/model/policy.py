"""A host's settings: how its sites are checked and chosen."""

from ipaddress import ip_network
from typing import Literal

from gslbdns.model.value import Value

DEFAULT_TTL = 30
DEFAULT_STATUSES = ((200, 399),)

StrategyType = Literal["roundRobin", "failover", "geoip"]
"""`policy.chain.PRESETS` lists the steps that each type runs."""
AllDownAction = Literal["FailOpen", "Empty", "ServFail", "Fallback"]
Tier = tuple[str, ...]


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
    """The user wrote `statuses` with the default values, so redirects are not followed."""
    routes_every_name: bool = False
    """The ingress passes any Host to the application, so a control request for an unrouted name
    cannot identify the proxy's own replies."""
    own_port_only: bool = False
    """The address is an exported endpoint, whose other ports are other services. So the standard
    ports are not probed, and redirects are not followed."""

    @property
    def follows_redirect(self) -> bool:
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
    """Equal settings must compare equal, so every tuple whose order has no meaning is sorted.

    It is sent to peers and saved as JSON. A version that lacks a field ignores it.
    """

    strategy: StrategyType = "roundRobin"
    ttl: int = DEFAULT_TTL

    weights: tuple[tuple[str, int], ...] = ()
    """If any are set, each answer is one site, and a site that is not listed weighs 0."""
    weigh_by_endpoints: bool = False
    """Multiplies each weight (1, where none is given) by the ready endpoints."""

    tiers: tuple[Tier, ...] = ()
    """Sites that no tier lists form a last tier. `primaryGeoTag` becomes a single tier."""
    min_ready: int = 1
    """Ready endpoints that a tier needs, over all its sites."""
    failback: Failback = Failback()

    regions: tuple[Region, ...] = ()
    """With neither regions nor locations, the GeoIP record's `geoip.field` names the site."""
    locations: tuple[tuple[str, Location], ...] = ()
    """A client in no region gets the nearest of these sites."""

    probe: Check | None = None
    all_down: AllDownAction = "FailOpen"
    fallback_addresses: tuple[str, ...] = ()
    fallback_cname: str = ""

    @property
    def counts_endpoints(self) -> bool:
        """Whether the answer depends on the number of ready endpoints, beyond there being any."""
        return self.min_ready > 1 or self.weigh_by_endpoints

    def check_steering(self) -> None:
        """Raise ValueError for a peer's settings that no answer can be built from. The bounds are
        wider than the Gslb's own, which a later version may raise."""
        numbers = (self.ttl, self.min_ready, *(weight for _, weight in self.weights))
        if not all(0 <= number < 2**31 for number in numbers):
            raise ValueError(self)
        for region in self.regions:
            for network in region.networks:
                ip_network(network)
        if not all(abs(at.latitude) <= 90 and abs(at.longitude) <= 180 for _, at in self.locations):
            raise ValueError(self)
