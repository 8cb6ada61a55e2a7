"""`gslbdns dnssec`: makes a zone's keys, and guides signing it, a rollover, and going insecure."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
from msgspec.structs import replace

from gslbdns.cli.delegation_options import PATH, keys_option, with_fleet, with_parent_lookup
from gslbdns.cli.output import print_document, print_table, say
from gslbdns.delegation.records import Delegation, listed
from gslbdns.delegation.referrals import ParentLookup
from gslbdns.delegation.served_keys import tags
from gslbdns.dns.dnskey import key_tag
from gslbdns.dnssec.key_file import SUFFIX, ZoneKeys, key_path, read_keys, with_new_key, write_keys
from gslbdns.dnssec.steps import Step, Survey, Waits, next_step, observe, retiring
from gslbdns.dnssec.survey import survey
from gslbdns.dnssec.waits_file import read_waits, write_waits
from gslbdns.model.dnssec import MAX_KEYS
from gslbdns.model.explanation import timestamp
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_name


class _Zone(NamedTuple):
    delegation: Delegation
    folder: Path
    keys: ZoneKeys

    def fault(self, problem: str, remedy: str) -> FaultError:
        return FaultError(Fault(self.keys.zone, problem, remedy))


@click.group("dnssec")
def command() -> None:
    """Make a zone's keys, and see which step of signing it is safe."""


@command.command()
@click.option("--out", required=True, metavar="DIR", type=PATH, help="The folder for the keys.")
@click.argument("zones", metavar="ZONE...", nargs=-1, required=True, type=canonical_name)
def init(out: Path, zones: Sequence[str]) -> None:
    """Write DIR/ZONE.keys, which every cluster needs. An existing file is kept."""
    for zone in dict.fromkeys(zones):
        if not (exists := key_path(out, zone).exists()):
            write_keys(out, with_new_key(ZoneKeys(zone, ())), replace=False)
        found = listed(tags((keys := read_keys(out, zone)).dnskeys))
        say(f"{'kept' if exists else 'created'} {key_path(out, zone)}, with the key {found}")
        if keys.going_insecure:
            say(f"note: {zone} was turned off; `gslbdns dnssec off --undo` turns it on again")
    say("Keep it secret, and give it to every cluster. Then run `gslbdns dnssec status`.")


@command.command()
@with_fleet
@keys_option
@with_parent_lookup
@click.option("-o", "--output", type=click.Choice(["json", "yaml"]))
def status(
    known: list[Delegation],
    zones: Sequence[str],
    keys: Path | None,
    lookup: ParentLookup,
    output: str | None,
) -> None:
    """Ask every nameserver and the parent, and say which step is safe now.

    A wait is counted from the first run that sees its condition. It exits 1 if validation fails
    now, or if a server cannot be asked.
    """
    results = []
    for zone in _zones(known, zones, keys):
        found, waits, now = _observe(zone, lookup)
        results.append((zone.keys, found, next_step(found, zone.keys, waits, now)))
    if output:
        print_document({"items": [_document(*result) for result in results]}, output)
    for result in () if output else results:
        _print_status(*result)
    if any(step.name in ("repair", "unknown") for *_, step in results):
        raise SystemExit(1)


@command.command()
@with_fleet
@keys_option
def roll(known: list[Delegation], zones: Sequence[str], keys: Path | None) -> None:
    """Add a second key, which is always safe."""
    zone = _one_zone(known, zones, keys)
    if len(zone.keys.pairs) == MAX_KEYS:
        raise zone.fault("it has two keys already", "finish that rollover first")
    if zone.keys.going_insecure:
        raise zone.fault("it is going insecure", "run `gslbdns dnssec off --undo` first")
    rolled = with_new_key(zone.keys)
    _write(zone, rolled, f"Added the key {key_tag(rolled.dnskeys[-1])}")


@command.command()
@with_fleet
@keys_option
@click.option("--key", "tag", type=int, metavar="TAG", help="The key.  [default: the older]")
@with_parent_lookup
def retire(
    known: list[Delegation],
    zones: Sequence[str],
    keys: Path | None,
    tag: int | None,
    lookup: ParentLookup,
) -> None:
    """Remove one of two keys, if no resolver can still need it."""
    zone = _one_zone(known, zones, keys)
    if len(zone.keys.pairs) == 1:
        raise zone.fault("it has only one key", "add the next with `gslbdns dnssec roll`")
    key = next((key for key in zone.keys.dnskeys if tag in (None, key_tag(key))), None)
    if key is None:
        raise zone.fault(f"it has no key {tag}", f"name one of {listed(tags(zone.keys.dnskeys))}")
    found, waits, now = _observe(zone, lookup)
    if (step := retiring(found, zone.keys, key, waits, now)).name != "retire":
        raise zone.fault(f"the key {key_tag(key)} is still needed", step.advice)
    kept = tuple(pair for pair in zone.keys.pairs if pair.dnskey != key)
    _write(zone, replace(zone.keys, pairs=kept), f"Removed the key {key_tag(key)}")


@command.command()
@with_fleet
@keys_option
@click.option("--undo", is_flag=True, help="Offer the DS again.")
@with_parent_lookup
def off(
    known: list[Delegation],
    zones: Sequence[str],
    keys: Path | None,
    undo: bool,
    lookup: ParentLookup,
) -> None:
    """Ask the parent to remove the DS. The zone stays signed until its config changes."""
    zone = _one_zone(known, zones, keys)
    if undo and not zone.keys.going_insecure:
        raise zone.fault("it was not turned off", "see `gslbdns dnssec status`")
    _observe(zone, lookup)  # Records the DS's TTL, while there is a DS.
    done = "Withdrew the request to remove the DS" if undo else "Requested the removal of the DS"
    _write(zone, replace(zone.keys, going_insecure=not undo, serves_ds=False), done)


@command.command("serve-ds")
@with_fleet
@keys_option
@with_parent_lookup
def serve_ds(
    known: list[Delegation], zones: Sequence[str], keys: Path | None, lookup: ParentLookup
) -> None:
    """Give a zone its DS in a parent that the fleet serves too, if that is safe."""
    zone = _one_zone(known, zones, keys)
    found, waits, now = _observe(zone, lookup)
    step = next_step(found, zone.keys, waits, now)
    if zone.keys.going_insecure or not (found.is_nested and step.name == "update-ds"):
        raise zone.fault("this is not its next step", step.advice)
    _write(zone, replace(zone.keys, serves_ds=True), "Marked the DS to be served")


def _zones(known: list[Delegation], chosen: Sequence[str], folder: Path | None) -> list[_Zone]:
    """By default, those that have keys."""
    by_name = {each.zone: each for each in known}
    if folder:
        present = sorted(path.name.removesuffix(SUFFIX) for path in folder.glob(f"*{SUFFIX}"))
        names = chosen or [name for name in present if name in by_name or not by_name]
    else:
        names = chosen or [each.zone for each in known if each.keys]
    if not names:
        remedy = "give --keys DIR, the folder that `gslbdns dnssec init` wrote"
        raise FaultError(Fault(str(folder or "--keys"), "no zone's keys are found", remedy))
    found = []
    for name in dict.fromkeys(names):
        delegation = by_name.get(name) or Delegation(name, 0, {})
        if not (keys := folder or delegation.keys):
            raise FaultError(Fault(name, "its keys' folder is not known", "give --keys DIR"))
        found.append(_Zone(delegation, Path(keys), read_keys(keys, name)))
    return found


def _one_zone(known: list[Delegation], chosen: Sequence[str], folder: Path | None) -> _Zone:
    zone, *others = found = _zones(known, chosen, folder)
    if others:
        raise click.UsageError(f"Give one --zone of {listed(each.keys.zone for each in found)}.")
    return zone


def _observe(zone: _Zone, lookup: ParentLookup) -> tuple[Survey, Waits, float]:
    found, now = survey(zone.delegation, lookup), time.time()
    earlier = read_waits(zone.folder, found.zone)
    if (waits := observe(earlier, found, zone.keys, now)) != earlier:
        write_waits(zone.folder, found.zone, waits)
    return found, waits, now


def _write(zone: _Zone, keys: ZoneKeys, done: str) -> None:
    write_keys(zone.folder, keys)
    say(f"{done}. Give {key_path(zone.folder, keys.zone)} to every cluster.")
    say("Then run `gslbdns dnssec status`.")


def _document(keys: ZoneKeys, found: Survey, step: Step) -> dict[str, object]:
    return {
        "zone": found.zone,
        "step": step.name,
        "advice": step.advice,
        **({"notBefore": timestamp(step.not_before)} if step.not_before else {}),
        "keys": tags(keys.dnskeys),
        "nameservers": [
            {"server": place, "keys": tags(k.signing), "cds": tags(k.offered), "error": k.error}
            for place, k in found.nameservers.items()
        ],
        "parents": [
            {"server": place, "ds": sorted(parent.records), "error": parent.error}
            for place, parent in found.parents.items()
        ],
    }


def _print_status(keys: ZoneKeys, found: Survey, step: Step) -> None:
    rows = [("the key file", listed(tags(keys.dnskeys)), "")]
    for place, served in found.nameservers.items():
        cells = listed(tags(served.signing)), f"CDS {listed(tags(served.offered))}"
        rows.append((place, *(("unknown", "unknown") if served.error else cells)))
    for place, parent in found.parents.items():
        ds = f"DS {listed(record.split()[0] for record in parent.records)}"
        rows.append((f"parent ({place})", "", "unknown" if parent.error else ds))
    print_table(("WHERE", "KEYS", "DELEGATION"), rows)
    say(f"{found.zone}: {step.name}: {step.advice}")
