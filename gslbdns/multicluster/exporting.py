"""A ServiceExport and its Service, as an entry for the other clusters."""

from collections.abc import Mapping

from msgspec.structs import replace

from gslbdns.config.multicluster import MulticlusterConfig
from gslbdns.model.export import Export, Member, Slice
from gslbdns.model.fault import Notice
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.objects import ClusterService, Name, ServiceExport, ready_addresses
from gslbdns.multicluster.producers import short_hash

MAX_ENDPOINTS = 10_000
"""Of one export, whose entry must fit a frame of the fleet link. The rest stay at home."""


def make_export(
    inventory: Inventory,
    name: Name,
    wish: ServiceExport,
    cluster: str,
    config: MulticlusterConfig,
    resolved: Mapping[str, tuple[str, ...]],
) -> tuple[Export | None, Notice | None]:
    """The entry, and what keeps it from being whole. Without an entry the export is invalid."""
    service = inventory.local_service(name)
    if service is None or service.owner:
        return None, Notice("NoService", f"there is no Service {name} of this cluster's own")
    if service.external_name:
        return None, Notice("InvalidServiceType", "an ExternalName Service cannot be exported")
    traits = replace(service.traits, labels=wish.labels, annotations=wish.annotations)
    export = Export(*name, wish.created, traits)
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
    room, carried, notice = MAX_ENDPOINTS, [], None
    for each in slices:
        ready = tuple(member for member in each.endpoints if member.ready)
        carried.append(replace(each, endpoints=ready[:room]))
        if len(ready) > room:
            message = f"only {MAX_ENDPOINTS} endpoints are exported; split the Service"
            notice = Notice("Failed", message)
        room -= len(carried[-1].endpoints)
    return replace(export, slices=tuple(carried)), notice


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
    carried = []
    for family in ("IPv4", "IPv6"):
        if found := sorted(each for each in addresses if (":" in each) == (family == "IPv6")):
            members = tuple(map(Member, found)) if serving else ()
            carried.append(Slice("balancer", "", family, service.traits.ports, members))
    traits = replace(export.traits, families=tuple(each.family for each in carried))
    return replace(export, traits=traits, slices=tuple(carried)), None
