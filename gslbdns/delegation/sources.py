"""Builds delegations from config files or a running replica, and the command's options."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address

import msgspec
from msgspec.structs import replace

from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.delegation.records import Delegation, listed, outermost
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_name, is_within


class DelegationList(msgspec.Struct):
    """The response of the system API's `delegation` route."""

    items: list[Delegation]


def from_configs(configs: Mapping[str, Config]) -> list[Delegation]:
    """Merge the configs of one fleet's clusters, which are keyed by file name."""
    faults = _fleet_mismatches(configs)
    zones: dict[str, tuple[str, Delegation]] = {}
    known: dict[str, tuple[str, tuple[str, ...]]] = {}
    for place, config in configs.items():
        for zone in config.zones:
            own = _validated(_from_zone_config(config, zone), place)
            first_place, first = zones.setdefault(zone.name, (place, own))
            if own.signed and not first.signed:
                zones[zone.name] = first_place, replace(first, keys=own.keys, signed=True)
            if own.nameservers.keys() != first.nameservers.keys():
                problem = (
                    f"{zone.name} has the nameservers {listed(own.nameservers)}, "
                    f"but {listed(first.nameservers)} in {first_place}"
                )
                faults.append(Fault(place, problem, "give every cluster the same peers and zones"))
            for name, addresses in own.nameservers.items():
                if addresses and known.setdefault(name, (place, addresses))[1] != addresses:
                    other_place, others = known[name]
                    problem = (
                        f"{name} is {listed(addresses)}, but {listed(others)} in {other_place}"
                    )
                    faults.append(Fault(place, problem, "correct one of them"))
    if faults:
        raise FaultError(faults)
    merged = {name: addresses for name, (_, addresses) in known.items()}
    return [_readdressed(delegation, merged) for _, delegation in zones.values()]


def from_replica(reply: DelegationList, place: str) -> list[Delegation]:
    """A replica names neither a folder of this machine, nor the DS."""
    return [_validated(replace(item, keys="", ds=None), place) for item in reply.items]


def with_addresses(delegations: Sequence[Delegation], options: Iterable[str]) -> list[Delegation]:
    """Apply `TAG=IP[,IP]` and `NAME=IP[,IP]`, which replace the addresses known so far."""
    present = {name for delegation in delegations for name in delegation.nameservers}
    given: dict[str, set[str]] = defaultdict(set)
    faults = []
    for option in options:
        place = f"--address {option}"
        key, _, values = option.partition("=")
        try:
            key, addresses = canonical_name(key), set(map(_address, values.split(",")))
        except ValueError as error:
            faults.append(Fault(place, str(error), "write TAG=IP, as in us=192.0.2.53"))
            continue
        tagged = (ZoneConfig(d.zone, d.parent).nameserver_of(key) for d in delegations)
        if not (names := present & {key, *tagged}):
            problem = f"{key!r} is no cluster or nameserver here"
            faults.append(Fault(place, problem, f"name one of {listed(present)}, or its tag"))
        for name in names:
            given[name] |= addresses
    if faults:
        raise FaultError(faults)
    return [_readdressed(delegation, given) for delegation in delegations]


def select(
    delegations: Sequence[Delegation], zones: Sequence[str], parent: str | None
) -> list[Delegation]:
    """The delegations of `zones`, or by default all outermost ones, placed under `parent`."""
    by_zone = {delegation.zone: delegation for delegation in delegations}
    if not by_zone:
        raise FaultError(Fault("zones", "there is no zone to delegate", "add one to the config"))
    if unknown := set(zones) - by_zone.keys():
        problem = f"{listed(unknown)} is not served"
        raise FaultError(Fault("--zone", problem, f"choose from {listed(by_zone)}"))
    chosen = [by_zone[zone] for zone in dict.fromkeys(zones or outermost(by_zone))]
    if parent is None:
        return chosen
    if outside := [d.zone for d in chosen if not d.zone.endswith(f".{parent}")]:
        problem = f"{listed(outside)} is not below {parent}"
        raise FaultError(Fault("--parent", problem, "correct it, or narrow with --zone"))
    return [replace(delegation, parent=parent) for delegation in chosen]


def _from_zone_config(config: Config, zone: ZoneConfig) -> Delegation:
    own = {zone.nameserver_of(config.cluster): config.nameserver.addresses}
    nameservers = {
        name: zone.nameservers.get(name) or own.get(name, ()) for name in config.nameservers(zone)
    }
    keys = zone.dnssec.keys if zone.dnssec else ""
    return Delegation(zone.name, zone.ttl, nameservers, zone.parent, keys, signed=bool(keys))


def _fleet_mismatches(configs: Mapping[str, Config]) -> list[Fault]:
    """Faults for configs that are not of one fleet, since tags are unique only within a fleet."""
    faults = []
    seen: dict[str, str] = {}
    first_place, first = next(iter(configs.items()))
    for place, config in configs.items():
        if seen.setdefault(config.cluster, place) != place:
            problem = f"it is for the cluster {config.cluster}, and so is {seen[config.cluster]}"
        elif config.clusters != first.clusters:
            problem = (
                f"its fleet is {listed(config.clusters)}, "
                f"but that of {first_place} is {listed(first.clusters)}"
            )
        else:
            continue
        faults.append(Fault(place, problem, "give one config for each cluster of one fleet"))
    return faults


def _validated(delegation: Delegation, place: str) -> Delegation:
    """Validate and canonicalize names and addresses, which `formats` writes unescaped."""
    try:
        zone = canonical_name(delegation.zone)
        parent = canonical_name(delegation.parent) if delegation.parent else None
        if "." not in zone or (parent and (parent == zone or not is_within(zone, parent))):
            raise ValueError(f"{zone} is not below {parent or 'any parent zone'}")
        if not delegation.nameservers or not 0 <= delegation.ttl < 2**31:
            raise ValueError(f"{zone} has no nameservers, or a TTL out of range")
        nameservers = {
            canonical_name(name): tuple(sorted(set(map(_address, addresses))))
            for name, addresses in delegation.nameservers.items()
        }
    except ValueError as error:
        raise FaultError(Fault(place, str(error), "correct the zone's settings")) from None
    return replace(delegation, zone=zone, nameservers=nameservers, parent=parent)


def _address(text: str) -> str:
    address = ip_address(text.strip())
    if address.is_unspecified or address.is_multicast or "%" in text:
        raise ValueError(f"no resolver can reach a nameserver at {text!r}")
    return str(address)


def _readdressed(delegation: Delegation, addresses: Mapping[str, Iterable[str]]) -> Delegation:
    nameservers = {
        name: tuple(sorted(addresses.get(name, before)))
        for name, before in delegation.nameservers.items()
    }
    return replace(delegation, nameservers=nameservers)
