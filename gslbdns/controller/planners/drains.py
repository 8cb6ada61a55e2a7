"""The status of Drain objects, and the end of those that only lifted others."""

from collections.abc import Mapping

from gslbdns.claims.drains import DrainOrder
from gslbdns.controller.plan import Plan, Removal, Status
from gslbdns.kube.kinds import DRAIN
from gslbdns.model.entries import Drain
from gslbdns.model.keys import DrainKey
from gslbdns.model.objects import Key, Object


def plan_drain(
    key: Key, drain: DrainOrder, cluster: str, ledger: Mapping[DrainKey, Drain], unix_time: float
) -> list[Plan]:
    expired = drain.has_expired(unix_time)
    if drain.spec.lift:
        return [Removal(DRAIN, key, drain.uid)] if expired else []
    status: Object = {"observedGeneration": drain.generation}
    entry = ledger.get(DrainKey(cluster, key.namespace, key.name))
    if entry and entry.uid == drain.uid and entry.state != "deleted":
        status |= {"id": entry.id, "state": "Lifted" if entry.state == "lifted" else "Active"}
    if expired:
        status["state"] = "Expired"
    return [Status(DRAIN, key, status)] if "state" in status else []
