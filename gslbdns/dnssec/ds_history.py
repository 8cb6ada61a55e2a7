"""A zone's DS records as a replica has looked them up, and those that caches may still hold."""

import math

DsSet = tuple[str, ...]


class DsHistory:
    def __init__(self) -> None:
        self.current: DsSet = ()
        """The last answer, which outlasts a lookup that fails."""
        self.is_fresh = False
        self._longest_ttl = 0
        self._cached_until: dict[DsSet, float] = {}

    @property
    def in_caches(self) -> list[DsSet]:
        """The newest first."""
        return list(reversed(self._cached_until))

    def record(
        self, answer: tuple[DsSet, int] | None, now: float, dnskey_ttl: int, *, is_guided: bool
    ) -> None:
        """`answer` has the TTL that the resolver had left, and is None if the lookup failed.

        An earlier set is kept for no longer than `dnssec status` waits, so that its steps take
        effect at once. A removal that it did not guide gets the longest that any cache could need.
        """
        self.is_fresh = answer is not None
        if answer is None:
            return
        records, ttl = answer
        if self.current and not records:
            latest = -math.inf if is_guided else now + self._longest_ttl
            until = max(self._cached_until[self.current], latest)
            self._cached_until[self.current] = until + dnskey_ttl
        self.current = records
        kept = self._cached_until.items()
        self._cached_until = {each: end for each, end in kept if end > now and each != records}
        if records:
            self._longest_ttl = max(self._longest_ttl, ttl)
            self._cached_until[records] = now + ttl
