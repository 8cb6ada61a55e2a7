"""The status of Drain objects, and the end of those that only lifted others."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from gslbdns.controller.plan import Plan, Removal, Status
from gslbdns.controller.writing.comparison import section
from gslbdns.kube.kinds import DRAIN
from gslbdns.model.entries import Drain
from gslbdns.model.keys import DrainKey
from gslbdns.model.objects import Key, Object
from gslbdns.model.value import Value


class DrainObject(Value, frozen=True):
    key: Key
    uid: str
    generation: int
    lifts: bool
    expires: float | None


def read_drain(key: Key, obj: Object) -> DrainObject:
    metadata, spec, expires = section(obj, "metadata"), section(obj, "spec"), None
    with suppress(ValueError):
        expires = datetime.fromisoformat(str(spec.get("expires")).upper()).timestamp()
    uid, generation = metadata.get("uid", ""), metadata.get("generation", 0)
    return DrainObject(key, uid, generation, "lift" in spec, expires)


def plan_drain(
    drain: DrainObject, cluster: str, ledger: Mapping[DrainKey, Drain], unix_time: float
) -> list[Plan]:
    expired = drain.expires is not None and drain.expires <= unix_time
    if drain.lifts:
        return [Removal(DRAIN, drain.key, drain.uid)] if expired else []
    status: Object = {"observedGeneration": drain.generation}
    entry = ledger.get(DrainKey(cluster, drain.key.namespace, drain.key.name))
    if entry and entry.uid == drain.uid and entry.state != "deleted":
        status |= {"id": entry.id, "state": "Lifted" if entry.state == "lifted" else "Active"}
    if expired:
        status["state"] = "Expired"
    return [Status(DRAIN, drain.key, status)] if "state" in status else []
