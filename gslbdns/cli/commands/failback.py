"""`gslbdns failback`."""

from typing import TYPE_CHECKING

import click

from gslbdns.cli.options import writing_options
from gslbdns.cli.output import say
from gslbdns.cli.values import host_name

if TYPE_CHECKING:
    from gslbdns.cli.session import Session


@click.command("failback")
@click.argument("hosts", metavar="[HOST]...", nargs=-1, type=host_name)
@click.option("--all", "every", is_flag=True, help="Every host that has a tier held out.")
@click.option("--force", is_flag=True, help="Even for a tier that is still down.")
@writing_options
def command(
    session: "Session",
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
    from gslbdns.cli.drain import failback
    from gslbdns.cli.drain.context import DrainContext

    drain_context = DrainContext(session)
    holds = failback.choose(drain_context, hosts, force=force)
    if not holds:
        whose = "" if drain_context.operator else f" in the namespace {drain_context.namespace}"
        say(f"No tier is held out{whose}.")
    elif dry_run:
        say("Dry run: no hold was lifted.")
    else:
        scopes = failback.release(drain_context, holds)
        if wait:
            drain_context.wait(scopes, timeout)
