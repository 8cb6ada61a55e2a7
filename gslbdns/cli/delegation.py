"""`gslbdns delegation`: prints, verifies or applies the parent zone's NS, glue and DS records."""

import functools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from gslbdns.cli.delegation_options import (
    keys_option,
    name_option,
    server_option,
    with_delegations,
    with_parent_lookup,
)
from gslbdns.cli.dns_options import cidr, dns_timeout_option, named_dns_server
from gslbdns.cli.output import print_document, print_table, say
from gslbdns.config.delegation import GssTsigConfig, InfobloxConfig, Rfc2136Config, wapi_url
from gslbdns.delegation.ds_plan import require_signing, with_ds
from gslbdns.delegation.findings import VerifyResult
from gslbdns.delegation.formats import FORMATS, render
from gslbdns.delegation.plan import UpdatePlan, make_plan
from gslbdns.delegation.providers import ParentServer, opened
from gslbdns.delegation.records import Delegation, listed, require_addresses
from gslbdns.delegation.referrals import ParentLookup
from gslbdns.delegation.served_keys import NoOfferError, offered_ds
from gslbdns.delegation.verify import verify as verify_zone
from gslbdns.dnssec.steps import Waits
from gslbdns.dnssec.survey import survey
from gslbdns.dnssec.waits_file import read_waits
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import is_within
from gslbdns.model.text import counted


@click.group("delegation")
def command() -> None:
    """Print, verify or apply the parent zone's NS, glue and DS records."""


@command.command("print")
@with_delegations
@click.option(
    "-o", "--output", "--format", type=click.Choice(FORMATS), default="bind", show_default=True
)
@keys_option
@with_parent_lookup
def print_records(
    delegations: list[Delegation], output: str, keys: Path | None, lookup: ParentLookup
) -> None:
    """Write the records, for whoever runs the parent zone.

    For a signed zone it asks every nameserver, and writes the DS only if they all sign under it.
    """
    require_addresses(delegations)
    offers = [_with_offer(each, output, _waits(each, keys), lookup) for each in delegations]
    click.echo(render([delegation for delegation, _ in offers], output), nl=False)
    for note in (note for _, note in offers if note):
        say(f"note: {note}", err=True)
    for delegation in delegations:
        parent = delegation.assumed_parent
        for name in sorted(n for n in delegation.nameservers if not is_within(n, parent)):
            click.echo(f"note: {name} is not in {parent}: its own zone gives its address", err=True)


@command.command()
@with_delegations
@name_option("--host", "hosts", multiple=True, help="Compare the answers for this.")
@click.option(
    "--subnet",
    type=cidr,
    default="192.0.2.0/24",
    show_default=True,
    help="The client on whose behalf hosts are asked for.",
)
@with_parent_lookup
@click.option("-o", "--output", type=click.Choice(["json", "yaml"]))
def verify(
    delegations: list[Delegation],
    hosts: tuple[str, ...],
    subnet: str,
    lookup: ParentLookup,
    output: str | None,
) -> None:
    """Walk from the parent to each nameserver, and exit 1 on a fault.

    With --zone alone, it checks what the DNS itself says, and needs no config.
    """
    for host in hosts:
        if not any(is_within(host, delegation.zone) for delegation in delegations):
            raise click.BadParameter(f"{host} is in none of the zones", param_hint="--host")
    results = [
        verify_zone(
            d.zone, d.nameservers, lookup, [h for h in hosts if is_within(h, d.zone)], subnet
        )
        for d in delegations
    ]
    if output:
        print_document({"items": results}, output)
    else:
        for result in results:
            _print_result(result)
    if any(result.faults for result in results):
        raise SystemExit(1)


@command.command()
@with_delegations
@server_option("--primary", type=named_dns_server, help="The parent zone's primary.")
@click.option("--key-file", metavar="PATH", help="The TSIG key, as from tsig-keygen.")
@click.option("--gss", is_flag=True, help="Sign with GSS-TSIG, by the ticket of kinit or --keytab.")
@click.option("--keytab", metavar="PATH", help="For --gss, with --principal.")
@click.option("--principal", metavar="NAME@REALM")
@click.option("--infoblox", type=wapi_url, metavar="URL", help="The grid's WAPI, and no --primary.")
@click.option("--view", default="default", show_default=True, help="The grid's DNS view.")
@click.option("--username-file", metavar="PATH", help="For --infoblox.")
@click.option("--password-file", metavar="PATH", help="For --infoblox.")
@click.option("--ca-file", metavar="PATH", help="The grid's CA.  [default: the system's]")
@keys_option
@name_option(
    "--take-over",
    multiple=True,
    help="Change this zone or nameserver although it may be another's.",
)
@click.option("--dry-run", is_flag=True, help="Show the plan, and stop.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@dns_timeout_option
def apply(
    delegations: list[Delegation],
    keys: Path | None,
    take_over: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    timeout: float,
    **given: Any,
) -> None:
    """Update the parent zone by RFC 2136 or Infoblox's API, after showing the plan."""
    provider = _provider(given)
    require_addresses(delegations)
    faults: list[Fault] = []
    with opened(provider, timeout) as server:
        for delegation in delegations:
            try:
                plan = _plan(server, delegation, keys, take_over, timeout)
                _apply(server, delegation, plan, dry_run=dry_run, ask=not yes)
            except FaultError as error:
                faults += error.faults
    if faults:
        raise FaultError(dict.fromkeys(faults))


def _provider(given: dict[str, Any]) -> Rfc2136Config | GssTsigConfig | InfobloxConfig:
    match {name for name, value in given.items() if value} - {"view", "ca_file"}:
        case names if names == {"primary", "key_file"}:
            return Rfc2136Config(given["primary"], given["key_file"])
        case names if names in ({"primary", "gss"}, {"primary", "gss", "keytab", "principal"}):
            return GssTsigConfig(given["primary"], given["principal"] or "", given["keytab"] or "")
        case names if names == {"infoblox", "username_file", "password_file"}:
            fields = "infoblox", "username_file", "password_file", "view", "ca_file"
            return InfobloxConfig(*(given[name] for name in fields))
    raise click.UsageError(
        "Give --primary with --key-file, or --primary with --gss (and --keytab with --principal), "
        "or --infoblox with --username-file and --password-file."
    )


def _waits(delegation: Delegation, keys: Path | None) -> Waits:
    folder = keys or delegation.keys
    return read_waits(Path(folder), delegation.zone) if folder else Waits()


def _with_offer(
    delegation: Delegation, output: str, waits: Waits, lookup: ParentLookup
) -> tuple[Delegation, str]:
    """The delegation with its DS, and a note on that."""
    zone = delegation.zone
    if not delegation.signed:
        return delegation, ""
    found = survey(delegation, lookup)
    try:
        ds = offered_ds(zone, found.nameservers)
        has_ds = waits.in_parent or any(each.records for each in found.parents.values())
        has_run_status = waits != Waits()
        if has_run_status and not has_ds:
            _require_wait(waits, ds)
    except NoOfferError as error:
        return delegation, f"no DS is offered for {zone}, so keep any that it has: {error}"
    note = f"add the first DS of {zone} only when `gslbdns dnssec status` says so; keep no other"
    if not ds:
        note = f"{zone} is going insecure: remove its DS"
    elif output == "infoblox":
        note += f"; import it by hand: {listed(f'{zone}. IN DS {record}' for record in ds)}"
    return replace(delegation, ds=ds), note


def _require_wait(waits: Waits, first_ds: Sequence[str]) -> None:
    if any(waits.signing_ends(ds) > time.time() for ds in first_ds):
        problem = "caches may hold unsigned answers; `gslbdns dnssec status` says until when"
        raise NoOfferError(f"{problem}, and this needs the same --keys")


def _plan(
    server: ParentServer,
    wanted: Delegation,
    keys: Path | None,
    take_over: tuple[str, ...],
    timeout: float,
) -> UpdatePlan:
    plan = make_plan(wanted, server.read(wanted), take_over)
    if wanted.signed:
        plan = with_ds(
            wanted, plan, functools.partial(_require_wait, _waits(wanted, keys)), timeout
        )
    require_signing(wanted, plan, take_over, timeout)
    return plan


def _apply(
    server: ParentServer, wanted: Delegation, plan: UpdatePlan, *, dry_run: bool, ask: bool
) -> None:
    click.echo(f"{wanted.zone} in {plan.before.parent}:{'' if plan.changes else ' up to date'}")
    for line in (*plan.lines(), *(f"note: {note}" for note in plan.notes)):
        say(f"  {line}")
    if plan.changes and dry_run:
        click.echo("Dry run: nothing was written.")
    elif plan.changes:
        if ask:
            click.confirm("Apply?", abort=True)
        server.apply(wanted, plan)
        click.echo("Applied. Check it with `gslbdns delegation verify`.")


def _print_result(result: VerifyResult) -> None:
    if result.nameservers:
        rows = [(r.name, r.address, r.udp, r.tcp) for r in result.nameservers]
        print_table(("NAMESERVER", "ADDRESS", "UDP", "TCP"), rows)
    for level, findings in ("warning", result.warnings), ("fault", result.faults):
        for finding in findings:
            say(f"{level} {finding}")
    faults = counted(len(result.faults), "fault") if result.faults else "no faults"
    compared = ", ".join(result.hosts) or "none (see --host)"
    click.echo(f"{result.zone}: {faults}; hosts compared: {compared}")
