"""Ends drains: by deleting the object where it is at hand, and otherwise by a lift."""

import contextlib
from collections.abc import Sequence

from gslbdns.cli.drain.context import DrainContext, Scope, has_ended, print_moves
from gslbdns.cli.output import say
from gslbdns.kube.kinds import DRAIN, key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import ShownDrain
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Move

DELETION_SECONDS = 3.0
"""A deletion ends a drain only where the replica trusts its source whole. After this, a lift."""


def choose(context: DrainContext, scope: Scope, *, every: bool) -> list[ShownDrain]:
    """Those that `drain` with the same arguments makes, in any cluster. Others' drains have
    reasons of their own, and go only with `every`."""
    if not context.preview(scope).ready:
        problem = "the replica is not ready, so it may not know every drain"
        raise FaultError(Fault(context.ledger.cluster, problem, "wait, or ask another"))
    of_site = [drain for drain in context.ledger.drains if drain.site == scope.site]
    chosen = [drain for drain in of_site if is_meant(context, drain, scope, every)]
    others = [
        drain
        for drain in of_site
        if drain not in chosen and ("" in (scope.host, drain.host) or scope.host == drain.host)
    ]
    if others and not chosen:
        raise FaultError(Fault(describe(d), "it is not this command's", _how(d)) for d in others)
    for drain in others:
        say(f"warning: {describe(drain)} stays; {_how(drain)}", err=True)
    if not chosen and scope.site not in (sites := context.preview(scope).sites):
        problem = f"neither a drain nor {scope.host or 'a host'} has this site, seen from "
        hints = [f"the sites are {', '.join(sites)}"] * bool(sites) + context.elsewhere
        remedy = "; ".join(hints) or "see `gslbdns get drains`"
        raise FaultError(Fault(scope.site, f"{problem}the namespace {context.namespace}", remedy))
    return chosen


def end(context: DrainContext, scope: Scope, drains: Sequence[ShownDrain]) -> None:
    deleted = [drain.id for drain in drains if _delete(context, drain)]
    if deleted and not context.ledger_shows(lambda now: has_ended(now, deleted), DELETION_SECONDS):
        deleted = []
    if remaining := [drain.id for drain in drains if drain.id not in deleted]:
        context.lift(remaining, f"undrain {scope.site}")
    for drain in drains:
        say(f"{describe(drain)} is lifted.")
    _remove_expired(context, scope)


def show_effect(context: DrainContext, scope: Scope, ended: Sequence[ShownDrain]) -> None:
    """What draining again would move, read backwards."""
    again = context.preview(scope, last_resort=all(drain.last_resort for drain in ended))
    print_moves([Move(m.host, m.after, m.before, last=False) for m in again.moves], again.moving)


def describe(drain: ShownDrain) -> str:
    hosts = drain.host or ("every host" if drain.operator else "its namespace's hosts")
    reason = f": {drain.reason}" * bool(drain.reason)
    kind = ", last resort" * drain.last_resort
    return f"Drain {drain.namespace}/{drain.name} ({hosts}{kind}, from {drain.cluster}{reason})"


def is_meant(context: DrainContext, drain: ShownDrain, scope: Scope, every: bool) -> bool:
    # The operator's namespace may have another name in another cluster.
    own = drain.operator == context.operator and (
        context.operator or drain.namespace == context.namespace
    )
    if every:
        return (own or context.operator) and scope.host in ("", drain.host)
    return own and drain.host == scope.host


def _how(drain: ShownDrain) -> str:
    host = f" --host {drain.host}" * bool(drain.host)
    namespace = "-A" if drain.operator else f"-n {drain.namespace}"
    return f"`gslbdns undrain {drain.site}{host} {namespace}` lifts it"


def _delete(context: DrainContext, drain: ShownDrain) -> bool:
    if drain.cluster != context.ledger.cluster:
        return False
    key = key_for(DRAIN, drain.namespace, drain.name)
    try:
        if context.store.get(DRAIN, key) is None:
            return False
        context.store.delete(DRAIN, key)
    except StoreError as error:
        say(f"warning: the object stays, and is overruled: {error}", err=True)
        return False
    return True


def _remove_expired(context: DrainContext, scope: Scope) -> None:
    with contextlib.suppress(StoreError):
        for key, spec in context.expired_drains():
            in_force = any(drain.name == key.name for drain in context.ledger.drains)
            if not in_force and (spec.site, spec.host or "") == scope:
                context.store.delete(DRAIN, key)
