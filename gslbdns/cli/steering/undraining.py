"""Ends drains: by deleting the object where it is at hand, and otherwise by a lift."""

import contextlib
import time
from collections.abc import Sequence

from gslbdns.cli.output import say
from gslbdns.cli.steering.desk import Desk, Scope, has_ended, print_moves
from gslbdns.controllers.comparison import section
from gslbdns.controllers.drains import read_drain
from gslbdns.manifests.kinds import DRAIN, key_for
from gslbdns.model.explanation import ShownDrain
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Move
from gslbdns.store.interface import StoreError

DELETION_SECONDS = 3.0
"""A deletion ends a drain only where the replica trusts its source whole. After this, a lift."""


def choose(desk: Desk, scope: Scope, *, every: bool) -> list[ShownDrain]:
    """Those that `drain` with the same arguments makes, in any cluster. Others' drains have
    reasons of their own, and go only with `every`."""
    if not desk.preview(scope).ready:
        problem = "the replica is not ready, so it may not know every drain"
        raise FaultError(Fault(desk.ledger.cluster, problem, "wait, or ask another"))
    of_site = [drain for drain in desk.ledger.drains if drain.site == scope.site]
    chosen = [drain for drain in of_site if is_meant(desk, drain, scope, every)]
    others = [
        drain
        for drain in of_site
        if drain not in chosen and ("" in (scope.host, drain.host) or scope.host == drain.host)
    ]
    if others and not chosen:
        raise FaultError(Fault(describe(d), "it is not this command's", _how(d)) for d in others)
    for drain in others:
        say(f"warning: {describe(drain)} stays; {_how(drain)}", err=True)
    if not chosen and scope.site not in (sites := desk.preview(scope).sites):
        problem = f"neither a drain nor {scope.host or 'a host'} has this site, seen from "
        hints = [f"the sites are {', '.join(sites)}"] * bool(sites)
        hints += [] if desk.operator else ["name the namespace with -n, or use -A"]
        remedy = "; ".join(hints) or "see `gslbdns get drains`"
        raise FaultError(Fault(scope.site, f"{problem}the namespace {desk.namespace}", remedy))
    return chosen


def end(desk: Desk, scope: Scope, drains: Sequence[ShownDrain]) -> None:
    deleted = [drain.id for drain in drains if _delete(desk, drain)]
    if deleted and not desk.ledger_shows(lambda now: has_ended(now, deleted), DELETION_SECONDS):
        deleted = []
    if remaining := [drain.id for drain in drains if drain.id not in deleted]:
        desk.lift(remaining, f"undrain {scope.site}")
    for drain in drains:
        say(f"{describe(drain)} is lifted.")
    _remove_expired(desk, scope)


def show_effect(desk: Desk, scope: Scope, ended: Sequence[ShownDrain]) -> None:
    """What draining again would move, read backwards."""
    again = desk.preview(scope, last_resort=all(drain.last_resort for drain in ended))
    print_moves([Move(m.host, m.after, m.before, last=False) for m in again.moves], again.moving)


def describe(drain: ShownDrain) -> str:
    hosts = drain.host or ("every host" if drain.operator else "its namespace's hosts")
    reason = f": {drain.reason}" * bool(drain.reason)
    kind = ", last resort" * drain.last_resort
    return f"Drain {drain.namespace}/{drain.name} ({hosts}{kind}, from {drain.cluster}{reason})"


def is_meant(desk: Desk, drain: ShownDrain, scope: Scope, every: bool) -> bool:
    # The operator's namespace may have another name in another cluster.
    own = drain.operator == desk.operator and (desk.operator or drain.namespace == desk.namespace)
    if every:
        return (own or desk.operator) and scope.host in ("", drain.host)
    return own and drain.host == scope.host


def _how(drain: ShownDrain) -> str:
    host = f" --host {drain.host}" * bool(drain.host)
    namespace = "-A" if drain.operator else f"-n {drain.namespace}"
    return f"`gslbdns undrain {drain.site}{host} {namespace}` lifts it"


def _delete(desk: Desk, drain: ShownDrain) -> bool:
    if drain.cluster != desk.ledger.cluster:
        return False
    key = key_for(DRAIN, drain.namespace, drain.name)
    try:
        if desk.store.get(DRAIN, key) is None:
            return False
        desk.store.delete(DRAIN, key)
    except StoreError as error:
        say(f"warning: the object stays, and is overruled: {error}", err=True)
        return False
    return True


def _remove_expired(desk: Desk, scope: Scope) -> None:
    with contextlib.suppress(StoreError):
        for obj in desk.store.list(DRAIN, desk.namespace):
            key, spec = (
                key_for(DRAIN, desk.namespace, obj["metadata"]["name"]),
                section(obj, "spec"),
            )
            expires = read_drain(key, obj).expires
            in_force = any(drain.name == key.name for drain in desk.ledger.drains)
            expired = expires is not None and expires < time.time() and not in_force
            if expired and (spec.get("site"), spec.get("host", "")) == scope:
                desk.store.delete(DRAIN, key)
