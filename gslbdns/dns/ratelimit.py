"""Response rate limiting: bounds the traffic that a forged source address can reflect."""

from functools import lru_cache
from ipaddress import ip_address, ip_network

from gslbdns.config.serving import RateLimitConfig

_BUCKETS = 1 << 16
"""Networks are hashed into a fixed number of counters, so memory does not grow with sources."""
_MAX_KNOWN_EXEMPT = 4096


def network_of(source: bytes) -> bytes:
    """The source's IPv4 /24 or IPv6 /56, which one client may control entirely."""
    return source[:3] if len(source) == 4 else source[:7]


class RateLimiter:
    def __init__(self, config: RateLimitConfig) -> None:
        self._rate = config.responses_per_second
        self._slip = config.slip
        self._excess = 0
        self._sent = [0] * _BUCKETS
        self.known_exempt: set[bytes] = set()
        """A source is checked against `exempt` only once it exceeds the limit, then kept here."""
        networks = [ip_network(network) for network in config.exempt]
        self._is_exempt = lru_cache(_MAX_KNOWN_EXEMPT)(
            lambda source: not self._rate or any(ip_address(source) in n for n in networks)
        )

    def tick(self) -> None:
        """Start the next second."""
        self._sent = [0] * _BUCKETS

    def allows(self, source: bytes) -> bool:
        bucket = hash(network_of(source)) % _BUCKETS
        if self._sent[bucket] < self._rate:
            self._sent[bucket] += 1
            return True
        if not self._is_exempt(source):
            return False
        if len(self.known_exempt) == _MAX_KNOWN_EXEMPT:
            self.known_exempt.clear()
        self.known_exempt.add(source)
        return True

    def slips(self) -> bool:
        """Whether a query past the limit gets an empty, truncated response rather than none."""
        self._excess += 1
        return self._slip > 0 and self._excess % self._slip == 0
