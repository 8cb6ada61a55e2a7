"""Who serves an import's name in the cluster domain, where a local Service may have it too."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.model.export import Port, Slice
from gslbdns.model.fault import Notice
from gslbdns.model.imports import ImportMode
from gslbdns.multicluster.objects import ClusterService, Name, port_names, ready_addresses
from gslbdns.multicluster.producers import Offer
from gslbdns.multicluster.records import Target


@dataclass(frozen=True, slots=True)
class Situation:
    name: Name
    offer: Offer
    mode: ImportMode
    local: ClusterService
    local_slices: tuple[Slice, ...]
    own_clusters: frozenset[str]
    objects: bool
    """Services and slices may be written."""
    exported: bool
    passed_on: bool
    """Whatever is attached to the local Service would be exported with it."""
    second_addresses: tuple[str, ...]
    """Of the second Service, once it exists."""


@dataclass(slots=True)
class Arrangement:
    target: Target
    shadowed: bool = False
    needs_override: bool = False
    attached: tuple[Slice, ...] = ()
    """To add to the local Service."""
    second: tuple[Slice, ...] | None = None
    """To put behind a second Service."""
    notices: list[Notice] = field(default_factory=list)


def offer_target(offer: Offer) -> Target:
    """The import by itself, as `clusterset.local` has it."""
    if offer.traits.headless:
        return Target(members=offer.slices)
    if offer.addresses or offer.awaits_address:
        return Target(offer.addresses, offer.traits.ports)
    listening = {(p.name, p.protocol): p for each in offer.slices for p in each.ports}
    ports = tuple(listening.get((p.name, p.protocol), p) for p in offer.traits.ports)
    return Target(ready_addresses(offer.slices), ports)


def local_target(service: ClusterService, slices: tuple[Slice, ...]) -> Target:
    """The local Service by itself, as CoreDNS would answer."""
    if service.traits.headless:
        return Target(members=tuple(replace(each, cluster="") for each in slices))
    return Target(service.addresses, service.traits.ports, cname=service.external_name)


def has_endpoints_to_copy(offer: Offer) -> bool:
    """A virtual address alone will not do: kube-proxy does not forward from one to another."""
    return bool(offer.slices) or not offer.addresses or offer.producer in ("gslbdns", "Karmada")


def listens_on_service_ports(ports: tuple[Port, ...], slices: tuple[Slice, ...]) -> bool:
    """Whether a client that dials the Service's port can be given the endpoints' addresses."""
    numbers = {(port.name, port.protocol): port.port for port in ports}
    listening = (port for each in slices for port in each.ports)
    return all(numbers.get((p.name, p.protocol), p.port) == p.port for p in listening)


def arrange(case: Situation) -> Arrangement:
    result = Arrangement(local_target(case.local, case.local_slices))
    if notice := _why_shadowed(case):
        result.shadowed = True
        result.notices.append(notice)
        return result
    remote = _remote_slices(case)
    may_attach = case.objects and case.mode != "RemoteOnly" and has_endpoints_to_copy(case.offer)
    if may_attach and not case.passed_on:
        _attach(case, remote, result)
    else:
        _override(case, remote, result)
    if may_attach and case.passed_on and not case.local.overridden:
        message = (
            f"no slices are attached to the Service {case.name}, as they would be exported "
            "again with it; use the DNS override, or stop exporting it from this cluster"
        )
        result.notices.append(Notice("WouldExportAgain", message))
    return result


def _why_shadowed(case: Situation) -> Notice | None:
    service = f"the Service {case.name}"
    if case.local.claimed:
        message = f"{service} belongs to a Karmada MultiClusterService, and is left alone"
        return Notice("ClaimedByKarmada", message)
    if case.local.external_name:
        return Notice("ExternalName", f"{service} is an alias; delete it to use the import")
    if case.mode == "LocalOnly":
        return Notice("Shadowed", f"{service} has the name; an ImportPolicy can share it")
    return None


def _remote_slices(case: Situation) -> tuple[Slice, ...]:
    """An import also holds this cluster's endpoints, where this cluster exports."""
    own = {member.address for each in case.local_slices for member in each.endpoints}
    own.update(case.local.addresses)
    return tuple(
        replace(each, endpoints=tuple(e for e in each.endpoints if e.address not in own))
        for each in case.offer.slices
        if each.cluster not in case.own_clusters
    )


def _remote_serves(case: Situation) -> bool:
    return case.mode != "LocalFirst" or not ready_addresses(case.local_slices)


def _attach(case: Situation, remote: tuple[Slice, ...], result: Arrangement) -> None:
    ours, theirs = port_names(case.local.traits.ports), port_names(case.offer.traits.ports)
    if missing := [p for p in case.local.traits.ports if (p.name, p.protocol) not in theirs]:
        result.notices.append(_mismatch(case, missing, "name"))
    if _remote_serves(case):
        result.attached = tuple(e for e in remote if not ours or ours & port_names(e.ports))
    if result.target.members is not None:
        result.target = Target(members=result.target.members + result.attached)


def _override(case: Situation, remote: tuple[Slice, ...], result: Arrangement) -> None:
    result.needs_override = True
    offer, ports = case.offer, case.local.traits.ports
    numbers = {(port.port, port.protocol) for port in offer.traits.ports}
    missing = [port for port in ports if numbers and (port.port, port.protocol) not in numbers]
    if missing:
        result.notices.append(_mismatch(case, missing, "number"))
    if (missing and len(missing) == len(ports)) or not _remote_serves(case):
        return
    if case.mode != "RemoteOnly" and offer.slices and not ready_addresses(remote):
        return
    if case.local.traits.headless:
        local = () if case.mode == "RemoteOnly" else result.target.members or ()
        result.target = Target(() if offer.slices else offer.addresses, members=local + remote)
        return
    addresses, covers_local = _remote_addresses(case, remote, result)
    local_is_down = case.local_slices and not ready_addresses(case.local_slices)
    keeps_local = case.mode == "LocalAndRemote" and not covers_local and not local_is_down
    if keeps_local or (case.mode != "RemoteOnly" and not addresses):
        addresses += case.local.addresses
    result.target = Target(addresses, ports)


def _remote_addresses(
    case: Situation, remote: tuple[Slice, ...], result: Arrangement
) -> tuple[tuple[str, ...], bool]:
    """Addresses that lead to the other clusters, and whether they lead to this one as well."""
    offer = case.offer
    if offer.slices:
        covers_local = ready_addresses(offer.slices) != ready_addresses(remote)
    else:
        covers_local = case.exported
    if case.mode == "RemoteOnly" and case.objects and has_endpoints_to_copy(offer):
        result.second = remote
        if case.second_addresses:
            return case.second_addresses, False
    if not offer.addresses:
        return () if offer.awaits_address else ready_addresses(remote), False
    if case.mode != "RemoteOnly" or not covers_local:
        return offer.addresses, covers_local
    if offer.slices and listens_on_service_ports(offer.traits.ports, remote):
        return ready_addresses(remote), False
    message = (
        f"the address of the import {case.name} leads to this cluster's endpoints too; turn on "
        "multicluster.objects for a second Service, or stop exporting from this cluster"
    )
    result.notices.append(Notice("IncludesLocalEndpoints", message))
    return offer.addresses, True


def _mismatch(case: Situation, missing: list[Port], by: str) -> Notice:
    def spell(ports: list[Port] | tuple[Port, ...]) -> str:
        return ", ".join(f"{p.name or '(unnamed)'} {p.port}/{p.protocol}" for p in ports) or "none"

    return Notice(
        "PortMismatch",
        f"the Service {case.name} has {spell(missing)}, but the import has "
        f"{spell(case.offer.traits.ports)}; give each port the same {by} and protocol everywhere",
    )
