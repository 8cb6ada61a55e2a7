"""The table of names and answers that the nameserver process is sent."""

from gslbdns.model.policy import Location
from gslbdns.model.value import Value


class Record(Value, frozen=True):
    """A static record: A, AAAA, CAA, CNAME, MX, SRV or TXT."""

    type: str
    ttl: int
    data: str
    """For TXT, the text itself, unquoted and of any length. Otherwise as in a zone file, with
    names absolute and no final dot: `10 mail.example.com`, `0 issue "ca.example"`."""


class Pool(Value, frozen=True):
    """Addresses that are answered together, in rotating order."""

    sites: tuple[str, ...]
    addresses: tuple[str, ...]
    weight: int = 1
    """Positive."""


class Route(Value, frozen=True):
    """The pools for the clients that match one of the other fields."""

    pools: tuple[Pool, ...]
    networks: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    continents: tuple[str, ...] = ()
    datacenter: str = ""
    """Matches the configured field of the GeoIP database."""
    location: Location | None = None


class Answer(Value, frozen=True, cache_hash=True):
    """A host's addresses.

    A client takes the route with the longest network that holds it; else the first that matches
    its datacenter, else its country, else its continent; else the nearest with a location; else
    `pools`. Of those pools that have an address of the asked family, one is drawn by weight.
    With no such pool the answer is empty.
    """

    ttl: int
    pools: tuple[Pool, ...] = ()
    routes: tuple[Route, ...] = ()
    cname: str = ""
    servfail: bool = False


class Node(Value, frozen=True):
    """The data of one name, which may start with `*.`."""

    answer: Answer | None = None
    records: tuple[Record, ...] = ()


UNKNOWN_NODE = Node(Answer(0, servfail=True))
"""The node of a name whose answer could not be decided or encoded."""


class Zone(Value, frozen=True):
    name: str
    nameservers: tuple[str, ...]
    """The first is the SOA's primary."""
    hostmaster: str
    """The SOA's mailbox, as a domain name."""
    ttl: int = 3600
    """The TTL of the NS and SOA records."""
    negative_ttl: int = 30
    serial: int = 1


class TableState(Value, frozen=True):
    zones: tuple[Zone, ...] = ()
    ready: bool = False
    """While false, every name in the zones gets SERVFAIL."""
    complete: bool = False
    """While false, some peer's names are unknown, so SERVFAIL takes the place of NXDOMAIN,
    and of NODATA for the apex's addresses. An empty non-terminal's NODATA is cached briefly."""


class TableUpdate(Value, frozen=True):
    """Applied atomically, between two queries."""

    nodes: dict[str, Node | None]
    """None removes the name."""
    state: TableState | None = None
