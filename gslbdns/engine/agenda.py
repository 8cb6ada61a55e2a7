"""The names that wait to be decided again."""

from collections import OrderedDict
from collections.abc import Iterable


class Agenda:
    """Single changes and sweeps over thousands take turns, so neither starves the other."""

    def __init__(self) -> None:
        self._single: OrderedDict[str, None] = OrderedDict()
        self._sweep: OrderedDict[str, None] = OrderedDict()
        self._unread: set[str] = set()
        self._sweeps_next = False

    def __bool__(self) -> bool:
        return bool(self._single or self._sweep)

    @property
    def only_sweeping(self) -> bool:
        return not self._single

    def add(self, names: Iterable[str]) -> None:
        self._single.update(dict.fromkeys(names))

    def sweep(self, names: Iterable[str]) -> None:
        self._sweep.update(dict.fromkeys(names))

    def reread(self, names: Iterable[str]) -> None:
        """Sweep names whose entries have changed."""
        names = list(names)
        self._unread.update(names)
        self.sweep(names)

    def take(self) -> tuple[str, bool]:
        """The next name, and whether its entries must be read again."""
        self._sweeps_next = bool(self._sweep) and not (self._single and self._sweeps_next)
        queue, other = (
            (self._sweep, self._single) if self._sweeps_next else (self._single, self._sweep)
        )
        name, _ = queue.popitem(last=False)
        other.pop(name, None)
        unread = name in self._unread
        self._unread.discard(name)
        return name, unread
