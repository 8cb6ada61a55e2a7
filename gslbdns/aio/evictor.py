"""Bounds a listener's connections so that no client can lock the others out."""

import time
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Evictor(Generic[T]):
    """Always admits a new connection, and at the limit evicts one from the heaviest source.

    By default, the source with the most connections loses its oldest. With `active_at`, the time
    of a connection's last use, the source with the most total idle time loses its idlest.
    """

    def __init__(
        self,
        limit: int,
        *,
        active_at: Callable[[T], float] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.limit = limit
        self._active_at, self._clock = active_at, clock
        self._sources: dict[T, Hashable] = {}
        """Each connection's source, oldest connection first."""
        self._by_source: dict[Hashable, set[T]] = {}

    def __iter__(self) -> Iterator[T]:
        """Iterates over a copy, so the caller may discard connections in the loop."""
        return iter(list(self._sources))

    def add(self, connection: T, source: Hashable) -> list[T]:
        """Returns the evicted connections, to be closed. One added again becomes the newest."""
        self.discard(connection)
        evicted = []
        while len(self._sources) >= self.limit:
            evicted.append(self._choose())
            self.discard(evicted[-1])
        self._sources[connection] = source
        self._by_source.setdefault(source, set()).add(connection)
        return evicted

    def discard(self, connection: T) -> None:
        if connection in self._sources:
            source = self._sources.pop(connection)
            self._by_source[source].remove(connection)
            if not self._by_source[source]:
                del self._by_source[source]

    def _choose(self) -> T:
        active_at, groups = self._active_at, self._by_source
        if active_at is None:
            return max(self._sources, key=lambda each: len(groups[self._sources[each]]))
        now = self._clock()
        idlest = max(groups.values(), key=lambda each: now * len(each) - sum(map(active_at, each)))
        return min(idlest, key=active_at)
