"""Ends the holds that keep traffic from a tier that has recovered."""

from collections.abc import Sequence

from gslbdns.cli.drain.context import DrainContext, Scope
from gslbdns.cli.output import print_table, say
from gslbdns.model.explanation import Explanation, ShownHold
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.text import counted
from gslbdns.model.trace import TraceSpec


def choose(context: DrainContext, hosts: Sequence[str], *, force: bool) -> list[ShownHold]:
    """With no `hosts`, those of every host, less the ones that cannot be lifted now."""
    holds = [hold for hold in context.ledger.holds if not hosts or hold.host in hosts]
    unheld = sorted({*hosts} - {hold.host for hold in holds})
    faults = [fault for host in unheld if (fault := _unknown(context, host))]
    objections = {hold: fault for hold in holds if (fault := _objection(context, hold, force))}
    chosen = [hold for hold in holds if hold not in objections]
    # A host may have a second tier held, and down, without that standing in the way of the first.
    stuck = [f for hold, f in objections.items() if all(c.host != hold.host for c in chosen)]
    if faults or (stuck and (hosts or not chosen)):
        raise FaultError([*faults, *stuck])
    for fault in objections.values():
        say(f"warning: {fault}", err=True)
    if chosen:
        rows = [(h.host, "+".join(h.tier), h.cause, h.since) for h in chosen]
        print_table(("HOST", "HELD OUT", "CAUSE", "SINCE"), rows)
    return chosen


def release(context: DrainContext, holds: Sequence[ShownHold]) -> set[Scope]:
    """Returns what to watch."""
    context.lift([hold.id for hold in holds], "failback")
    say(f"Lifted {counted(len(holds), 'hold')}.")
    hosts = {hold.host for hold in holds}
    only = hosts.pop() if len(hosts) == 1 else ""
    if only:
        say(_explain(context, only).summary)
    return {Scope(site, only) for hold in holds for site in hold.tier}


def _objection(context: DrainContext, hold: ShownHold, force: bool) -> Fault | None:
    if not context.operator and hold.namespace != context.namespace:
        problem = f"its settings come from the namespace {hold.namespace}"
        return Fault(hold.host, problem, f"use -n {hold.namespace}, or -A")
    if not hold.tier_up and not force:
        problem = f"{'+'.join(hold.tier)} is down or drained, and cannot take traffic yet"
        return Fault(hold.host, problem, "with --force, traffic returns as soon as it can")
    return None


def _unknown(context: DrainContext, host: str) -> Fault | None:
    found = _explain(context, host)
    if not found.ready:
        return Fault(found.cluster, "the replica is not ready", "wait, or ask another")
    if found.sites and found.matched == host:
        return None
    near = [found.matched] if found.sites else found.nearest
    hints = [f"the nearest names are {', '.join(near)}"] * bool(near) + context.elsewhere
    remedy = "; ".join(hints) or "see `gslbdns get holds`"
    return Fault(host, f"it is no host{context.whose}", remedy)


def _explain(context: DrainContext, host: str) -> Explanation:
    return context.session.ask(TraceSpec(host=host), Explanation, context.namespace)
