"""Carries this cluster's Drain objects into the ledger, and says which drains are in force."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from gslbdns.engine.ledger import Ledger
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Drain, Hold, Lift
from gslbdns.model.keys import DrainKey, EntryKey, parse_key
from gslbdns.policy.claims import by_seniority

RECHECK = 5.0
"""Objects are compared with the ledger when they change, and otherwise only this often: a
sibling that has seen a deletion first must not be contradicted at once."""
MAX_ENDED_UIDS = 8


class Drains:
    def __init__(self, fleet: Fleet, ledger: Ledger) -> None:
        self.unreadable: Collection[DrainKey] = ()
        """The keys of Drain objects that exist, but are invalid. Their drains stand."""
        self._fleet = fleet
        self._ledger = ledger
        self._objects: dict[EntryKey, Drain] = {}
        self._lifts: dict[EntryKey, Lift] = {}
        self._names = "", ""
        """This installation and the incumbent, when the ledger's drains were last given both."""
        self._unsigned: set[DrainKey] = set()
        """The keys of the drains that this replica began before it knew its installation."""
        self._due = fleet.now
        self._revision = -1
        self._active: set[Drain] = set()
        self._in_force: set[Drain] = set()
        self._by_host: dict[str, list[Drain]] = {}

    def on(self, host: str) -> Sequence[Drain]:
        """Those in force that name the host, or no host."""
        general, own = self._by_host.get("", ()), self._by_host.get(host)
        return sorted((*general, *own), key=lambda drain: drain.key) if own else general

    @property
    def is_behind(self) -> bool:
        """A drain has changed in the ledger since the last step."""
        return self._revision != self._ledger.drains_revision

    def observe(self, key: EntryKey, entry: Drain | Lift | None) -> None:
        self._objects.pop(key, None)
        self._lifts.pop(key, None)
        if isinstance(entry, Drain):
            self._objects[key] = entry
            self._ledger.note_objects([entry.key])
        elif entry is not None:
            self._lifts[key] = entry
        self.recheck()

    def recheck(self) -> None:
        self._due = self._fleet.now

    def step(self, *, trusted: bool, whole: bool) -> set[Drain]:
        """`trusted`: the objects are current. `whole`: a missing one is really gone.

        Returns the drains that have come into force or gone out of it.
        """
        self._sign_late()
        if trusted and self._fleet.now >= self._due:
            self._due = self._fleet.now + RECHECK
            self._undo_a_clones_drains()
            for wanted in self._objects.values():
                self._begin_if_new(wanted)
            self._apply_lifts()
            if whole:
                self._end_deleted()
        self._follow_ledger()
        expired = {drain for drain in self._active if self._has_expired(drain)}
        for drain in filter(self._may_end_for_all, expired):
            self._ledger.move(drain, "lifted")
        in_force = self._active - expired
        changed = in_force ^ self._in_force
        if changed:
            self._in_force, self._by_host = in_force, {}
            for drain in sorted(in_force, key=lambda drain: drain.key):
                self._by_host.setdefault(drain.host, []).append(drain)
        return changed

    def _follow_ledger(self) -> None:
        if self.is_behind:
            self._revision = self._ledger.drains_revision
            self._active = {d for d in self._ledger.drains.values() if d.state == "active"}

    def _begin_if_new(self, wanted: Drain) -> None:
        known = self._ledger.drains.get(wanted.key)
        if known is None:
            self._begin(wanted)
        elif _has_ended(wanted, known):
            return  # A lagging sibling still sees it, or a backup has brought it back.
        elif known.state != "deleted" and _spec(known) == wanted:
            return
        elif known.state != "deleted" and replace(_spec(known), last_resort=True) == wanted:
            self._ledger.merge([replace(known, last_resort=True)])  # Version 0.1 drops the field.
        else:
            replaced = (known.uid,) if known.uid not in ("", wanted.uid) else ()
            ended = (*known.ended_uids, *replaced)[-MAX_ENDED_UIDS:]
            self._begin(replace(wanted, ended_uids=ended))

    def _begin(self, drain: Drain) -> None:
        self._ledger.begin(self._next_version(drain))
        if not self._fleet.installation:
            self._unsigned.add(drain.key)

    def _next_version(self, drain: Drain) -> Drain:
        """An unsigned version, such as one by 0.1, is taken to be the incumbent's."""
        signed, known = self._signed(drain), self._ledger.drains.get(drain.key)
        if known and not known.installation and signed.installation != signed.incumbent:
            return replace(signed, displaced=replace(known, displaced=None))
        return signed

    def _signed(self, drain: Drain) -> Drain:
        ours = self._fleet.installation
        return replace(drain, installation=ours, incumbent=ours and self._incumbent)

    @property
    def _incumbent(self) -> str:
        return self._fleet.incumbents.installation(self._fleet.tag)

    def _own_drains(self) -> list[Drain]:
        return [d for d in self._ledger.drains.values() if d.cluster == self._fleet.tag]

    def _sign_late(self) -> None:
        """Completes the versions written before this replica knew its uid or its peers' note."""
        names = ours, _ = self._fleet.installation, self._incumbent
        if ours and (self.is_behind or names != self._names):
            for drain in self._own_drains():
                is_ours = drain.installation == ours or drain.key in self._unsigned
                if is_ours and not drain.incumbent:
                    self._ledger.merge([self._signed(drain)])
            self._names, self._unsigned = names, set()

    def _undo_a_clones_drains(self) -> None:
        """While the incumbent is unheard, nobody can tell a clone from a rebuilt cluster, so its
        Drain objects count. The incumbent that returns restores what they displaced."""
        ours = self._fleet.installation
        for drain in self._own_drains() if ours and ours == self._incumbent else ():
            if drain.incumbent == ours != drain.installation:
                self._begin(drain.displaced or replace(_spec(drain), uid="", state="deleted"))

    def _end_deleted(self) -> None:
        gone = self._ledger.drain_objects.difference(self._objects, self.unreadable)
        for key in sorted(gone):
            known = self._ledger.drains.get(key)
            if known is not None and known.state != "deleted":
                self._ledger.move(self._next_version(known), "deleted")
        self._ledger.forget_objects(gone)

    def _may_end_for_all(self, drain: Drain) -> bool:
        """A replica whose clock no peer has borne out only leaves an expired drain out of its own
        answers. Peers of version 0.1 tell no time, and leave the expiry to the drain's maker."""
        left_to_us = drain.cluster == self._fleet.tag and self._fleet.heard_peers()
        return self._ledger.clock.agreed or bool(left_to_us)

    def _apply_lifts(self) -> None:
        for lift in self._lifts.values():
            for lifted in () if self._has_expired(lift) else lift.ids:
                entry = self._ledger.find(parse_key(lifted.rpartition("@")[0]))
                if (
                    entry is not None
                    and entry.id == lifted
                    and entry.state in ("active", "provisional")
                    and self._may_lift(lift, entry)
                ):
                    self._lift(entry)

    def _lift(self, entry: Drain | Hold) -> None:
        if isinstance(entry, Drain) and entry.displaced and entry.displaced.state == "active":
            entry = replace(entry, displaced=replace(entry.displaced, state="lifted"))
        self._ledger.move(entry, "lifted" if isinstance(entry, Drain) else "released")

    def _may_lift(self, lift: Lift, entry: Drain | Hold) -> bool:
        if lift.operator:
            return True
        if isinstance(entry, Drain):
            return not entry.operator and entry.namespace == lift.namespace
        claims = self._fleet.claims(entry.host)
        return bool(claims) and claims[by_seniority(claims)[0]].owner.namespace == lift.namespace

    def _has_expired(self, entry: Drain | Lift) -> bool:
        return entry.expires is not None and entry.expires <= self._ledger.clock.now


def _spec(drain: Drain) -> Drain:
    """As its object gave it."""
    unsigned = replace(drain, installation="", incumbent="", displaced=None)
    return replace(unsigned, epoch=0, state="active", changed=0.0, ended_uids=())


def _has_ended(wanted: Drain, known: Drain) -> bool:
    """An object that is made again has a new uid, so one with an ended uid is the same object."""
    deleted = (known.uid,) if known.state == "deleted" else ()
    return bool(wanted.uid) and wanted.uid in (*known.ended_uids, *deleted)
