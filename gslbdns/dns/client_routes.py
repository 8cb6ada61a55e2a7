"""Chooses a client's route, and the EDNS client subnet scope for which the choice holds."""

from bisect import bisect, bisect_left
from collections.abc import Callable, Iterable
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from math import cos, dist, radians, sin

from msgspec.structs import replace

from gslbdns.model.answer import Answer, Pool, Route
from gslbdns.model.policy import Location
from gslbdns.model.value import Value

NO_ROUTE = -1
_MAPPED_IPV4 = bytes(10) + b"\xff\xff"


class GeoRecord(Value, frozen=True):
    datacenter: str = ""
    country: str = ""
    continent: str = ""
    location: Location | None = None
    prefix: int = 0
    """The prefix length of the network that has this record."""


Locate = Callable[[bytes], GeoRecord | None]
"""Takes a packed address. None means that there is no database."""


class Choice(Value, frozen=True):
    pools: tuple[Pool, ...]
    scope: int
    """Every client in the network of this length gets the same pools."""
    route: Route | None = None


def choose(answer: Answer, client_ip: str, geo: GeoRecord | None = None) -> Choice:
    """The pools that the nameserver draws from for one client."""
    address = unmapped(ip_address(client_ip).packed)
    index, scope = router_for(answer.routes).pick(address, lambda _: geo)
    route = None if index == NO_ROUTE else answer.routes[index]
    return Choice((route or answer).pools, scope, route)


def unmapped(address: bytes) -> bytes:
    """A dual-stack socket shows an IPv4 client as `::ffff:a.b.c.d`."""
    return address[12:] if address.startswith(_MAPPED_IPV4) else address


class Router:
    def __init__(self, routes: tuple[Route, ...]) -> None:
        numbered = list(enumerate(routes))
        networks = [(ip_network(n), i) for i, route in numbered for n in route.networks]
        self._ranges = {
            size: _Ranges(size * 8, [(n, i) for n, i in networks if n.max_prefixlen == size * 8])
            for size in (4, 16)
        }
        # Resolvers reuse an answer of scope 0 for clients of the other address family too.
        self._min_scope = 1 if networks else 0
        self._datacenters = _first_indexes((r.datacenter, i) for i, r in numbered if r.datacenter)
        self._countries = _first_indexes((c, i) for i, r in numbered for c in r.countries)
        self._continents = _first_indexes((c, i) for i, r in numbered for c in r.continents)
        self._points = [(_point(r.location), i) for i, r in numbered if r.location]
        self._geographic = any((self._datacenters, self._countries, self._continents, self._points))

    def pick(self, address: bytes, locate: Locate) -> tuple[int, int]:
        """Return the route's index, or NO_ROUTE, and the scope."""
        index, scope = self._ranges[len(address)].find(int.from_bytes(address))
        if index != NO_ROUTE or not self._geographic or (place := locate(address)) is None:
            return index, max(scope, self._min_scope)
        return self._by_place(place), max(scope, place.prefix, 1)

    def _by_place(self, place: GeoRecord) -> int:
        for indexes, value in (
            (self._datacenters, place.datacenter),
            (self._countries, place.country),
            (self._continents, place.continent),
        ):
            if (index := indexes.get(value.lower())) is not None:
                return index
        if place.location is None or not self._points:
            return NO_ROUTE
        here = _point(place.location)
        return min([(dist(here, point), index) for point, index in self._points])[1]


def router_for(routes: tuple[Route, ...]) -> Router:
    """Hosts whose routes match the same clients share a router, whatever their pools."""
    return _shared_router(tuple(replace(route, pools=()) for route in routes))


_shared_router = lru_cache(maxsize=256)(Router)


class _Ranges:
    """One family's address space, split wherever a network starts or ends."""

    def __init__(self, bits: int, networks: list[tuple[IPv4Network | IPv6Network, int]]) -> None:
        spans = [(int(n.network_address), n.num_addresses, index) for n, index in networks]
        cuts = {0, 1 << bits}.union(*((start, start + size) for start, size, _ in spans))
        self._bits = bits
        self._cuts = sorted(cuts)
        self._routes = [NO_ROUTE] * len(cuts)
        # Later writes win: the narrowest network and, of equal ones, the first route's.
        for start, size, index in sorted(spans, key=lambda span: span[1:], reverse=True):
            first, last = bisect_left(self._cuts, start), bisect_left(self._cuts, start + size)
            self._routes[first:last] = [index] * (last - first)

    def find(self, address: int) -> tuple[int, int]:
        """Return the route, and the shortest prefix of `address` that stays within its range."""
        at = bisect(self._cuts, address)
        before, after = self._cuts[at - 1] - 1, self._cuts[at]
        differing = (address ^ after).bit_length()
        if before >= 0:
            differing = min(differing, (address ^ before).bit_length())
        return self._routes[at - 1], self._bits - differing + 1


def _first_indexes(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    return {key.lower(): index for key, index in reversed(list(pairs))}


def _point(location: Location) -> tuple[float, float, float]:
    """A point on the unit sphere, where chords sort in the same order as great-circle distances."""
    latitude, longitude = radians(location.latitude), radians(location.longitude)
    return cos(latitude) * cos(longitude), cos(latitude) * sin(longitude), sin(latitude)
