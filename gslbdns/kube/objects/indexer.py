"""A cache of parsed objects with a secondary index, like client-go's Indexer."""

from collections.abc import Callable, Collection, Iterable
from typing import Generic, TypeVar

from gslbdns.model.objects import Key

K = TypeVar("K", bound=Key | tuple[str, ...])
V = TypeVar("V")
Indexed = TypeVar("Indexed")


class MultiMap(Generic[Indexed, V]):
    """A set of values for each key. A lone value, the usual case, is a tuple to save memory."""

    def __init__(self) -> None:
        self._values: dict[Indexed, tuple[V] | set[V]] = {}

    def get(self, key: Indexed) -> Collection[V]:
        return self._values.get(key, ())

    def pop(self, key: Indexed) -> Collection[V]:
        return self._values.pop(key, ())

    def add(self, key: Indexed, value: V) -> None:
        values = self._values.setdefault(key, (value,))
        if isinstance(values, set):
            values.add(value)
        elif value not in values:
            self._values[key] = {*values, value}

    def discard(self, key: Indexed, value: V) -> None:
        values = self.get(key)
        if isinstance(values, set) and len(values) > 1:
            values.discard(value)
        elif value in values:
            del self._values[key]


class Indexer(Generic[K, V, Indexed]):
    def __init__(self, index_keys: Callable[[K, V], Iterable[Indexed]] = lambda *_: ()) -> None:
        self.objects: dict[K, V] = {}
        self.index: MultiMap[Indexed, K] = MultiMap()
        self._index_keys = index_keys

    def get(self, key: K) -> V | None:
        return self.objects.get(key)

    def find(self, index_key: Indexed) -> list[tuple[K, V]]:
        return [(key, self.objects[key]) for key in sorted(self.index.get(index_key))]

    def put(self, key: K, new: V | None) -> set[Indexed] | None:
        """Store or delete an object. Returns its old and new index keys, or None if unchanged."""
        if new == self.objects.get(key):
            return None
        changed = set()
        if (old := self.objects.pop(key, None)) is not None:
            for index_key in self._index_keys(key, old):
                self.index.discard(index_key, key)
                changed.add(index_key)
        if new is not None:
            self.objects[key] = new
            for index_key in self._index_keys(key, new):
                self.index.add(index_key, key)
                changed.add(index_key)
        return changed
