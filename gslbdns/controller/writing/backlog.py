"""The writes that would make the cluster match the plans, updated as either of them changes.

Plans are held as compressed JSON, and live objects as digests, to keep 10,000 Gslbs small.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from gslbdns.controller.plan import Owned, Plan, Removal, Status
from gslbdns.controller.writing import comparison
from gslbdns.controller.writing.comparison import Transitions, pack, section, unpack, with_marks
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Change, Key, Kind, Object
from gslbdns.model.value import Value

WATCH_LAG_SECONDS = 10.0
"""For this long after a write, the watch may still deliver older versions of the object."""

Verb = Literal["create", "update", "status", "delete"]


class Slot(Value, frozen=True, order=True):
    """The target of a write: an object, or its status subresource."""

    key: Key
    status: bool = False


class Write(Value, frozen=True):
    slot: Slot
    verb: Verb
    kind: Kind
    object: Object
    """The request body, including the name and any preconditions."""
    digest: str


@dataclass(slots=True)
class _Desired:
    plans: "Plans"
    subject: Hashable
    kind: Kind
    digest: str = ""
    """Empty for a removal."""
    body: bytes = b""
    uid: str = ""
    refusal: str = ""
    creates: bool = False


class _Observed(Struct, gc=False):
    uid: str = ""
    version: str = ""
    planner: str = ""
    satisfies: str = ""
    """The digest of the plan that the object is known to satisfy."""
    content: bytes = b""
    """The packed object, kept only until it is found to satisfy a plan."""
    transitions: Transitions = ()
    terminating: bool = False
    written: float | None = None


_FOREIGN = _Observed()
"""Stands for every object that no planner created."""


class Plans:
    """One planner's plans, grouped by subject: the unit that it plans at once, such as a Gslb."""

    def __init__(self, backlog: "Backlog", name: str, kinds: Sequence[Kind]) -> None:
        self.name = name
        self.kinds = {kind.group_kind: kind for kind in kinds}
        self.pruning = False
        self.changed: set[Key] = set()
        self._backlog = backlog
        self._slots: dict[Hashable, tuple[Slot, ...]] = {}

    def set(self, subject: Hashable, plans: Iterable[Plan]) -> None:
        """Replace the subject's plans. Two subjects must never plan the same slot."""
        slots = tuple(self._backlog.set_desired(self, subject, plan) for plan in plans)
        for slot in {*self._slots.pop(subject, ())}.difference(slots):
            self._backlog.drop(slot, self, subject)
        if slots:
            self._slots[subject] = slots

    def prune(self, on: bool = True) -> None:
        """While on, the objects that this planner created and no longer plans are deleted.

        Turn it on only after everything has been planned from a complete source.
        """
        if on != self.pruning:
            self.pruning = on
            for slot, live in self._backlog.observed.items():
                if live.planner == self.name:
                    self._backlog.requeue(slot)

    def owns(self, key: Key) -> bool:
        return self._backlog.observed.get(Slot(key), _FOREIGN).planner == self.name

    def problem(self, key: Key) -> Notice | None:
        """Why an `Owned` plan cannot be applied: its name is taken, or the API refuses it."""
        return self._backlog.problem(key)

    def take_changed(self) -> frozenset[Key]:
        """The keys for which `owns` or `problem` may have changed since the last call."""
        changed = frozenset(self.changed)
        self.changed.clear()
        return changed


class Backlog:
    def __init__(self) -> None:
        self.due: dict[Slot, None] = {}
        """The slots that need a write, oldest first. The applier removes them."""
        self._planners: dict[str, Plans] = {}
        self._tracked: dict[tuple[str, str], set[bool]] = {}
        self._desired: dict[Slot, _Desired] = {}
        self.observed: dict[Slot, _Observed] = {}

    def planner(self, name: str, owns: Sequence[Kind], statuses: Sequence[Kind]) -> Plans:
        for kinds, status in ((owns, False), (statuses, True)):
            for kind in kinds:
                self._tracked.setdefault(kind.group_kind, set()).add(status)
        self._planners[name] = Plans(self, name, owns)
        return self._planners[name]

    def observe(self, changes: Sequence[Change], now: float) -> None:
        for key, obj, _ in changes:
            for status in self._tracked.get(key.group_kind, ()):
                slot = Slot(key, status)
                if obj is None or not self._is_stale(slot, obj, now):
                    self._store(slot, None if obj is None else _summarize(slot, obj))

    def set_desired(self, plans: Plans, subject: Hashable, plan: Plan) -> Slot:
        slot = Slot(plan.key, isinstance(plan, Status))
        desired = _Desired(plans, subject, plan.kind, creates=isinstance(plan, Owned))
        if isinstance(plan, Removal):
            desired.uid = plan.uid
        elif isinstance(plan, Status):
            desired.body, desired.digest = pack(plan.status), comparison.status_digest(plan.status)
        else:
            body = with_marks(plan.body, plans.name, plan.key) if desired.creates else plan.body
            desired.body, desired.digest = pack(body), comparison.digest(body)
        before = self._desired.get(slot)
        if before and before.digest == desired.digest:
            desired.refusal = before.refusal
        problem = self.problem(plan.key)
        self._desired[slot] = desired
        if problem != self.problem(plan.key):
            plans.changed.add(plan.key)
        self.requeue(slot)
        return slot

    def drop(self, slot: Slot, plans: Plans, subject: Hashable) -> None:
        desired = self._desired.get(slot)
        if desired and desired.plans is plans and desired.subject == subject:
            del self._desired[slot]
            self.requeue(slot)

    def problem(self, key: Key) -> Notice | None:
        desired, live = self._desired.get(Slot(key)), self.observed.get(Slot(key))
        if desired is None or not desired.creates:
            return None
        if live and live.planner != desired.plans.name:
            return Notice("NameTaken", f"{key} exists and was not made by gslbdns")
        return Notice("Refused", desired.refusal) if desired.refusal else None

    def write_for(self, slot: Slot, now: str) -> Write:
        """The write for a slot that is due. `now` is in RFC 3339."""
        desired, live = self._desired.get(slot), self.observed.get(slot, _FOREIGN)
        key = slot.key
        kind = desired.kind if desired else self._planners[live.planner].kinds[key.group_kind]
        metadata = {"name": key.name} | ({"namespace": key.namespace} if key.namespace else {})
        if desired is None or not desired.digest:
            uid = (desired and desired.uid) or live.uid
            return Write(slot, "delete", kind, {"metadata": {**metadata, "uid": uid}}, "")
        body = unpack(desired.body)
        verb: Verb = "create"
        if slot.status:
            status = comparison.with_transition_times(body, live.transitions, now)
            verb, body = "status", {"status": status}
            metadata |= {"uid": live.uid}
        elif slot in self.observed:
            verb = "update"
            metadata |= {"uid": live.uid, "resourceVersion": live.version}
        body["metadata"] = {**section(body, "metadata"), **metadata}
        return Write(slot, verb, kind, body, desired.digest)

    def written(self, write: Write, result: Object | None, now: float) -> None:
        """Record a successful write. It satisfies the plan, even if a webhook changed it."""
        slot, live = write.slot, self.observed.get(write.slot)
        if result is None:
            self._removed(write)
            return
        self.refused(write, "")
        uid, version = _identity(result)
        outdated = live and (live.uid != uid or _is_older(version, live.version))
        if outdated or (live is None and write.verb != "create"):
            return
        fresh = _summarize(slot, result)
        if fresh is not _FOREIGN:
            fresh.satisfies, fresh.content, fresh.written = write.digest, b"", now
        self._store(slot, fresh)

    def refused(self, write: Write, reason: str) -> None:
        desired = self._desired.get(write.slot)
        if desired and desired.digest == write.digest and desired.refusal != reason:
            desired.refusal = reason
            if not write.slot.status:
                desired.plans.changed.add(write.slot.key)

    def _removed(self, write: Write) -> None:
        slot, uid = write.slot, write.object["metadata"]["uid"]
        desired, live = self._desired.get(slot), self.observed.get(slot)
        if desired and desired.uid and desired.uid == uid:
            del self._desired[slot]
        if live and live.planner and live.uid == uid:
            self._store(slot, None)
        self.requeue(slot)

    def _is_stale(self, slot: Slot, obj: Object, now: float) -> bool:
        live, (uid, version) = self.observed.get(slot), _identity(obj)
        if live is None or uid != live.uid:
            return False
        recent = live.written is not None and now - live.written < WATCH_LAG_SECONDS
        is_superseded = recent and _is_older(version, live.version)
        return is_superseded or (version != "" and version == live.version)

    def _store(self, slot: Slot, live: _Observed | None) -> None:
        before = self.observed.pop(slot, None)
        if live:
            self.observed[slot] = live
        if not slot.status and (before and before.planner) != (live and live.planner):
            planners = {state.planner for state in (before, live) if state}
            if desired := self._desired.get(slot):
                planners.add(desired.plans.name)
            for name in planners & self._planners.keys():
                self._planners[name].changed.add(slot.key)
        self.requeue(slot)

    def requeue(self, slot: Slot) -> None:
        if self.differs(slot):
            self.due[slot] = None
        else:
            self.due.pop(slot, None)

    def differs(self, slot: Slot) -> bool:
        desired, live = self._desired.get(slot), self.observed.get(slot)
        if desired and desired.uid:
            return True
        if live is None:
            return desired is not None and desired.creates
        if slot.status:
            return desired is not None and desired.digest != live.satisfies
        creator = self._planners.get(live.planner)
        if creator is None or live.terminating or slot.key.group_kind not in creator.kinds:
            return False
        if desired is None or desired.plans is not creator:
            return creator.pruning
        if not desired.creates:
            return True
        if live.content and comparison.satisfies(unpack(live.content), unpack(desired.body)):
            live.satisfies, live.content = desired.digest, b""
        return desired.digest != live.satisfies


def _identity(obj: Object) -> tuple[str, str]:
    metadata = section(obj, "metadata")
    return str(metadata.get("uid", "")), str(metadata.get("resourceVersion", ""))


def _summarize(slot: Slot, obj: Object) -> _Observed:
    live = _Observed(*_identity(obj))
    if slot.status:
        status = section(obj, "status")
        live.satisfies = comparison.status_digest(status)
        live.transitions = comparison.transitions(status)
        return live
    marks = section(obj, "metadata", "labels"), section(obj, "metadata", "annotations")
    live.planner = comparison.planner_of(slot.key, *marks)
    if not live.planner:
        return _FOREIGN
    live.content = comparison.pack_content(obj)
    live.terminating = "deletionTimestamp" in section(obj, "metadata")
    return live


def _is_older(version: str, than: str) -> bool:
    return version.isdecimal() and than.isdecimal() and int(version) < int(than)
