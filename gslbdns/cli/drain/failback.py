"""`gslbdns failback`: lifts the holds that keep traffic from a recovered tier."""

from collections.abc import Sequence

import click

from gslbdns.cli.drain.context import DrainContext, DrainScope, write_options
from gslbdns.cli.output import print_table, say
from gslbdns.cli.replicas.session import ReplicaSession
from gslbdns.cli.values import host_name
from gslbdns.model.explanation import ShownHold
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.text import counted


@click.command("failback")
@click.argument("hosts", metavar="[HOST]...", nargs=-1, type=host_name)
@click.option("--all", "every", is_flag=True, help="Every host that has a tier held out.")
@click.option("--force", is_flag=True, help="Even for a tier that is still down.")
@write_options
def command(
    session: ReplicaSession,
    hosts: tuple[str, ...],
    every: bool,
    force: bool,
    dry_run: bool,
    wait: bool,
    timeout: float,
) -> None:
    """Let traffic return to a tier that is held out after a failure."""
    if bool(hosts) == every:
        raise click.UsageError("Give hosts, or --all.")
    context = DrainContext(session, hosts)
    holds = _select(context, hosts, force=force)
    if not holds:
        of_namespace = "" if context.is_operator else f" in the namespace {context.namespace}"
        say(f"No tier is held out{of_namespace}.")
    elif dry_run:
        say("Dry run: no hold was lifted.")
    else:
        context.lift([hold.id for hold in holds], "failback")
        say(f"Lifted {counted(len(holds), 'hold')}.")
        only_host = holds[0].host if len({hold.host for hold in holds}) == 1 else ""
        if only_host:
            say(context.explain(only_host).summary)
        if wait:
            scopes = {DrainScope(site, only_host) for hold in holds for site in hold.tier}
            context.wait(*scopes, timeout=timeout)


def _select(context: DrainContext, hosts: Sequence[str], *, force: bool) -> list[ShownHold]:
    holds = [hold for hold in context.ledger.holds if not hosts or hold.host in hosts]
    unheld = sorted({*hosts} - {hold.host for hold in holds})
    checks = (context.check_host(h, context.explain(h), "see `gslbdns get holds`") for h in unheld)
    faults = [*filter(None, checks)]
    refusals = {hold: fault for hold in holds if (fault := _refusal(context, hold, force))}
    chosen = [hold for hold in holds if hold not in refusals]
    # A hold that cannot be lifted is no error if another hold of the same host can.
    stuck = [f for hold, f in refusals.items() if all(c.host != hold.host for c in chosen)]
    if faults or (stuck and (hosts or not chosen)):
        raise FaultError([*faults, *stuck])
    for fault in refusals.values():
        say(f"warning: {fault}", err=True)
    if chosen:
        rows = [(h.host, "+".join(h.tier), h.cause, h.since) for h in chosen]
        print_table(("HOST", "HELD OUT", "CAUSE", "SINCE"), rows)
    return chosen


def _refusal(context: DrainContext, hold: ShownHold, force: bool) -> Fault | None:
    if fault := context.check_owner(hold.host, hold.namespace):
        return fault
    if not hold.tier_up and not force:
        problem = f"{'+'.join(hold.tier)} is down or drained, and cannot take traffic yet"
        return Fault(hold.host, problem, "with --force, traffic returns as soon as it can")
    return None
