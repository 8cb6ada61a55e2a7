"""Plans each Drain's status and Events, and the removal of the Drains that have done their work."""

from collections.abc import Callable, Mapping, Sequence

from gslbdns.claims.drains import DrainObject
from gslbdns.controller.events import EventRecorder
from gslbdns.controller.plan import Event, Plan, Removal, Status
from gslbdns.controller.writing.backlog import Plans
from gslbdns.kube.kinds import DRAIN, is_kind
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.entries import Drain
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.keys import DrainKey
from gslbdns.model.objects import Key, Object


class DrainPlanner:
    def __init__(self, plans: Plans, emit: Callable[[Event], None]) -> None:
        self._plans = plans
        self._recorder = EventRecorder(emit)
        self._drains: dict[Key, DrainObject] = {}

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        for change in changes:
            if isinstance(change.value, DrainObject):
                self._drains[change.key] = change.value
            elif is_kind(change.key, DRAIN) and not change.faults:  # else the last valid one stays
                self._drains.pop(change.key, None)
                self._recorder.record_notices(DRAIN, change.key, "", ())

    def report_again(self) -> None:
        self._recorder.forget()

    def plan(
        self,
        cluster: str,
        ledger: Mapping[DrainKey, Drain],
        refused: Mapping[DrainKey, Fault],
        unix_time: float,
    ) -> None:
        plans = []
        for key, drain in self._drains.items():
            at = DrainKey(cluster, key.namespace, key.name)
            entry = ledger.get(at)
            entry = entry if entry and entry.uid == drain.uid and entry.state != "deleted" else None
            notice = _notice(entry, refused.get(at))
            self._recorder.record_notices(DRAIN, key, drain.uid, [notice] if notice else [])
            plans += plan_drain(key, drain, entry, notice, unix_time)
        self._plans.set(DRAIN, plans)


def plan_drain(
    key: Key, drain: DrainObject, entry: Drain | None, notice: Notice | None, unix_time: float
) -> list[Plan]:
    """A Drain that lifts others has no status, and is deleted when it expires. So is one whose
    ramp has given the site all of its share back."""
    expired = drain.has_expired(unix_time)
    if drain.spec.lift:
        return [Removal(DRAIN, key, drain.uid)] if expired else []
    status: Object = {"observedGeneration": drain.generation}
    if entry is not None:
        if entry.state == "lifted" and entry.percent == drain.spec.percent == 0:
            return [Removal(DRAIN, key, drain.uid)]
        state = "Aborted" if entry.aborted else "Ramping" if entry.is_ramping else "Active"
        status |= {"id": entry.id, "state": "Lifted" if entry.state == "lifted" else state}
        status |= {"percent": entry.percent_now} if entry.is_partial else {}
    if notice is not None:
        status["message"] = notice.message
        status |= {"state": "Refused"} if notice.reason == "PartialDrainRefused" else {}
    if expired:
        status["state"] = "Expired"
    return [Status(DRAIN, key, status)] if "state" in status else []


def _notice(entry: Drain | None, refusal: Fault | None) -> Notice | None:
    if refusal is not None:
        return Notice("PartialDrainRefused", refusal.message)
    if entry is not None and entry.aborted:
        return Notice("RampAborted", f"the ramp returned to {entry.percent_now}%: {entry.aborted}")
    return None
