"""`gslbdns promote`: writes a Promotion, waits until a majority commits it, and removes it."""

import contextlib
import time
from collections.abc import Callable

import click

from gslbdns.cli.drain.context import DrainContext, DrainScope, poll, write_options
from gslbdns.cli.output import say
from gslbdns.cli.replicas.session import ReplicaSession
from gslbdns.cli.values import host_name
from gslbdns.kube.kinds import PROMOTION
from gslbdns.kube.store import StoreError
from gslbdns.model.exclusive import LEASE_SECONDS
from gslbdns.model.explanation import Explanation, ShownActive, timestamp
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_tag

EXPIRY_SECONDS = 300
"""A Promotion that a killed command leaves behind must not take effect long afterwards."""


@click.command("promote")
@click.argument("host", type=host_name)
@click.argument("site", type=canonical_tag)
@click.option("--even-if-down", is_flag=True, help="Even a site that is down or drained.")
@click.option(
    "--force",
    is_flag=True,
    help="That too and, with no majority, your word that the other clusters are stopped.",
)
@write_options
def command(
    session: ReplicaSession,
    host: str,
    site: str,
    even_if_down: bool,
    force: bool,
    dry_run: bool,
    wait: bool,
    timeout: float,
) -> None:
    """Make a site the active one of an exclusive host.

    The host gets SERVFAIL until every cache has forgotten the earlier site. DNS does not end the
    connections that are open to it.
    """
    context = DrainContext(session, [host])
    found = context.explain(host)
    active = _reviewed(context, found, site, force=force, even_if_down=even_if_down or force)
    if active.site == site and active.has_lease:
        say(f"{site} is the active site of {host} already, in epoch {active.epoch}.")
    elif dry_run:
        say(
            f"Dry run: {site} would replace {active.site or 'no site'} as the active one of {host}."
        )
    else:
        is_forced, active = not active.has_lease, _promote(context, host, site, active)
        if is_forced:
            say(
                "warning: every other manual host has no active site until it is promoted", err=True
            )
        waits = f" It is answered in about {LEASE_SECONDS:g} s plus the TTL." * active.pending
        say(f"{site} is the active site of {host}, in epoch {active.epoch}.{waits}")
    if wait and not dry_run:
        with_ttl = timeout + context.preview(DrainScope(site, host)).ttl
        now = _await(context, host, lambda each: each.has_lease and not each.pending, with_ttl)
        if now is None or now.site != site:
            problem = f"{site} is not answered" + (f"; {now.site} is active now" if now else " yet")
            raise FaultError(Fault("--wait", problem, f"see `gslbdns explain {host}`"))
        context.wait(DrainScope(site, host), timeout=timeout, for_caches=False)


def _reviewed(
    context: DrainContext, found: Explanation, site: str, *, force: bool, even_if_down: bool
) -> ShownActive:
    """Raises FaultError if the promotion cannot take effect, or looks mistaken."""
    host, sites = found.host, {each.name: each for each in found.sites if each.role != "Absent"}
    if fault := context.check_host(host, found, "see `gslbdns get hosts`"):
        raise FaultError(fault)
    if (active := found.active) is None:
        remedy = "set spec.strategy.exclusive, or move its traffic with `gslbdns drain`"
        raise FaultError(Fault(host, "it is not exclusive", remedy))
    if fault := context.check_owner(host, found.namespace):
        raise FaultError(fault)
    if site not in sites or sites[site].role == "Fenced":
        usable = ", ".join(name for name, each in sites.items() if each.role != "Fenced")
        raise FaultError(Fault(site, f"{host} may not answer this site", f"use one of {usable}"))
    if not active.has_lease and not (force and context.is_operator):
        remedy = "ask a cluster that does; if the others are stopped for certain, add -A --force"
        raise FaultError(Fault(found.cluster, "it does not hear a majority of the voters", remedy))
    if (
        sites[site].rank not in ("Healthy", "LastResort")
        and site != active.site
        and not even_if_down
    ):
        problem = f"it is down or drained, so {host} would get SERVFAIL"
        raise FaultError(Fault(site, problem, "bring it up first, or add --even-if-down"))
    for notice in found.notices:
        say(f"warning: {notice.message}", err=True)
    return active


def _promote(context: DrainContext, host: str, site: str, before: ShownActive) -> ShownActive:
    spec = {"host": host, "site": site, "epoch": before.epoch, "force": not before.has_lease}
    spec["expires"] = timestamp(time.time() + EXPIRY_SECONDS)
    key = context.create(f"{site}-", spec, PROMOTION)
    try:
        timeout = context.session.request_timeout
        after = _await(context, host, lambda a: a.has_lease and a.epoch > before.epoch, timeout)
    finally:
        with contextlib.suppress(StoreError):
            context.store.delete(PROMOTION, key)
    if after is None:
        problem = f"no majority has confirmed it in {timeout:g} s, and it is withdrawn"
        remedy = f"see which site is active with `gslbdns explain {host}`, and `gslbdns get info`"
        raise FaultError(Fault(str(key), problem, remedy))
    if after.site != site:
        problem = f"{after.site} was made active meanwhile, in epoch {after.epoch}"
        raise FaultError(Fault(host, problem, "run the command again if you still mean it"))
    return after


def _await(
    context: DrainContext, host: str, condition: Callable[[ShownActive], bool], timeout: float
) -> ShownActive | None:
    return poll(lambda: context.explain(host).active, condition, timeout)
