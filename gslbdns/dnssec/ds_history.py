"""A zone's DS records as a replica has looked them up, and those that caches may still hold."""

DsSet = tuple[str, ...]


class DsHistory:
    def __init__(self) -> None:
        self.current: DsSet = ()
        """The last answer, which outlasts a lookup that fails."""
        self.is_fresh = False
        self._expires = 0.0
        self._longest_ttl = 0
        self._earlier: dict[DsSet, tuple[float, float]] = {}
        """When each leaves this replica's resolver, and when it leaves every resolver."""

    def in_caches(self, now: float, *, is_guided: bool) -> list[DsSet]:
        """The newest first.

        A replaced set is kept only for this replica's resolver, which is never longer than
        `dnssec status` waits. So is a removed one, if the key file shows that `status` is in use.
        """
        ends = ((each, own if is_guided else all_) for each, (own, all_) in self._earlier.items())
        earlier = [each for each, end in ends if end > now]
        return [each for each in (self.current, *reversed(earlier)) if each]

    def record(self, answer: tuple[DsSet, int] | None, now: float, dnskey_ttl: int) -> None:
        """`answer` has the TTL that the resolver had left, and is None if the lookup failed."""
        self.is_fresh = answer is not None
        if answer is None:
            return
        records, ttl = answer
        self._earlier = {each: ends for each, ends in self._earlier.items() if max(ends) > now}
        if self.current and not records:
            # A resolver goes on trusting a DNSKEY that it validated while it had the DS.
            ends = self._expires + dnskey_ttl, now + self._longest_ttl + dnskey_ttl
            self._earlier[self.current] = ends
        elif self.current and records != self.current:
            self._earlier[self.current] = self._expires, self._expires
        self.current, self._expires = records, now + ttl
        if records:
            self._longest_ttl = max(self._longest_ttl, ttl)
