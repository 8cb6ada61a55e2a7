"""`gslbdns undrain`."""

from typing import TYPE_CHECKING

import click

from gslbdns.cli.options import writing_options
from gslbdns.cli.output import say
from gslbdns.cli.values import host_name
from gslbdns.model.names import canonical_tag

if TYPE_CHECKING:
    from gslbdns.cli.session import Session


@click.command("undrain")
@click.argument("site", type=canonical_tag)
@click.option("--host", type=host_name, metavar="NAME", help="The drains made for this host.")
@click.option(
    "--all", "every", is_flag=True, help="Also single hosts' drains and, with -A, tenants'."
)
@writing_options
def command(
    session: "Session",
    site: str,
    host: str | None,
    every: bool,
    dry_run: bool,
    wait: bool,
    timeout: float,
) -> None:
    """Lift a site's drain, whichever cluster made it."""
    from gslbdns.cli.drain import undraining
    from gslbdns.cli.drain.context import DrainContext, Scope

    drain_context, scope = DrainContext(session), Scope(site, host or "")
    drains = undraining.choose(drain_context, scope, every=every)
    if not drains:
        say(f"{site} is not drained{f' for {host}' * bool(host)}.")
    elif dry_run:
        for drain in drains:
            say(f"{undraining.describe(drain)} would be lifted.")
    else:
        undraining.end(drain_context, scope, drains)
        if not every:
            undraining.show_effect(drain_context, scope, drains)
    if wait and not dry_run:
        drain_context.wait([scope], timeout)
