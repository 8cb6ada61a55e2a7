"""The order in which addresses and pools go out."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle, repeat

from gslbdns.dns.codes import AA, NOERROR
from gslbdns.dns.records import MAX_SET_SIZE, address_records
from gslbdns.dns.reply import Reply, Served, heads

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MAX_PREBUILT_ROTATIONS = 4


class Rotation:
    """Replies that start with each address in turn, and hold as many as fit a message."""

    __slots__ = ("_bodies", "_count", "_heads", "_ring", "_size", "_starts")

    def __init__(self, rtype: int, ttl: int, addresses: tuple[str, ...]) -> None:
        records = address_records(rtype, ttl, addresses)
        # Twice over, so that every rotation is one slice.
        self._ring = ring = b"".join(records) * 2
        step = len(records[0])
        self._starts = range(0, len(ring) // 2, step)
        self._count = min(len(records), MAX_SET_SIZE // step)
        self._size = size = self._count * step
        self._heads = heads(AA, self._count)
        few = self._count <= _MAX_PREBUILT_ROTATIONS
        self._bodies = [ring[at : at + size] for at in self._starts] if few else None

    def start(self, served: Served | None) -> Iterator[Reply]:
        """For one name. Names share the bytes, and each keeps its own place in the rotation."""
        if self._bodies is None:
            return self._sliced(served)
        if self._count == 1:
            return repeat(Reply(NOERROR, 1, self._heads, self._bodies[0], served))
        return cycle([Reply(NOERROR, self._count, self._heads, b, served) for b in self._bodies])

    def _sliced(self, served: Served | None) -> Iterator[Reply]:
        ring, size, count, head = self._ring, self._size, self._count, self._heads
        while True:
            for at in self._starts:
                yield Reply(NOERROR, count, head, ring[at : at + size], served)


def phases(phase: float = 0.0) -> Iterator[float]:
    """Points that cover 0 to 1 evenly, and so does every nth of them.

    A repeating schedule would not do: at weights of 1 and 1, two resolvers that ask in turn
    would each be given one site for ever.
    """
    while True:
        phase = (phase + _GOLDEN_RATIO) % 1.0
        yield phase


def weighted(
    draws: Sequence[Iterator[Reply]], weights: Sequence[int], phase: float
) -> Iterator[Reply]:
    total = sum(weights)
    bounds = [bound / total for bound in accumulate(weights)]
    return (next(draws[bisect(bounds, point)]) for point in phases(phase))
