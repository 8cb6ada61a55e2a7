"""This replica's lease: until when it may answer the active sites that it knows.

A grant proves that a store still held some state after this replica had sent a numbered head. With
grants from a quorum, no later state was committed before that moment, and the lease runs from it.
A leader that replaces a site waits out the lease and the TTL, from when it sees the commit. Each
replica uses only its own monotonic clock, so clocks need run only at nearly the same rate.
"""

import math
from bisect import bisect
from collections import deque
from operator import itemgetter

from gslbdns.exclusive.quorum import Store, live_reports, reached_by_quorum
from gslbdns.fleet.state import Fleet
from gslbdns.model.exclusive import LEASE_SECONDS, Assignments, Grants
from gslbdns.model.keys import GRANTS

CLOCK_RATE_ERROR = 0.001
"""NTP slews a clock by at most 500 ppm, so two clocks differ by at most this."""
IN_FLIGHT_SECONDS = 0.25
"""For an answer that was on its way when the lease ended."""


def expiry_wait(ttl: int) -> float:
    """How long after a commit a cache may hold an answer that rests on an earlier state."""
    return (LEASE_SECONDS + ttl) * (1 + CLOCK_RATE_ERROR) + IN_FLIGHT_SECONDS


class AnswerLease:
    def __init__(self, fleet: Fleet) -> None:
        self.ends = -math.inf
        self._fleet = fleet
        self._heads: deque[tuple[int, float]] = deque()
        """Head numbers, each with a time before which no head from that number on existed."""

    def note_next_head(self) -> None:
        """Call before this replica's head can advance."""
        heads, now, number = self._heads, self._fleet.now, self._fleet.own.head.number + 1
        if heads and heads[-1][0] == number:
            heads.pop()
        heads.append((number, now))
        while heads[0][1] < now - LEASE_SECONDS:
            heads.popleft()

    def renew(self, committed: Assignments) -> None:
        boot, sent_at = self._fleet.own.origin.boot, dict[Store, float]()
        for report in live_reports(self._fleet):
            grants = report.entries.get(GRANTS)
            if isinstance(grants, Grants) and grants.stamp == committed.stamp:
                number = dict(grants.numbers).get(boot, 0)
                if at := bisect(self._heads, number, key=itemgetter(0)):
                    store, since = (report.origin.cluster, grants.id), self._heads[at - 1][1]
                    sent_at[store] = max(since, sent_at.get(store, since))
        self.ends = max(self.ends, reached_by_quorum(committed, sent_at) + LEASE_SECONDS)
