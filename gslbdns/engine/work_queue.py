"""The queue of DNS names whose answers must be decided again."""

from collections import OrderedDict
from collections.abc import Iterable


class WorkQueue:
    """Alternates between single changes and bulk work, so that neither starves the other."""

    def __init__(self) -> None:
        self.single_changes: OrderedDict[str, None] = OrderedDict()
        self._bulk: OrderedDict[str, None] = OrderedDict()
        self._to_reread: set[str] = set()
        self._took_bulk = False

    def __bool__(self) -> bool:
        return bool(self.single_changes or self._bulk)

    def add(self, names: Iterable[str]) -> None:
        self.single_changes.update(dict.fromkeys(names))

    def add_bulk(self, names: Iterable[str]) -> None:
        self._bulk.update(dict.fromkeys(names))

    def add_to_reread(self, names: Iterable[str]) -> None:
        names = list(names)
        self._to_reread.update(names)
        self.add_bulk(names)

    def pop(self) -> tuple[str, bool]:
        """The next name, and whether its entries must be read again before it is decided."""
        self._took_bulk = bool(self._bulk) and not (self.single_changes and self._took_bulk)
        single, bulk = self.single_changes, self._bulk
        queue, other = (bulk, single) if self._took_bulk else (single, bulk)
        name, _ = queue.popitem(last=False)
        other.pop(name, None)
        reread = name in self._to_reread
        self._to_reread.discard(name)
        return name, reread
