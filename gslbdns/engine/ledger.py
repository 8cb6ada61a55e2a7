"""Drains and holds: the memory that the whole fleet shares.

Every replica repeats the latest version that it has seen of each, so none depends on its maker.
A later epoch beats an earlier one, and within an epoch a state only moves forward, so replicas
converge whatever the order in which they hear.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from gslbdns.engine.clock import Clock
from gslbdns.fleet.codec import encode
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import FORGET_AFTER
from gslbdns.model.entries import Drain, Hold
from gslbdns.model.keys import DrainKey, EntryKey, HoldKey

_STATES = {"provisional": 0, "active": 1, "lifted": 2, "released": 3, "deleted": 3}


class Ledger:
    def __init__(self, fleet: Fleet) -> None:
        self.drains: dict[DrainKey, Drain] = {}
        self.holds: dict[str, dict[HoldKey, Hold]] = {}
        """By host, then by key."""
        self.drain_objects: set[DrainKey] = set()
        """Keys of the Drain objects that are known to have existed in this cluster. Only such a
        one's absence ends its drain: a cluster rebuilt from nothing stays drained."""
        self.clock = Clock(fleet)
        self.drains_revision = 0
        self._other_revision = 0
        self._fleet = fleet
        self._changed_holds: list[str] = []

    @property
    def revision(self) -> int:
        """Advances whenever anything changes that is stored with the ledger."""
        return self.drains_revision + self._other_revision + self._fleet.incumbents.revision

    def note_objects(self, keys: Iterable[DrainKey]) -> None:
        new = set(keys) - self.drain_objects
        self.drain_objects |= new
        self._other_revision += len(new)

    def forget_objects(self, keys: set[DrainKey]) -> None:
        self.drain_objects -= keys
        self._other_revision += len(keys)

    def entries(self) -> list[Drain | Hold]:
        return [*self.drains.values(), *(h for held in self.holds.values() for h in held.values())]

    def find(self, key: EntryKey) -> Drain | Hold | None:
        if isinstance(key, HoldKey):
            return self.holds.get(key.host, {}).get(key)
        return self.drains.get(key) if isinstance(key, DrainKey) else None

    def merge(self, entries: Iterable[Drain | Hold]) -> None:
        for entry in entries:
            known = self.find(entry.key)
            # Others may have dropped a forgotten entry already, and begun again at epoch 1.
            if self._is_forgotten(entry) or (
                known and not self._is_forgotten(known) and _version(known) >= _version(entry)
            ):
                continue
            if isinstance(entry, Drain):
                entry = self.drains[entry.key] = _displacing(entry, self.drains.get(entry.key))
                self.drains_revision += 1
            else:
                self.holds.setdefault(entry.host, {})[entry.key] = entry
                self._other_revision += 1
                self._changed_holds.append(entry.host)
            self._fleet.publish(entry.key, entry)

    def begin(self, entry: Drain | Hold) -> None:
        known = self.find(entry.key)
        self.merge(
            [replace(entry, epoch=known.epoch + 1 if known else 1, changed=self._fleet.wall)]
        )

    def move(self, entry: Drain | Hold, state: str) -> None:
        self.merge([replace(entry, state=state, changed=self._fleet.wall)])

    def take_changed_holds(self) -> list[str]:
        """The hosts whose holds have changed."""
        changed, self._changed_holds = self._changed_holds, []
        return changed

    def forget_old(self) -> None:
        for entry in filter(self._is_forgotten, self.entries()):
            self._fleet.publish(entry.key, None)
            self._other_revision += 1
            if isinstance(entry, Drain):
                del self.drains[entry.key]
            else:
                del self.holds[entry.host][entry.key]
                if not self.holds[entry.host]:
                    del self.holds[entry.host]

    def _is_forgotten(self, entry: Drain | Hold) -> bool:
        # A lifted drain is kept while its object may exist, or that would start it again.
        ended = entry.state in ("released", "deleted")
        return ended and self.clock.now - entry.changed > FORGET_AFTER


def _displacing(entry: Drain, known: Drain | None) -> Drain:
    """A version that may be a clone's carries the latest one that is not a clone's."""
    if entry.installation == entry.incumbent:
        return replace(entry, displaced=None)
    versions = [entry.displaced]
    if known is not None:
        versions.append(known.displaced)
        # Only the writer can tell that an unsigned version is not its own.
        if known.installation or entry.displaced:
            is_copy = (_progress(known), known.uid) == (_progress(entry), entry.uid)
            versions.append(None if is_copy else replace(known, displaced=None))
    kept = [version for version in versions if version and not _is_a_clones(version, entry)]
    return replace(entry, displaced=max(kept, key=_progress, default=None))


def _is_a_clones(version: Drain, later: Drain) -> bool:
    """`later` may be a clone's. True where the same clone wrote `version`, or one like it."""
    by_an_incumbent = version.installation in ("", version.incumbent, later.incumbent)
    alike = not by_an_incumbent and version.incumbent in ("", later.incumbent)
    return alike or version.installation == later.installation


def _progress(entry: Drain | Hold | None) -> tuple[int, int]:
    return (entry.epoch, _STATES[entry.state]) if entry else (0, 0)


def _version(entry: Drain | Hold) -> tuple[tuple[int, int], tuple[float, ...], bytes]:
    """Of a drain's equal versions, the first made and fullest counts: a replica that has just
    started may have a wrong clock, and version 0.1 repeats only the fields that it knows."""
    fullness: tuple[float, ...] = ()
    if isinstance(entry, Drain):
        signed = bool(entry.installation), bool(entry.incumbent), *_progress(entry.displaced)
        fullness = entry.last_resort, *signed, len(entry.ended_uids), -entry.changed
    return _progress(entry), fullness, encode(entry)
