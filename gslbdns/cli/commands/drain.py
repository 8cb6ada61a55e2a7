"""`gslbdns drain`."""

from typing import TYPE_CHECKING

import click

from gslbdns.cli.options import writing_options
from gslbdns.cli.output import say
from gslbdns.cli.values import expiry, host_name
from gslbdns.model.names import canonical_tag

if TYPE_CHECKING:
    from gslbdns.cli.session import Session

MAX_REASON = 1024


def _reason(text: str) -> str:
    if len(text) > MAX_REASON:
        raise ValueError(f"it has {len(text)} characters, and may have {MAX_REASON}")
    if any("\ud800" <= each <= "\udfff" for each in text):  # Bytes that did not decode (PEP 383).
        raise ValueError("it is not UTF-8 text")
    return text


@click.command("drain")
@click.argument("site", type=canonical_tag)
@click.option("--host", type=host_name, metavar="NAME", help="Only for this host.")
@click.option("--reason", type=_reason, default="", metavar="TEXT", help="Why, for explain.")
@click.option(
    "--expires",
    type=expiry,
    metavar="WHEN",
    help="End by itself: after 2h, or at 2030-01-31T18:00:00Z.",
)
@click.option(
    "--last-resort", is_flag=True, help="Still answer with it while no other site is healthy."
)
@click.option("--force", is_flag=True, help="Even a host's last healthy site.")
@writing_options
def command(
    session: "Session",
    site: str,
    host: str | None,
    reason: str,
    expires: float | None,
    last_resort: bool,
    force: bool,
    dry_run: bool,
    wait: bool,
    timeout: float,
) -> None:
    """Take a site out of the answers of every nameserver.

    It covers the hosts of one namespace or, with -A, every host.
    """
    from gslbdns.cli.drain import draining, undraining
    from gslbdns.cli.drain.context import DrainContext, Scope

    drain_context, scope = DrainContext(session), Scope(site, host or "")
    preview = draining.review(drain_context, scope, last_resort=last_resort, force=force)
    replaced = draining.to_replace(drain_context, scope, reason, last_resort=last_resort)
    if dry_run:
        say("Dry run: no Drain was written.")
        return
    reason = reason or next((each.reason for each in replaced), "")
    draining.write(drain_context, scope, reason, expires, last_resort=last_resort)
    if replaced:
        undraining.end(drain_context, scope, replaced)
    if wait:
        draining.wait(drain_context, scope, preview, timeout)
