"""Decides which notices and changes of a decision get a Kubernetes Event, and builds it."""

from collections.abc import Callable, Sequence

from gslbdns.controller.plan import Event, shorten
from gslbdns.controller.writing.comparison import digest
from gslbdns.kube.kinds import api_version
from gslbdns.model.decision import Decision
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key, Kind, Object

MAX_NOTICES = 10
"""The most notices of one object that get an Event."""


class EventRecorder:
    """Emits one Event when a notice or an outage begins, and no more while it lasts."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._emitted: dict[Key, tuple[int, ...]] = {}
        self._down: dict[Key, set[str]] = {}

    def record_notices(self, kind: Kind, key: Key, uid: str, notices: Sequence[Notice]) -> None:
        """`uid` is empty once the object is gone."""
        if not uid:
            self._down.pop(key, None)
        emitted = self._emitted.pop(key, ())
        current = {hash((uid, notice)): notice for notice in notices[:MAX_NOTICES]}
        for hashed, notice in current.items():
            if hashed not in emitted:
                self._emit(Event(kind, key, uid, notice.reason, notice.message, is_ongoing=True))
        if current:
            self._emitted[key] = tuple(current)

    def record_transition(
        self, kind: Kind, key: Key, uid: str, before: Decision, after: Decision
    ) -> None:
        if (change := transition_of(before, after)) is None:
            return
        if change.reason == "AllSitesDown":
            self._down.setdefault(key, set()).add(after.host)
        elif change.reason == "Recovered":
            if after.host not in self._down.get(key, ()):
                return  # A new host that comes up has not recovered from anything.
            self._down[key].remove(after.host)
        warning = change.reason in ("AllSitesDown", "FailedOver", "Promoted")
        self._emit(Event(kind, key, uid, change.reason, change.message, warning))

    def forget(self) -> list[Key]:
        """Let every notice be emitted again. Returns the objects that have notices."""
        keys = list(self._emitted)
        self._emitted.clear()
        return keys


def event_object(event: Event, now: str, nonce: int) -> Object:
    """An ongoing Event is named by a digest of its text, so a new leader does not repeat it."""
    key = event.key
    suffix = digest([event.uid, event.reason, event.message, event.is_ongoing or nonce])
    return {
        "metadata": {"name": f"{key.name[:200].rstrip('.-')}.{suffix}", "namespace": key.namespace},
        "involvedObject": {
            "apiVersion": api_version(event.kind),
            "kind": key.kind,
            "namespace": key.namespace,
            "name": key.name,
            "uid": event.uid,
        },
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": shorten(event.message),
        "source": {"component": "gslbdns"},
        "reportingComponent": "gslbdns",
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }


def transition_of(before: Decision, after: Decision) -> Notice | None:
    """The Event's reason and message for a changed decision, or None if it needs no Event."""
    was, now = ", ".join(before.serving), ", ".join(after.serving)
    last, active = before.situation.assignment, after.situation.assignment
    if last and active and last.site != active.site:
        message = f"{after.host} moves from {last.site} to {active.site}, in epoch {active.epoch}"
        return Notice("Promoted", message)
    if before.is_up != after.is_up:
        if after.is_up:
            return Notice("Recovered", f"{after.host} is served by {now} again")
        return Notice("AllSitesDown", f"{after.host} has no usable site: {why_not(after)}")
    if before.tier is None or after.tier is None or before.tier == after.tier or was == now:
        return None
    if after.tier < before.tier:
        return Notice("FailedBack", f"{after.host} moved back from {was} to {now}")
    return Notice("FailedOver", f"{after.host} moved from {was} to {now}: {why_not(after)}")


def why_not(decision: Decision) -> str:
    out = (site for site in decision.sites if site.role not in ("Serving", "Standby"))
    causes = ", ".join(f"{site.name} is {site.status}" for site in out)
    return causes or "no cluster reports a preferred site"
