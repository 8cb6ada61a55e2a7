"""What to believe of a name, given its lookups so far. It is told the time."""

from collections.abc import Sequence
from typing import NamedTuple

from gslbdns.aio.backoff import Backoff

MIN_REFRESH_SECONDS = 1.0
MAX_REFRESH_SECONDS = 30.0
MAX_RETRY_SECONDS = 5.0
DENIAL_SECONDS = 60.0
"""How long a name must be said to have no address before that is believed. A resolver's slip
must not take a site out, nor may a deleted load balancer's addresses be served for ever."""


class Reply(NamedTuple):
    addresses: frozenset[str] | None
    """Of one family. None if the lookup failed."""
    ttl: float = MAX_REFRESH_SECONDS


class Addresses:
    def __init__(self) -> None:
        self.known = False
        """The name has had addresses, or has been denied for long enough to believe it."""
        self._families: list[frozenset[str]] = [frozenset(), frozenset()]
        self._denied_since: float | None = None
        self._backoff = Backoff(MIN_REFRESH_SECONDS, MAX_RETRY_SECONDS)

    @property
    def current(self) -> tuple[str, ...]:
        return tuple(address for family in self._families for address in sorted(family))

    def update(self, replies: Sequence[Reply], now: float) -> float:
        """Take the replies for IPv4 and IPv6, and return the seconds until the next lookup."""
        ttls = [reply.ttl for reply in replies if reply.addresses]
        failed = any(reply.addresses is None for reply in replies)
        denied = not (ttls or failed) or any(
            reply.addresses == frozenset() and held
            for reply, held in zip(replies, self._families, strict=True)
        )
        if ttls or not denied:
            self._denied_since = None
        elif self._denied_since is None:
            self._denied_since = now
        believed = self._denied_since is not None and now - self._denied_since >= DENIAL_SECONDS
        self.known = self.known or believed or bool(ttls)
        if self._denied_since is None or believed:
            self._families = [
                held if reply.addresses is None else reply.addresses
                for reply, held in zip(replies, self._families, strict=True)
            ]
        if failed or not ttls:
            ttls.append(self._backoff.next_delay())
        else:
            self._backoff.reset()
        return max(MIN_REFRESH_SECONDS, min(*ttls, MAX_REFRESH_SECONDS))
