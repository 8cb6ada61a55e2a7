"""Carries this cluster's Drain objects into the ledger."""

from msgspec.structs import replace

from gslbdns.engine.ledger import Ledger
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Drain, Hold, Lift
from gslbdns.policy.claims import winner

RECHECK = 5.0
"""Objects are compared with the ledger when they change, and otherwise only this often: a
sibling that has seen a deletion first must not be contradicted at once."""


class Drains:
    def __init__(self, fleet: Fleet, ledger: Ledger) -> None:
        self.seen: set[str] = set()
        """Keys of the objects that are known to have existed here. Only such a one's absence
        ends its drain: a cluster rebuilt from nothing stays drained."""
        self._fleet = fleet
        self._ledger = ledger
        self._objects: dict[str, Drain] = {}
        self._shared: set[str] = set()
        """Objects that the whole fleet's ledger has been seen to hold, as they now are."""
        self._lifts: dict[str, Lift] = {}
        self._due = fleet.now

    def observe(self, key: str, entry: Drain | Lift | None) -> None:
        self._objects.pop(key, None)
        self._lifts.pop(key, None)
        self._shared.discard(key)
        if isinstance(entry, Drain):
            self._objects[key] = entry
            self.seen.add(key)
        elif entry is not None:
            self._lifts[key] = entry
        self.recheck()

    def recheck(self) -> None:
        self._due = self._fleet.now

    def step(self, *, trusted: bool, whole: bool, informed: bool) -> None:
        """`trusted`: the objects are current. `whole`: a missing one is really gone.
        `informed`: every cluster's report has been read."""
        if trusted and self._fleet.now >= self._due:
            self._due = self._fleet.now + RECHECK
            self._begin_new()
            if informed:
                self._shared = set(self._objects)
            self._apply_lifts()
            if whole:
                self._end_deleted()
        self._end_expired()

    def _begin_new(self) -> None:
        for key, wanted in self._objects.items():
            known = self._ledger.drains.get(key)
            if known and known.state == "deleted" and wanted.uid and key in self._shared:
                continue  # A sibling saw the deletion first. A new object would have a new uid.
            if (
                known is None
                or known.state == "deleted"
                or replace(known, epoch=0, state="active", changed=0.0) != wanted
            ):
                self._ledger.begin(wanted)

    def _end_deleted(self) -> None:
        for key in sorted(self.seen - self._objects.keys()):
            known = self._ledger.drains.get(key)
            if known is not None and known.state != "deleted":
                self._ledger.move(known, "deleted")
        self.seen = set(self._objects)

    def _end_expired(self) -> None:
        """The maker's clock decides while it is heard, so that skewed clocks do not disagree."""
        for drain in list(self._ledger.drains.values()):
            ours = drain.cluster == self._fleet.tag or self._fleet.contact(drain.cluster) != "heard"
            if ours and drain.state == "active" and self._has_expired(drain):
                self._ledger.move(drain, "lifted")

    def _apply_lifts(self) -> None:
        for lift in self._lifts.values():
            for lifted in () if self._has_expired(lift) else lift.ids:
                entry = self._ledger.find(lifted.rpartition("@")[0])
                if (
                    entry is not None
                    and entry.id == lifted
                    and entry.state in ("active", "provisional")
                    and self._may_end(lift, entry)
                ):
                    self._ledger.move(entry, "lifted" if isinstance(entry, Drain) else "released")

    def _may_end(self, lift: Lift, entry: Drain | Hold) -> bool:
        if lift.operator:
            return True
        if isinstance(entry, Drain):
            return not entry.operator and entry.namespace == lift.namespace
        claims = self._fleet.claims(entry.host)
        return bool(claims) and claims[winner(claims)].owner.namespace == lift.namespace

    def _has_expired(self, entry: Drain | Lift) -> bool:
        return entry.expires is not None and entry.expires <= self._ledger.wall
