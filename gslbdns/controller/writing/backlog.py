"""The difference between the plans and the cluster, kept up to date as either changes.

Plans are held as compressed JSON, and objects as digests, so that 10,000 Gslbs cost little.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gslbdns.controller.plan import Owned, Plan, Release, Status
from gslbdns.controller.writing import comparison
from gslbdns.controller.writing.comparison import Transitions, pack, section, unpack
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Change, Key, Kind, Object

ECHO_SECONDS = 10.0
"""For this long after a write, the watch may still deliver older versions of the object."""

Verb = Literal["create", "update", "status", "delete"]


class Slot(NamedTuple):
    """An object and its status are written apart."""

    key: Key
    status: bool = False


@dataclass(frozen=True, slots=True)
class Write:
    slot: Slot
    verb: Verb
    kind: Kind
    object: Object
    """With its name and preconditions."""
    digest: str


@dataclass(slots=True)
class _Wanted:
    plans: "Plans"
    subject: Hashable
    kind: Kind
    digest: str = ""
    """Empty for a removal."""
    body: bytes = b""
    uid: str = ""
    refusal: str = ""
    creates: bool = False


@dataclass(slots=True)
class _Seen:
    uid: str = ""
    version: str = ""
    planner: str = ""
    satisfies: str = ""
    """The digest of the plan that the object is known to meet."""
    content: bytes = b""
    """Held only until it is found to meet a plan."""
    transitions: Transitions = ()
    leaving: bool = False
    written: float | None = None


_FOREIGN = _Seen()


class Plans:
    """One planner's plans, by subject: whatever it plans for at a time, such as one Gslb."""

    def __init__(self, backlog: "Backlog", name: str, kinds: Sequence[Kind]) -> None:
        self.name = name
        self.kinds = {(kind.group, kind.name): kind for kind in kinds}
        self.sweeping = False
        self.changed: set[Key] = set()
        self._backlog = backlog
        self._slots: dict[Hashable, tuple[Slot, ...]] = {}

    def set(self, subject: Hashable, plans: Iterable[Plan]) -> None:
        """Replace the subject's plans. No two subjects may plan the same thing."""
        slots = tuple(self._backlog.want(self, subject, plan) for plan in plans)
        for slot in {*self._slots.pop(subject, ())}.difference(slots):
            self._backlog.drop(slot, self, subject)
        if slots:
            self._slots[subject] = slots

    def sweep(self, on: bool = True) -> None:
        """While on, objects that this planner made and no longer plans are deleted.

        Turn it on only once everything has been planned, from sources known to be whole.
        """
        if on != self.sweeping:
            self.sweeping = on
            self._backlog.review_made_by(self.name)

    def owns(self, key: Key) -> bool:
        return self._backlog.maker(key) == self.name

    def problem(self, key: Key) -> Notice | None:
        """Why an `Owned` cannot be carried out: its name is taken, or the API refuses it."""
        return self._backlog.problem(key)

    def take_changed(self) -> frozenset[Key]:
        """The keys for which `owns` or `problem` may have changed since the last call."""
        changed = frozenset(self.changed)
        self.changed.clear()
        return changed


class Backlog:
    def __init__(self) -> None:
        self.due: dict[Slot, None] = {}
        """What has come to need a write, oldest first. The applier takes slots out."""
        self._planners: dict[str, Plans] = {}
        self._tracked: dict[tuple[str, str], set[bool]] = {}
        self._wanted: dict[Slot, _Wanted] = {}
        self._seen: dict[Slot, _Seen] = {}

    def planner(self, name: str, owns: Sequence[Kind], statuses: Sequence[Kind]) -> Plans:
        for kinds, status in ((owns, False), (statuses, True)):
            for kind in kinds:
                self._tracked.setdefault((kind.group, kind.name), set()).add(status)
        self._planners[name] = Plans(self, name, owns)
        return self._planners[name]

    def observe(self, changes: Sequence[Change], now: float) -> None:
        for key, obj, _ in changes:
            for status in self._tracked.get(key[:2], ()):
                slot = Slot(key, status)
                if obj is None or not self._is_echo(slot, obj, now):
                    self._see(slot, None if obj is None else _look_at(slot, obj))

    def want(self, plans: Plans, subject: Hashable, plan: Plan) -> Slot:
        slot = Slot(plan.key, isinstance(plan, Status))
        wanted = _Wanted(plans, subject, plan.kind)
        if isinstance(plan, Owned):
            body = comparison.marked(plan.body, plans.name, plan.key)
            wanted.body, wanted.digest = pack(body), comparison.digest(body)
            wanted.creates = True
        elif isinstance(plan, Release):
            wanted.body, wanted.digest = pack(plan.body), comparison.digest(plan.body)
        elif isinstance(plan, Status):
            wanted.body, wanted.digest = pack(plan.status), comparison.status_digest(plan.status)
        else:
            wanted.uid = plan.uid
        before = self._wanted.get(slot)
        if before and before.digest == wanted.digest:
            wanted.refusal = before.refusal
        problem = self.problem(plan.key)
        self._wanted[slot] = wanted
        if problem != self.problem(plan.key):
            plans.changed.add(plan.key)
        self.review(slot)
        return slot

    def drop(self, slot: Slot, plans: Plans, subject: Hashable) -> None:
        wanted = self._wanted.get(slot)
        if wanted and wanted.plans is plans and wanted.subject == subject:
            del self._wanted[slot]
            self.review(slot)

    def maker(self, key: Key) -> str:
        return self._seen.get(Slot(key), _FOREIGN).planner

    def problem(self, key: Key) -> Notice | None:
        wanted, seen = self._wanted.get(Slot(key)), self._seen.get(Slot(key))
        if wanted is None or not wanted.creates:
            return None
        if seen and seen.planner != wanted.plans.name:
            return Notice("NameTaken", f"{key} exists and was not made by gslbdns")
        return Notice("Refused", wanted.refusal) if wanted.refusal else None

    def review_made_by(self, planner: str) -> None:
        for slot, seen in self._seen.items():
            if seen.planner == planner:
                self.review(slot)

    def write_for(self, slot: Slot, now: str) -> Write:
        """What to send for a slot that is due. `now` is RFC 3339."""
        wanted, seen = self._wanted.get(slot), self._seen.get(slot, _FOREIGN)
        key = slot.key
        kind = wanted.kind if wanted else self._planners[seen.planner].kinds[key[:2]]
        metadata = {"name": key.name} | ({"namespace": key.namespace} if key.namespace else {})
        if wanted is None or not wanted.digest:
            uid = (wanted and wanted.uid) or seen.uid
            return Write(slot, "delete", kind, {"metadata": {**metadata, "uid": uid}}, "")
        body = unpack(wanted.body)
        verb: Verb = "create"
        if slot.status:
            verb, body = "status", {"status": comparison.timed(body, seen.transitions, now)}
            metadata |= {"uid": seen.uid}
        elif slot in self._seen:
            verb = "update"
            metadata |= {"uid": seen.uid, "resourceVersion": seen.version}
        body["metadata"] = {**section(body, "metadata"), **metadata}
        return Write(slot, verb, kind, body, wanted.digest)

    def written(self, write: Write, result: Object | None, now: float) -> None:
        """The server has taken a write. Whatever it made of the plan, the plan is met."""
        slot, seen = write.slot, self._seen.get(write.slot)
        if result is None:
            self._removed(write)
            return
        self.refused(write, "")
        uid, version = _identity(result)
        overtaken = seen and (seen.uid != uid or _is_older(version, seen.version))
        if overtaken or (seen is None and write.verb != "create"):
            return
        fresh = _look_at(slot, result)
        if fresh is not _FOREIGN:
            fresh.satisfies, fresh.content, fresh.written = write.digest, b"", now
        self._see(slot, fresh)

    def refused(self, write: Write, reason: str) -> None:
        wanted = self._wanted.get(write.slot)
        if wanted and wanted.digest == write.digest and wanted.refusal != reason:
            wanted.refusal = reason
            if not write.slot.status:
                wanted.plans.changed.add(write.slot.key)

    def _removed(self, write: Write) -> None:
        slot, uid = write.slot, write.object["metadata"]["uid"]
        wanted, seen = self._wanted.get(slot), self._seen.get(slot)
        if wanted and wanted.uid and wanted.uid == uid:
            del self._wanted[slot]
        if seen and seen.planner and seen.uid == uid:
            self._see(slot, None)
        self.review(slot)

    def _is_echo(self, slot: Slot, obj: Object, now: float) -> bool:
        seen, (uid, version) = self._seen.get(slot), _identity(obj)
        if seen is None or uid != seen.uid:
            return False
        recent = seen.written is not None and now - seen.written < ECHO_SECONDS
        return bool(version) and (
            version == seen.version or (recent and _is_older(version, seen.version))
        )

    def _see(self, slot: Slot, seen: _Seen | None) -> None:
        before = self._seen.pop(slot, None)
        if seen:
            self._seen[slot] = seen
        if not slot.status and (before and before.planner) != (seen and seen.planner):
            makers = {state.planner for state in (before, seen) if state}
            if wanted := self._wanted.get(slot):
                makers.add(wanted.plans.name)
            for name in makers & self._planners.keys():
                self._planners[name].changed.add(slot.key)
        self.review(slot)

    def review(self, slot: Slot) -> None:
        if self.differs(slot):
            self.due[slot] = None
        else:
            self.due.pop(slot, None)

    def differs(self, slot: Slot) -> bool:
        wanted, seen = self._wanted.get(slot), self._seen.get(slot)
        if wanted and wanted.uid:
            return True
        if seen is None:
            return wanted is not None and wanted.creates
        if slot.status:
            return wanted is not None and wanted.digest != seen.satisfies
        maker = self._planners.get(seen.planner)
        if maker is None or seen.leaving or slot.key[:2] not in maker.kinds:
            return False
        if wanted is None or wanted.plans is not maker:
            return maker.sweeping
        if not wanted.creates:
            return True
        if seen.content and comparison.covers(unpack(seen.content), unpack(wanted.body)):
            seen.satisfies, seen.content = wanted.digest, b""
        return wanted.digest != seen.satisfies


def _identity(obj: Object) -> tuple[str, str]:
    metadata = section(obj, "metadata")
    return str(metadata.get("uid", "")), str(metadata.get("resourceVersion", ""))


def _look_at(slot: Slot, obj: Object) -> _Seen:
    seen = _Seen(*_identity(obj))
    if slot.status:
        status = section(obj, "status")
        seen.satisfies = comparison.status_digest(status)
        seen.transitions = comparison.transitions(status)
        return seen
    seen.planner = comparison.planner_of(obj, slot.key)
    if not seen.planner:
        return _FOREIGN
    seen.content = comparison.content(obj)
    seen.leaving = "deletionTimestamp" in section(obj, "metadata")
    return seen


def _is_older(version: str, than: str) -> bool:
    return version.isdecimal() and than.isdecimal() and int(version) < int(than)
