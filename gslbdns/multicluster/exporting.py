"""Turns a ServiceExport and its Service into an entry for the fleet, and into a status."""

from collections.abc import Mapping

from msgspec.structs import replace

from gslbdns.config.multicluster import MulticlusterConfig
from gslbdns.controller.plan import Status, condition
from gslbdns.kube.kinds import key_for
from gslbdns.model.export import Export, Member, Slice
from gslbdns.model.fault import Notice
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.kinds import MESSAGE_PREFIX, SERVICE_EXPORT
from gslbdns.multicluster.objects import (
    ClusterService,
    Name,
    family_of,
    ready_addresses,
    short_hash,
)

MAX_ENDPOINTS = 10_000
"""The limit for one export, whose entry must fit a frame of the fleet protocol."""


def make_export(
    inventory: Inventory,
    name: Name,
    cluster: str,
    config: MulticlusterConfig,
    resolved: Mapping[str, tuple[str, ...]],
) -> tuple[Export | None, Notice | None]:
    """The entry, or None if the export is invalid, and a notice of anything left out."""
    service = inventory.local_service(name)
    if service is None or service.owner:
        return None, Notice("NoService", f"there is no Service {name} of this cluster's own")
    if service.external_name:
        return None, Notice("InvalidServiceType", "an ExternalName Service cannot be exported")
    source = inventory.exports.objects[name]
    traits = replace(service.traits, labels=source.labels, annotations=source.annotations)
    export = Export(*name, source.created, traits)
    slices = inventory.local_slices(name)
    if config.network == "Flat":
        export, notice = _with_pods(export, slices)
    elif traits.headless:
        message = "a headless Service has no load balancer; it needs multicluster.network: Flat"
        return None, Notice("InvalidServiceType", message)
    else:
        export, notice = _with_balancers(export, service, slices, resolved)
    labelled = tuple(
        replace(each, name=short_hash(cluster, name.name, each.name, each.family), cluster=cluster)
        for each in export.slices
    )
    return replace(export, slices=labelled), notice


def _with_pods(export: Export, slices: tuple[Slice, ...]) -> tuple[Export, Notice | None]:
    remaining, exported, notice = MAX_ENDPOINTS, [], None
    for each in slices:
        ready = tuple(member for member in each.endpoints if member.ready)
        exported.append(replace(each, endpoints=ready[:remaining]))
        if len(ready) > remaining:
            message = f"only {MAX_ENDPOINTS} endpoints are exported; split the Service"
            notice = Notice("Failed", message)
        remaining -= len(exported[-1].endpoints)
    return replace(export, slices=tuple(exported)), notice


def _with_balancers(
    export: Export,
    service: ClusterService,
    slices: tuple[Slice, ...],
    resolved: Mapping[str, tuple[str, ...]],
) -> tuple[Export, Notice | None]:
    hostnames = service.balancer_hostnames
    addresses = {*service.balancers, *(a for each in hostnames for a in resolved.get(each, ()))}
    serving = bool(ready_addresses(slices))
    if not addresses:
        message = "the Service has no load-balancer address yet; it must be of type LoadBalancer"
        unresolved = serving and any(each not in resolved for each in hostnames)
        return replace(export, unresolved=unresolved), Notice("Pending", message)
    exported = []
    for family in ("IPv4", "IPv6"):
        if found := sorted(each for each in addresses if family_of(each) == family):
            members = tuple(map(Member, found)) if serving else ()
            exported.append(Slice("balancer", "", family, service.traits.ports, members))
    traits = replace(export.traits, families=tuple(each.family for each in exported))
    return replace(export, traits=traits, slices=tuple(exported)), None


def export_status(
    name: Name, generation: int, valid: bool, problem: Notice | None, conflict: Notice | None
) -> Status:
    validity = Notice("Valid", "the Service can be exported")
    if problem and not valid:
        validity, problem = problem, Notice("Failed", problem.message)
    states = [
        ("Valid", valid, validity),
        ("Ready", not problem, problem or Notice("Exported", "it is offered to the fleet")),
        ("Conflict", bool(conflict), conflict or Notice("NoConflicts", "the exports agree")),
    ]
    conditions = [
        condition(kind, status, notice.reason, MESSAGE_PREFIX + notice.message, generation)
        for kind, status, notice in states
    ]
    return Status(SERVICE_EXPORT, key_for(SERVICE_EXPORT, *name), {"conditions": conditions})
