"""`gslbdns undrain`: deletes a Drain that is in this cluster, and otherwise writes a lift."""

import contextlib
from collections.abc import Sequence

import click

from gslbdns.cli.drain.context import (
    DrainContext,
    DrainScope,
    has_ended,
    poll,
    print_moves,
    write_options,
)
from gslbdns.cli.drain.ramps import check_honoured, over_option, ramp_spec, wait_for_ramp
from gslbdns.cli.output import say
from gslbdns.cli.replicas.session import ReplicaSession
from gslbdns.cli.values import host_name
from gslbdns.kube.kinds import DRAIN, key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import ShownDrain
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Move
from gslbdns.model.names import canonical_tag

DELETION_SECONDS = 3.0
"""A replica acts on a deletion only if its source is fully read. After this long, write a lift."""


@click.command("undrain")
@click.argument("site", type=canonical_tag)
@click.option("--host", type=host_name, metavar="NAME", help="The drains made for this host.")
@click.option(
    "--all", "every", is_flag=True, help="Also single hosts' drains and, with -A, tenants'."
)
@over_option
@write_options
def command(
    session: ReplicaSession,
    site: str,
    host: str | None,
    every: bool,
    over: int | None,
    dry_run: bool,
    wait: bool,
    timeout: float,
) -> None:
    """Lift a site's drain, whichever cluster made it."""
    if over and every:
        raise click.UsageError("--over moves one host or every host; leave out --all.")
    context, scope = DrainContext(session, [host or ""]), DrainScope(site, host or "")
    drains = _select(context, scope, every=every)
    if over and any(drain.percent for drain in drains):
        _ramp_back(context, scope, drains, over, dry_run=dry_run, timeout=timeout if wait else None)
        return
    if not drains:
        say(f"{site} is not drained{f' for {host}' * bool(host)}.")
    elif dry_run:
        for drain in drains:
            say(f"{describe(drain)} would be lifted.")
    else:
        end_drains(context, scope, drains)
        if not every:
            # What has moved is the reverse of what draining again would move.
            last_resort = all(each.last_resort for each in drains)
            percent = max(each.percent for each in drains)
            again = context.preview(scope, last_resort=last_resort, percent=percent)
            moves = [Move(m.host, m.after, m.before, loses_last_site=False) for m in again.moves]
            print_moves(moves, again.moving)
    if wait and not dry_run:
        context.wait(scope, timeout=timeout)


def _ramp_back(
    context: DrainContext,
    scope: DrainScope,
    drains: Sequence[ShownDrain],
    seconds: int,
    *,
    dry_run: bool,
    timeout: float | None,
) -> None:
    """Replace the drains with one that starts where they are. `timeout` is None without --wait."""
    check_honoured(preview := context.preview(scope))
    largest = max(drains, key=lambda drain: (drain.percent, not drain.last_resort))
    ramp = ramp_spec(largest.percent, 0, seconds, preview.ttl)
    if dry_run:
        say("Dry run: no Drain was written.")
        return
    kept = {"host": scope.host, "reason": largest.reason, "lastResort": largest.last_resort}
    kept["expires"] = largest.expires
    given = {field: value for field, value in kept.items() if value}
    key = context.create_drain({"site": scope.site, "percent": 0, "ramp": ramp, **given})
    end_drains(context, scope, drains)
    say(f"{key} takes over, and gives {scope.site} its share back.")
    if timeout is not None:
        wait_for_ramp(context, key, timeout=timeout, ttl=preview.ttl)
        context.wait(scope, timeout=timeout, for_caches=False)


def _select(context: DrainContext, scope: DrainScope, *, every: bool) -> list[ShownDrain]:
    """The drains to end. Warns of others that cover the same hosts, since those stay."""
    preview = context.preview(scope)
    if not preview.ready:
        problem = "the replica is not ready, so it may not know every drain"
        raise FaultError(Fault(context.ledger.cluster, problem, "wait, or ask another"))
    drains = [drain for drain in context.ledger.drains if scope.overlaps(drain)]
    chosen = [drain for drain in drains if is_selected(context, drain, scope, every)]
    others = [drain for drain in drains if drain not in chosen]
    if others and not chosen:
        raise FaultError(
            Fault(describe(d), "it is not this command's", _undrain_hint(d)) for d in others
        )
    for drain in others:
        say(f"warning: {describe(drain)} stays; {_undrain_hint(drain)}", err=True)
    if not chosen and scope.site not in (sites := preview.sites):
        problem = f"neither a drain nor {scope.host or 'a host'} has this site, seen from "
        hints = [f"the sites are {', '.join(sites)}"] * bool(sites) + context.namespace_hint
        remedy = "; ".join(hints) or "see `gslbdns get drains`"
        raise FaultError(Fault(scope.site, f"{problem}the namespace {context.namespace}", remedy))
    return chosen


def end_drains(context: DrainContext, scope: DrainScope, drains: Sequence[ShownDrain]) -> None:
    deleted = [drain.id for drain in drains if _delete(context, drain)]
    if deleted and not poll(
        context.read_ledger, lambda now: has_ended(now, deleted), DELETION_SECONDS
    ):
        deleted = []
    if remaining := [drain.id for drain in drains if drain.id not in deleted]:
        context.lift(remaining, f"undrain {scope.site}")
    for drain in drains:
        say(f"{describe(drain)} is lifted.")
    _remove_expired(context, scope)


def describe(drain: ShownDrain) -> str:
    hosts = drain.host or ("every host" if drain.operator else "its namespace's hosts")
    reason = f": {drain.reason}" * bool(drain.reason)
    kind = ", last resort" * drain.last_resort + f", {drain.percent}%" * (drain.percent < 100)
    return f"Drain {drain.namespace}/{drain.name} ({hosts}{kind}, from {drain.cluster}{reason})"


def is_selected(context: DrainContext, drain: ShownDrain, scope: DrainScope, every: bool) -> bool:
    """Whether the drain has this command's namespace and host. `every` adds narrower drains."""
    # The operator's namespace may have another name in another cluster.
    own = drain.operator == context.is_operator and (
        context.is_operator or drain.namespace == context.namespace
    )
    if every:
        return (own or context.is_operator) and scope.host in ("", drain.host)
    return own and drain.host == scope.host


def _undrain_hint(drain: ShownDrain) -> str:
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


def _remove_expired(context: DrainContext, scope: DrainScope) -> None:
    with contextlib.suppress(StoreError):
        for key, spec in context.expired_drains():
            in_force = any(drain.name == key.name for drain in context.ledger.drains)
            if not in_force and (spec.site, spec.host or "") == scope:
                context.store.delete(DRAIN, key)
