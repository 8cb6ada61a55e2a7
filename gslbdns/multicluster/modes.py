"""Applies an ImportPolicy's mode to a name that both a local Service and an import have."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.model.export import Port, Slice
from gslbdns.model.fault import Notice
from gslbdns.model.imports import ImportMode
from gslbdns.model.value import Value
from gslbdns.multicluster.objects import ClusterService, Name, port_names, ready_addresses
from gslbdns.multicluster.producers import ImportedService
from gslbdns.multicluster.records import ServiceTarget


class SharedName(Value, frozen=True):
    name: Name
    imported: ImportedService
    """With the endpoints that its virtual IP leads to."""
    selected: ImportedService
    """With the endpoints that this mode may use."""
    mode: ImportMode
    local: ClusterService
    local_slices: tuple[Slice, ...]
    own_clusters: frozenset[str]
    objects: bool
    """Services and EndpointSlices may be written."""
    exported: bool
    reexported: bool
    """Slices attached to the local Service would be exported again with it."""
    second_addresses: tuple[str, ...]
    """The cluster IPs of RemoteOnly's second Service, once that exists."""


@dataclass(slots=True)
class ModeResult:
    target: ServiceTarget
    shadowed: bool = False
    needs_override: bool = False
    attached: tuple[Slice, ...] = ()
    """The slices to attach to the local Service."""
    second: tuple[Slice, ...] | None = None
    """The slices to put behind a second Service, if one is needed."""
    notices: list[Notice] = field(default_factory=list)


def import_target(imported: ImportedService) -> ServiceTarget:
    """The answer for the import alone, as served under `clusterset.local`."""
    if imported.traits.headless:
        withheld = tuple(each for _, each in imported.withheld)
        return ServiceTarget(members=imported.slices, withheld=withheld)
    if imported.addresses or imported.awaits_address:
        return ServiceTarget(imported.addresses, imported.traits.ports)
    listening = {(p.name, p.protocol): p for each in imported.slices for p in each.ports}
    ports = tuple(listening.get((p.name, p.protocol), p) for p in imported.traits.ports)
    return ServiceTarget(ready_addresses(imported.slices), ports)


def local_target(service: ClusterService, slices: tuple[Slice, ...]) -> ServiceTarget:
    """The answer for the local Service alone, as CoreDNS would give it."""
    if service.traits.headless:
        return ServiceTarget(members=tuple(replace(each, cluster="") for each in slices))
    return ServiceTarget(service.addresses, service.traits.ports, cname=service.external_name)


def has_endpoints_to_copy(imported: ImportedService) -> bool:
    """A virtual IP alone is not enough, as kube-proxy does not forward from one to another."""
    return (
        bool(imported.slices)
        or not imported.addresses
        or imported.producer in ("gslbdns", "Karmada")
    )


def listens_on_service_ports(ports: tuple[Port, ...], slices: tuple[Slice, ...]) -> bool:
    """Whether the endpoints listen on the Service's port numbers, so clients can dial them."""
    numbers = {(port.name, port.protocol): port.port for port in ports}
    listening = (port for each in slices for port in each.ports)
    return all(numbers.get((p.name, p.protocol), p.port) == p.port for p in listening)


def apply_mode(shared: SharedName) -> ModeResult:
    local = local_target(shared.local, shared.local_slices)
    if notice := _why_shadowed(shared):
        return ModeResult(local, shadowed=True, notices=[notice])
    result = ModeResult(local)
    remote = remote_slices(shared, shared.selected.slices)
    may_attach = (
        shared.objects and shared.mode != "RemoteOnly" and has_endpoints_to_copy(shared.imported)
    )
    if may_attach and not shared.reexported:
        _attach(shared, remote, result)
    else:
        _override(shared, remote, result)
    if may_attach and shared.reexported and not shared.local.overridden:
        message = (
            f"no slices are attached to the Service {shared.name}, as they would be exported "
            "again with it; use the DNS override, or stop exporting it from this cluster"
        )
        result.notices.append(Notice("WouldExportAgain", message))
    return result


def _why_shadowed(shared: SharedName) -> Notice | None:
    service = f"the Service {shared.name}"
    if shared.local.claimed:
        message = f"{service} belongs to a Karmada MultiClusterService, and is left alone"
        return Notice("ClaimedByKarmada", message)
    if shared.local.external_name:
        return Notice("ExternalName", f"{service} is an alias; delete it to use the import")
    if shared.mode == "LocalOnly":
        return Notice("Shadowed", f"{service} has the name; an ImportPolicy can share it")
    return None


def remote_slices(shared: SharedName, slices: tuple[Slice, ...]) -> tuple[Slice, ...]:
    """The import's slices without this cluster's endpoints, which an exported Service adds."""
    own = {member.address for each in shared.local_slices for member in each.endpoints}
    own.update(shared.local.addresses)
    return tuple(
        replace(each, endpoints=tuple(e for e in each.endpoints if e.address not in own))
        for each in slices
        if each.cluster not in shared.own_clusters
    )


def _remote_serves(shared: SharedName) -> bool:
    return shared.mode != "LocalFirst" or not ready_addresses(shared.local_slices)


def _attach(shared: SharedName, remote: tuple[Slice, ...], result: ModeResult) -> None:
    ours, theirs = port_names(shared.local.traits.ports), port_names(shared.imported.traits.ports)
    if missing := [p for p in shared.local.traits.ports if (p.name, p.protocol) not in theirs]:
        result.notices.append(_mismatch(shared, missing, "name"))
    if _remote_serves(shared):
        result.attached = tuple(e for e in remote if not ours or ours & port_names(e.ports))
    if result.target.members is not None:
        withheld = tuple(each for _, each in shared.selected.withheld if _remote_serves(shared))
        members = result.target.members + result.attached
        result.target = ServiceTarget(members=members, withheld=remote_slices(shared, withheld))


def _override(shared: SharedName, remote: tuple[Slice, ...], result: ModeResult) -> None:
    result.needs_override = True
    imported, ports = shared.imported, shared.local.traits.ports
    numbers = {(port.port, port.protocol) for port in imported.traits.ports}
    missing = [port for port in ports if numbers and (port.port, port.protocol) not in numbers]
    if missing:
        result.notices.append(_mismatch(shared, missing, "number"))
    if (missing and len(missing) == len(ports)) or not _remote_serves(shared):
        return
    if shared.mode != "RemoteOnly" and imported.slices and not ready_addresses(remote):
        return
    if shared.local.traits.headless:
        local = () if shared.mode == "RemoteOnly" else result.target.members or ()
        result.target = ServiceTarget(
            () if imported.slices else imported.addresses,
            members=local + remote,
            withheld=remote_slices(shared, tuple(each for _, each in shared.selected.withheld)),
        )
        return
    addresses, covers_local = _remote_addresses(shared, remote, result)
    local_is_down = shared.local_slices and not ready_addresses(shared.local_slices)
    keeps_local = shared.mode == "LocalAndRemote" and not covers_local and not local_is_down
    if keeps_local or (shared.mode != "RemoteOnly" and not addresses):
        addresses += shared.local.addresses
    result.target = ServiceTarget(addresses, ports)


def _remote_addresses(
    shared: SharedName, remote: tuple[Slice, ...], result: ModeResult
) -> tuple[tuple[str, ...], bool]:
    """The addresses that reach the other clusters, and whether they also reach this one."""
    imported = shared.imported
    if imported.slices:
        others = remote_slices(shared, imported.slices)
        covers_local = ready_addresses(imported.slices) != ready_addresses(others)
    else:
        covers_local = shared.exported
    if shared.mode == "RemoteOnly" and shared.objects and has_endpoints_to_copy(imported):
        result.second = remote
        if shared.second_addresses:
            return shared.second_addresses, False
    if not imported.addresses:
        return () if imported.awaits_address else ready_addresses(remote), False
    if shared.mode != "RemoteOnly" or not covers_local:
        return imported.addresses, covers_local
    if imported.slices and listens_on_service_ports(imported.traits.ports, remote):
        return ready_addresses(remote), False
    message = (
        f"the address of the import {shared.name} leads to this cluster's endpoints too; turn on "
        "multicluster.objects for a second Service, or stop exporting from this cluster"
    )
    result.notices.append(Notice("IncludesLocalEndpoints", message))
    return imported.addresses, True


def _mismatch(shared: SharedName, missing: list[Port], by: str) -> Notice:
    def listed(ports: Sequence[Port]) -> str:
        return ", ".join(f"{p.name or '(unnamed)'} {p.port}/{p.protocol}" for p in ports) or "none"

    offered = listed(shared.imported.traits.ports)
    problem = f"the Service {shared.name} has {listed(missing)}, but the import has {offered}"
    remedy = f"give each port the same {by} and protocol everywhere"
    return Notice("PortMismatch", f"{problem}; {remedy}")
