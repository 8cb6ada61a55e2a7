"""Drains and holds: the memory that the whole fleet shares.

Every replica repeats the latest version that it has seen of each, so none depends on its maker.
A later epoch beats an earlier one, and within an epoch a state only moves forward, so replicas
converge whatever the order in which they hear.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from gslbdns.fleet.codec import encode
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import FORGET_AFTER
from gslbdns.model.entries import Drain, Hold

_STATES = {"provisional": 0, "active": 1, "lifted": 2, "released": 3, "deleted": 3}


class Ledger:
    def __init__(self, fleet: Fleet) -> None:
        self.drains: dict[str, Drain] = {}
        self.holds: dict[str, dict[str, Hold]] = {}
        """By host, then by key."""
        self.wall = 0.0
        """Unix time."""
        self._fleet = fleet
        self._changed: list[Drain | Hold] = []

    def entries(self) -> list[Drain | Hold]:
        return [*self.drains.values(), *(h for held in self.holds.values() for h in held.values())]

    def find(self, key: str) -> Drain | Hold | None:
        host = key.partition("/")[2].partition("/")[0]
        return self.drains.get(key) or self.holds.get(host, {}).get(key)

    def merge(self, entries: Iterable[Drain | Hold]) -> None:
        for entry in entries:
            known = self.find(entry.key)
            # Others may have dropped a forgotten entry already, and begun again at epoch 1.
            if self._is_forgotten(entry) or (
                known and not self._is_forgotten(known) and _version(known) >= _version(entry)
            ):
                continue
            if isinstance(entry, Drain):
                self.drains[entry.key] = entry
            else:
                self.holds.setdefault(entry.host, {})[entry.key] = entry
            self._fleet.publish(entry.key, entry)
            self._changed += (entry, known) if known else (entry,)

    def begin(self, entry: Drain | Hold) -> None:
        known = self.find(entry.key)
        self.merge([replace(entry, epoch=known.epoch + 1 if known else 1, changed=self.wall)])

    def move(self, entry: Drain | Hold, state: str) -> None:
        self.merge([replace(entry, state=state, changed=self.wall)])

    def take_changed(self) -> list[Drain | Hold]:
        """Each entry that has changed, as it was and as it is."""
        changed, self._changed = self._changed, []
        return changed

    def forget_old(self) -> None:
        for entry in filter(self._is_forgotten, self.entries()):
            self._fleet.publish(entry.key, None)
            if isinstance(entry, Drain):
                del self.drains[entry.key]
            else:
                del self.holds[entry.host][entry.key]
                if not self.holds[entry.host]:
                    del self.holds[entry.host]

    def _is_forgotten(self, entry: Drain | Hold) -> bool:
        # A lifted drain is kept while its object may exist, or that would start it again.
        return entry.state in ("released", "deleted") and self.wall - entry.changed > FORGET_AFTER


def _version(entry: Drain | Hold) -> tuple[int, int, bytes]:
    return entry.epoch, _STATES[entry.state], encode(entry)
