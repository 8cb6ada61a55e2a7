"""Bounds a listener's connections so that no client can lock the others out."""

import time
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Evictor(Generic[T]):
    """A new connection always gets in, and one from the source that holds the most makes room.

    By default, the source with the most connections loses its oldest. Given `active_at`, which says
    when a connection was last used, the source with the most idle time in all loses its idlest.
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
        """Oldest first."""
        self._by_source: dict[Hashable, set[T]] = {}

    def __iter__(self) -> Iterator[T]:
        """Over a copy, so that connections may be discarded meanwhile."""
        return iter(list(self._sources))

    def add(self, connection: T, source: Hashable) -> list[T]:
        """Returns those evicted, for the caller to close. Adding one again makes it the newest."""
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
