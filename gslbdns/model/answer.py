"""The table of names and answers that the nameserver process is sent."""

from collections.abc import Iterator
from itertools import takewhile
from math import gcd
from typing import Literal

from msgspec.structs import replace

from gslbdns.model.names import name_and_ancestors
from gslbdns.model.policy import Fence, Location, Sticky
from gslbdns.model.value import Value

Rcode = Literal["NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED"]


class Record(Value, frozen=True):
    """A static record: A, AAAA, CAA, CNAME, HTTPS, MX, NS, SRV, SVCB or TXT."""

    type: str
    ttl: int
    data: str
    """For TXT, the text itself, unquoted and of any length. Otherwise as in a zone file, with
    names absolute and no final dot: `10 mail.example.com`, `0 issue "ca.example"`."""
    wire: bytes = b""
    """For HTTPS and SVCB, the data in wire format, so that a worker needs no parser for them."""


class Pool(Value, frozen=True):
    """Addresses that are answered together, in rotating order."""

    sites: tuple[str, ...]
    addresses: tuple[str, ...]
    weight: int = 1
    """Positive."""
    cname: str = ""
    """If set, the pool is answered as this CNAME, and has no addresses."""


class Route(Value, frozen=True):
    """The pools for the clients that match one of the other fields."""

    pools: tuple[Pool, ...]
    networks: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    continents: tuple[str, ...] = ()
    datacenter: str = ""
    """Matches the configured field of the GeoIP database."""
    location: Location | None = None


class Split(Value, frozen=True):
    """A partial drain: `percent` of the answers are those that a full drain of `site` gives."""

    site: str
    percent: int
    kept: "Answer"
    moved: "Answer"


class Fenced(Value, frozen=True):
    """The answer for the clients whose fences together allow exactly `sites`."""

    sites: tuple[str, ...]
    answer: "Answer"


class ViewAnswer(Value, frozen=True):
    name: str
    networks: tuple[str, ...]
    answer: "Answer"


class Answer(Value, frozen=True, cache_hash=True):
    """A host's addresses.

    A client takes the route with the longest network that holds it; else the first that matches
    its datacenter, else its country, else its continent; else the nearest with a location; else
    `pools`. Of those pools that have an address of the asked family, one is drawn by weight.
    With no such pool the answer is empty.

    `leased`, `views`, `fences` and `split` apply first, in that order. `pools`, `cname` and
    `servfail` always describe the answer for a client that is in no view, fence or route.
    """

    ttl: int
    pools: tuple[Pool, ...] = ()
    routes: tuple[Route, ...] = ()
    cname: str = ""
    servfail: bool = False
    sticky: Sticky | None = None
    """The client's network, and not a draw, chooses among the pools and the sides of `split`."""
    split: Split | None = None
    fences: tuple[Fence, ...] = ()
    fenced: tuple[Fenced, ...] = ()
    """A client that is in some of `fences`, and has no answer here, gets SERVFAIL."""
    views: tuple[ViewAnswer, ...] = ()
    leased: bool = False
    """The answer becomes SERVFAIL at the moment when the replica's lease ends."""

    @property
    def depends_on_client(self) -> bool:
        return bool(self.routes or self.sticky or self.split or self.fences or self.views)

    def variants(self) -> Iterator["Answer"]:
        """This answer and every answer within it."""
        yield self
        split = (self.split.kept, self.split.moved) if self.split else ()
        for inner in (*split, *(f.answer for f in self.fenced), *(v.answer for v in self.views)):
            yield from inner.variants()

    def all_pools(self) -> Iterator[Pool]:
        for each in self.variants():
            yield from each.pools
            for route in each.routes:
                yield from route.pools


class ClientAnswer(Value, frozen=True):
    """What one client gets of an Answer, and which of its parts decided that."""

    answer: Answer
    """It no longer depends on the client."""
    scope: int = 0
    """Every client in the network of this length gets the same."""
    view: str = ""
    allowed: tuple[str, ...] | None = None
    """The sites that the client's fences allow. None if it is in no fence."""
    is_unplaced: bool = False
    """It cannot be told which fences the client is in."""
    route: Route | None = None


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


class Cut(Value, frozen=True):
    """A delegation below a served zone."""

    name: str
    ttl: int
    nameservers: tuple[str, ...]
    glue: tuple[tuple[str, Record], ...]


class TableState(Value, frozen=True):
    zones: tuple[Zone, ...] = ()
    ready: bool = False
    """While false, every name in the zones gets SERVFAIL."""
    complete: bool = False
    """While false, some peer's names are unknown, so SERVFAIL takes the place of NXDOMAIN,
    and of NODATA for the apex's addresses. An empty non-terminal's NODATA is cached briefly."""
    cuts: tuple[Cut, ...] = ()

    def cut_above(self, name: str) -> Cut | None:
        """The highest cut at or above `name`, within its zone."""
        apexes, found = {zone.name for zone in self.zones}, None
        for ancestor in takewhile(lambda each: each not in apexes, name_and_ancestors(name)):
            found = next((cut for cut in self.cuts if cut.name == ancestor), found)
        return found

    def hides(self, name: str, record: Record) -> bool:
        """Whether a record is below a cut and is not its glue, or is an NS record of no cut."""
        if (cut := self.cut_above(name) if self.cuts else None) is None:
            return record.type == "NS"
        if record.type == "NS":
            return name != cut.name or record.data not in cut.nameservers
        return all((name, record.data) != (owner, glue.data) for owner, glue in cut.glue)


class TableUpdate(Value, frozen=True):
    """Applied atomically, between two queries."""

    nodes: dict[str, Node | None]
    """None removes the name."""
    state: TableState | None = None


def mixed_pools(kept: tuple[Pool, ...], moved: tuple[Pool, ...], percent: int) -> tuple[Pool, ...]:
    """Pools that give `percent` of the answers as `moved` would, and the rest as `kept` would."""
    millionths: dict[Pool, int] = {}
    for pools, part in ((kept, 100 - percent), (moved, percent)):
        total = sum(pool.weight for pool in pools)
        for pool in pools:
            same, share = replace(pool, weight=1), max(10_000 * part * pool.weight // total, 1)
            millionths[same] = millionths.get(same, 0) + share
    unit = gcd(*millionths.values())
    return tuple(replace(pool, weight=share // unit) for pool, share in millionths.items())
