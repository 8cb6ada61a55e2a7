"""Merges several clusters' exports into one import, by the conflict rules of KEP-1645."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from gslbdns.model.export import Export, Port, ServiceProperties, Slice
from gslbdns.model.fault import Notice
from gslbdns.model.value import Value
from gslbdns.multicluster.objects import age_order
from gslbdns.multicluster.producers import ImportedService

_PROPERTIES: dict[str, Callable[[ServiceProperties], object]] = {
    "TypeConflict": lambda traits: traits.headless,
    "PortConflict": lambda traits: set(traits.ports),
    "SessionAffinityConflict": lambda traits: traits.session_affinity,
    "SessionAffinityConfigConflict": lambda traits: traits.affinity_seconds,
    "InternalTrafficPolicyConflict": lambda traits: traits.internal_traffic_policy or "Cluster",
    "TrafficDistributionConflict": lambda traits: traits.traffic_distribution,
    "IPFamilyConflict": lambda traits: set(traits.families or ("IPv4",)),
    "LabelsConflict": lambda traits: traits.labels,
    "AnnotationsConflict": lambda traits: traits.annotations,
}


class ExportConflict(Value, frozen=True):
    reasons: tuple[str, ...]
    message: str

    @property
    def notice(self) -> Notice:
        """A condition has only one reason, so several are joined with commas."""
        return Notice(",".join(self.reasons), self.message)


def merge(exports: Mapping[str, Export]) -> tuple[ImportedService, ExportConflict | None]:
    """The import, and the conflict if there is one. The oldest export wins, then the lowest tag."""
    order = sorted(exports, key=lambda cluster: (age_order(exports[cluster].created), cluster))
    oldest = exports[order[0]].traits
    ports = _union([port for cluster in order for port in exports[cluster].traits.ports])
    slices = tuple(
        each for cluster in sorted(order) for each in _exposed_slices(exports[cluster], ports)
    )
    imported = ImportedService(
        "gslbdns", replace(oldest, ports=ports), (), slices, tuple(sorted(order))
    )
    conflicts = {
        reason: differing
        for reason, read in _PROPERTIES.items()
        if (differing := [c for c in order if read(exports[c].traits) != read(oldest)])
    }
    if not conflicts:
        return imported, None
    details = "; ".join(
        f"{reason} with {', '.join(others)}" for reason, others in conflicts.items()
    )
    message = f"the oldest export, in {order[0]}, wins ({details}); make the Services alike"
    return imported, ExportConflict(tuple(conflicts), message)


def _union(ports: list[Port]) -> tuple[Port, ...]:
    """A later port is dropped if one Service could not have both it and an earlier one."""
    united: list[Port] = []
    for port in ports:
        if not any(_collide(port, other) for other in united):
            united.append(port)
    return tuple(united)


def _collide(one: Port, other: Port) -> bool:
    same_number = (one.port, one.protocol) == (other.port, other.protocol)
    return same_number or one.name == other.name or not (one.name and other.name)


def _exposed_slices(export: Export, ports: tuple[Port, ...]) -> list[Slice]:
    """The export's slices, each with only the ports of the import that its cluster exposes."""
    if export.traits.ports == ports:
        return list(export.slices)
    united = {(port.port, port.protocol): port.name for port in ports}
    renamed = {
        port.name: united[port.port, port.protocol]
        for port in export.traits.ports
        if (port.port, port.protocol) in united
    }
    if export.traits.ports and not renamed:
        return []
    return [
        replace(
            each,
            ports=tuple(replace(p, name=renamed[p.name]) for p in each.ports if p.name in renamed),
        )
        for each in export.slices
    ]
