"""Takes a site out."""

import time

from gslbdns.cli.drain.context import DrainContext, Scope, print_moves
from gslbdns.cli.drain.undraining import describe, is_meant
from gslbdns.cli.output import say
from gslbdns.kube.kinds import DRAIN
from gslbdns.model.explanation import Explanation, ShownDrain, timestamp
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Ledger, Preview
from gslbdns.model.text import counted
from gslbdns.model.trace import TraceSpec


def review(context: DrainContext, scope: Scope, *, last_resort: bool, force: bool) -> Preview:
    """Show what would move. Raises FaultError where it should not."""
    preview = context.preview(scope, last_resort=last_resort)
    print_moves(preview.moves, preview.moving)
    if preview.reached:
        hosts = counted(preview.reached, "host")
        say(f"Draining {scope.site} covers {hosts}{context.whose}, and moves {preview.moving}.")
    if not context.operator and not scope.host:
        say(f"warning: other namespaces' hosts stay in {scope.site}; -A drains them too", err=True)
    if not preview.complete:
        say("warning: some cluster's hosts are unknown here, and are not shown", err=True)
    if preview.foreign:
        say(f"warning: {_foreign(preview)}", err=True)
    if (objection := _objection(context, scope, preview)) and not force:
        raise FaultError(objection)
    if objection:
        say(f"warning: {objection.place}: {objection.problem}", err=True)
    return preview


def to_replace(
    context: DrainContext, scope: Scope, reason: str, *, last_resort: bool
) -> list[ShownDrain]:
    """The drains that this command repeats but for `--last-resort`, which it names.

    One with another reason is someone else's, and stays.
    """
    replaced = []
    for drain in context.ledger.drains:
        if drain.site != scope.site or drain.last_resort == last_resort:
            continue
        if is_meant(context, drain, scope, every=False) and reason in ("", drain.reason):
            replaced.append(drain)
            back = f", so hosts with no other healthy site return to {scope.site}" * last_resort
            say(f"It replaces {describe(drain)}{back}.")
        elif last_resort and ("" in (scope.host, drain.host) or scope.host == drain.host):
            say(f"warning: {describe(drain)} stays, and never yields", err=True)
    return replaced


def write(
    context: DrainContext,
    scope: Scope,
    reason: str,
    expires: float | None,
    *,
    last_resort: bool,
) -> None:
    """Always a new object: changing another person's drain could shorten it."""
    until = "" if expires is None else timestamp(expires + 0.999)
    for drain in context.ledger.drains:
        same = (drain.site, drain.host, drain.reason, drain.expires) == (*scope, reason, until)
        same &= drain.last_resort == last_resort
        if same and (drain.cluster, drain.namespace) == (context.ledger.cluster, context.namespace):
            say(f"Drain {drain.namespace}/{drain.name} is in force already.")
            return
    spec = {"site": scope.site, "host": scope.host, "reason": reason, "expires": until}
    given = {field: value for field, value in (spec | {"lastResort": last_resort}).items() if value}
    key = context.store.create(DRAIN, context.namespace, f"{scope.site}-", given)

    def is_known(ledger: Ledger) -> bool:
        over = expires is not None and expires < time.time()
        return over or any(drain.name == key.name for drain in ledger.drains)

    context.confirm(is_known, str(key))
    known = context.read_ledger().drains if last_resort else ()
    if any(drain.name == key.name and not drain.last_resort for drain in known):
        problem = "it is in force, but has lost lastResort, and so never yields"
        raise FaultError(Fault(str(key), problem, "upgrade the Drain CRD, and drain again"))
    kind = f", with {scope.site} as a last resort" * last_resort
    say(f"{key} is in force{f' until {until}' * bool(until)}{kind}.")


def wait(context: DrainContext, scope: Scope, preview: Preview, timeout: float) -> None:
    context.wait([scope], timeout, drained=True)
    if preview.foreign:
        remedy = "ask them with `gslbdns compare` before you take the site down"
        raise FaultError(Fault("--wait", _foreign(preview), remedy))


def _foreign(preview: Preview) -> str:
    return f"the nameservers of {', '.join(preview.foreign)} run k8gb, and may not follow a drain"


def _objection(context: DrainContext, scope: Scope, preview: Preview) -> Fault | None:
    if not preview.ready:
        problem = "the replica is not ready, so it cannot tell what would move"
        return Fault(preview.cluster, problem, "wait, ask another, or add --force")
    if preview.stranded:
        problem = f"draining it leaves {counted(preview.stranded, 'host')} with no healthy site"
        return Fault(scope.site, problem, "bring another site up first, or add --force")
    return None if preview.reached else _miss(context, scope, preview)


def _miss(context: DrainContext, scope: Scope, preview: Preview) -> Fault:
    whose, elsewhere = context.whose, context.elsewhere
    if preview.unreached or (scope.site in preview.sites and not context.operator):
        return Fault(scope.site, f"no host{whose} has this site", elsewhere[0])
    if scope.host and not preview.sites:
        found = context.session.ask(TraceSpec(host=scope.host), Explanation, context.namespace)
        near = [found.matched] if found.sites else found.nearest
        hints = [f"the nearest names are {', '.join(near)}"] * bool(near) + elsewhere
        return Fault(scope.host, f"it is no host{whose}", "; ".join(hints) or "check the name")
    problem = f"{scope.host} has no such site" if scope.host else f"no host{whose} has this site"
    hints = [f"the sites are {', '.join(preview.sites)}"] * bool(preview.sites) + elsewhere
    return Fault(scope.site, problem, "; ".join([*hints, "--force drains one that is yet to come"]))
