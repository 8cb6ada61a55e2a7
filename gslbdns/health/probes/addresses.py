"""A hostname's cached addresses, updated from its lookups. Callers pass in the time."""

from collections.abc import Sequence
from typing import NamedTuple

from gslbdns.aio.backoff import Backoff

MIN_REFRESH_SECONDS = 1.0
MAX_REFRESH_SECONDS = 30.0
MAX_RETRY_SECONDS = 5.0
DENIAL_SECONDS = 60.0
"""How long NXDOMAIN or NODATA must last before the addresses are dropped. A resolver's brief
error must not take a site out, and a deleted load balancer must not be served for ever."""


class FamilyAddresses(NamedTuple):
    addresses: frozenset[str] | None
    """None if the lookup failed."""
    ttl: float = MAX_REFRESH_SECONDS


class Addresses:
    def __init__(self) -> None:
        self.known = False
        """The name has had addresses, or has been denied for DENIAL_SECONDS."""
        self._families: list[frozenset[str]] = [frozenset(), frozenset()]
        self._denied_since: float | None = None
        self._backoff = Backoff(MIN_REFRESH_SECONDS, MAX_RETRY_SECONDS)

    @property
    def current(self) -> tuple[str, ...]:
        return tuple(address for family in self._families for address in sorted(family))

    def update(self, replies: Sequence[FamilyAddresses], now: float) -> float:
        """`replies` are for IPv4 and IPv6. Returns the seconds until the next lookup."""
        ttls = [reply.ttl for reply in replies if reply.addresses]
        failed = any(reply.addresses is None for reply in replies)
        denied = not (ttls or failed) or any(
            reply.addresses == frozenset() and cached
            for reply, cached in zip(replies, self._families, strict=True)
        )
        if ttls or not denied:
            self._denied_since = None
        elif self._denied_since is None:
            self._denied_since = now
        confirmed = self._denied_since is not None and now - self._denied_since >= DENIAL_SECONDS
        self.known = self.known or confirmed or bool(ttls)
        if self._denied_since is None or confirmed:
            self._families = [
                cached if reply.addresses is None else reply.addresses
                for reply, cached in zip(replies, self._families, strict=True)
            ]
        if failed or not ttls:
            ttls.append(self._backoff.next_delay())
        else:
            self._backoff.reset()
        return max(MIN_REFRESH_SECONDS, min(*ttls, MAX_REFRESH_SECONDS))
