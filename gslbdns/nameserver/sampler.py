"""Measures the latency of a sample of queries. Timing all would cost 10% of throughput."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import cycle
from time import perf_counter

Respond = Callable[[bytes, bytes, bool], bytes | None]

BUCKETS = (2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 1e-3, 5e-3, 2.5e-2)
_ONE_IN = 32


class Sampler:
    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._counts = [0] * (len(BUCKETS) + 1)
        self._sum = 0.0
        self.for_batch: Callable[[], Respond] = cycle(
            [self._timed, *[respond] * (_ONE_IN - 1)]
        ).__next__
        """Returns the function that answers the next batch of queries, timed once in _ONE_IN."""

    def take(self) -> tuple[list[int], float]:
        taken = self._counts, self._sum
        self._counts, self._sum = [0] * len(self._counts), 0.0
        return taken

    def _timed(self, packet: bytes, source: bytes, tcp: bool) -> bytes | None:
        start = perf_counter()
        response = self._respond(packet, source, tcp)
        seconds = perf_counter() - start
        self._counts[bisect_left(BUCKETS, seconds)] += 1
        self._sum += seconds
        return response
