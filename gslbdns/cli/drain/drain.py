"""`gslbdns drain`: previews what would move, then writes a Drain."""

import math
from datetime import UTC, datetime

import click

from gslbdns.cli.drain.context import DrainContext, DrainScope, print_moves, write_options
from gslbdns.cli.drain.ramps import (
    check_honoured,
    over_option,
    ramp_spec,
    wait_for_ramp,
    written_drain,
)
from gslbdns.cli.drain.undrain import describe, end_drains, is_selected
from gslbdns.cli.output import say
from gslbdns.cli.replicas.session import ReplicaSession
from gslbdns.cli.values import duration, host_name
from gslbdns.kube.kinds import DRAIN, key_for
from gslbdns.model.explanation import ShownDrain, timestamp
from gslbdns.model.fault import BadValueError, Fault, FaultError
from gslbdns.model.listing import Preview
from gslbdns.model.names import canonical_tag
from gslbdns.model.objects import Key, Object
from gslbdns.model.text import counted

MAX_REASON = 1024


def _reason(text: str) -> str:
    if len(text) > MAX_REASON:
        raise ValueError(f"it has {len(text)} characters, and may have {MAX_REASON}")
    return text.encode(errors="replace").decode()


def _expiry(text: str) -> float:
    """Parse a duration, or a time with its UTC offset, into Unix time."""
    now = datetime.now(UTC)
    if ":" not in text and "-" not in text[1:]:
        return now.timestamp() + duration(text)
    moment = datetime.fromisoformat(text.upper())
    if moment.tzinfo is None:
        raise BadValueError(f"{text!r} has no time zone", "write it like 2030-01-31T18:00:00Z")
    if moment <= now:
        raise ValueError(f"{text!r} has passed")
    return moment.timestamp()


@click.command("drain")
@click.argument("site", type=canonical_tag)
@click.option("--host", type=host_name, metavar="NAME", help="Only for this host.")
@click.option("--reason", type=_reason, default="", metavar="TEXT", help="Why, for explain.")
@click.option(
    "--expires",
    type=_expiry,
    metavar="WHEN",
    help="End by itself: after 2h, or at 2030-01-31T18:00:00Z.",
)
@click.option(
    "--last-resort", is_flag=True, help="Still answer with it while no other site is healthy."
)
@click.option(
    "--percent",
    type=click.IntRange(1, 100),
    default=100,
    metavar="N",
    help="Give up only this part of the site's share.",
)
@over_option
@click.option("--force", is_flag=True, help="Even a host's last healthy site.")
@write_options
def command(
    session: ReplicaSession,
    site: str,
    host: str | None,
    reason: str,
    expires: float | None,
    last_resort: bool,
    percent: int,
    over: int | None,
    force: bool,
    dry_run: bool,
    wait: bool,
    timeout: float,
) -> None:
    """Take a site out of the answers of every nameserver.

    It covers the hosts of one namespace or, with -A, every host.
    """
    context, scope = DrainContext(session, [host or ""]), DrainScope(site, host or "")
    preview = context.preview(scope, last_resort=last_resort, percent=percent)
    if over or percent < 100:
        _check_partial(scope, preview)
    _review(context, scope, preview, force=force)
    replaced = _to_replace(context, scope, reason, percent, last_resort=last_resort)
    own = (d for d in context.ledger.drains if is_selected(context, d, scope, every=False))
    start = max((each.percent for each in own if each.site == site), default=0)
    ramp = ramp_spec(start, percent, over, preview.ttl) if over and start != percent else None
    if dry_run:
        say("Dry run: no Drain was written.")
        return
    spec = {
        "site": site,
        "host": scope.host,
        "reason": reason or next((each.reason for each in replaced), ""),
        "expires": "" if expires is None else timestamp(math.ceil(expires)),
        "lastResort": last_resort,
        "percent": percent if percent < 100 else None,
        "ramp": ramp,
    }
    key = _write(context, spec, expires)
    if replaced:
        end_drains(context, scope, replaced)
    if wait:
        wait_for_ramp(context, key, timeout=timeout, ttl=preview.ttl)
        context.wait(scope, timeout=timeout, drained=percent, for_caches=not ramp)
        if preview.k8gb_peers:
            remedy = "ask them with `gslbdns compare` before you take the site down"
            raise FaultError(Fault("--wait", _k8gb_warning(preview), remedy))


def _check_partial(scope: DrainScope, preview: Preview) -> None:
    check_honoured(preview)
    if scope.host and preview.exclusive:
        remedy = "drain the whole site at once, or use `gslbdns promote`"
        raise FaultError(Fault(scope.host, "it is exclusive, so it is never split", remedy))
    if preview.exclusive:
        hosts = counted(preview.exclusive, "exclusive host")
        say(f"warning: only a full drain moves the site's {hosts}", err=True)


def _review(context: DrainContext, scope: DrainScope, preview: Preview, *, force: bool) -> None:
    """Print what would move. Without `force`, raise FaultError if the drain looks mistaken."""
    print_moves(preview.moves, preview.moving)
    if preview.reached:
        hosts = counted(preview.reached, "host") + context.of_namespace
        say(f"Draining {scope.site} covers {hosts}, and moves {preview.moving}.")
    if not context.is_operator and not scope.host:
        say(f"warning: other namespaces' hosts stay in {scope.site}; -A drains them too", err=True)
    if not preview.complete:
        say("warning: some cluster's hosts are unknown here, and are not shown", err=True)
    if preview.k8gb_peers:
        say(f"warning: {_k8gb_warning(preview)}", err=True)
    if (refusal := _refusal(context, scope, preview)) and not force:
        raise FaultError(refusal)
    if refusal:
        say(f"warning: {refusal.place}: {refusal.problem}", err=True)


def _to_replace(
    context: DrainContext, scope: DrainScope, reason: str, percent: int, *, last_resort: bool
) -> list[ShownDrain]:
    """Print and return the drains that differ from the new one in `--last-resort` or in extent.

    A drain with another reason belongs to someone else, and stays.
    """
    replaced = []
    for drain in context.ledger.drains:
        if not scope.overlaps(drain) or _is_alike(drain, percent, last_resort):
            continue
        if is_selected(context, drain, scope, every=False) and reason in ("", drain.reason):
            replaced.append(drain)
            back = f", so hosts with no other healthy site return to {scope.site}" * last_resort
            say(f"It replaces {describe(drain)}{back}.")
        elif last_resort and not drain.last_resort:
            say(f"warning: {describe(drain)} stays, and never yields", err=True)
        elif drain.percent > percent:
            say(f"warning: {describe(drain)} stays, and takes more", err=True)
    return replaced


def _is_alike(drain: ShownDrain, percent: int, last_resort: bool) -> bool:
    is_steady = drain.ramp is None or drain.ramp.state == "Finished"
    return is_steady and (drain.percent, drain.last_resort) == (percent, last_resort)


def _write(context: DrainContext, spec: Object, expires: float | None) -> Key:
    """Create a Drain. An existing one is never edited: that could shorten someone else's."""
    last_resort, percent, until = spec["lastResort"], spec["percent"] or 100, spec["expires"]
    wanted = spec["site"], spec["host"], spec["reason"], until
    for drain in context.ledger.drains:
        same = (drain.site, drain.host, drain.reason, drain.expires) == wanted
        same &= _is_alike(drain, percent, last_resort) and not spec["ramp"]
        if same and (drain.cluster, drain.namespace) == (context.ledger.cluster, context.namespace):
            say(f"Drain {drain.namespace}/{drain.name} is in force already.")
            return key_for(DRAIN, drain.namespace, drain.name)
    given = {field: value for field, value in spec.items() if value}
    key = context.create_drain(given, expires)
    if last_resort and (known := written_drain(context, key)) and not known.last_resort:
        problem = "it is in force, but has lost lastResort, and so never yields"
        raise FaultError(Fault(str(key), problem, "upgrade the Drain CRD, and drain again"))
    kind = f", with {spec['site']} as a last resort" * last_resort
    part = f", for {percent}% of the site's share" * (percent < 100 and not spec["ramp"])
    say(f"{key} is in force{f' until {until}' * bool(until)}{part}{kind}.")
    return key


def _k8gb_warning(preview: Preview) -> str:
    return (
        f"the nameservers of {', '.join(preview.k8gb_peers)} run k8gb, and may not follow a drain"
    )


def _refusal(context: DrainContext, scope: DrainScope, preview: Preview) -> Fault | None:
    if not preview.ready:
        problem = "the replica is not ready, so it cannot tell what would move"
        return Fault(preview.cluster, problem, "wait, ask another, or add --force")
    if preview.stranded:
        problem = f"draining it leaves {counted(preview.stranded, 'host')} with no healthy site"
        return Fault(scope.site, problem, "bring another site up first, or add --force")
    return None if preview.reached else _no_match(context, scope, preview)


def _no_match(context: DrainContext, scope: DrainScope, preview: Preview) -> Fault:
    no_site, sites = f"no host{context.of_namespace} has this site", preview.sites
    if preview.unreached or (scope.site in sites and not context.is_operator):
        return Fault(scope.site, no_site, context.namespace_hint[0])
    if scope.host and not sites:
        return context.unknown_host(scope.host, context.explain(scope.host), "check the name")
    problem = f"{scope.host} has no such site" if scope.host else no_site
    hints = [f"the sites are {', '.join(sites)}"] * bool(sites) + context.namespace_hint
    return Fault(scope.site, problem, "; ".join([*hints, "--force drains one that is yet to come"]))
