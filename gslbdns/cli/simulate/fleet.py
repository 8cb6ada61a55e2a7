"""The fleet as it is, and as a proposed change would leave it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from gslbdns.cli.simulate.configs import configs_for
from gslbdns.cli.simulate.inputs import InputBuilder, Part, StandIns
from gslbdns.cli.simulate.sources import Objects, Source, with_own_directory
from gslbdns.documents.fields import quote
from gslbdns.kube.kinds import ENDPOINT_SLICE, is_kind
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Change

_ADDRESSED_KINDS = ("Ingress", "Gateway")
_SERVER_FIELDS = ("uid", "creationTimestamp")


@dataclass(frozen=True)
class SimulatedFleet:
    """Every cluster's part."""

    parts: dict[str, Part]
    stand_ins: StandIns
    assumed: list[str]
    zones_assumed: bool
    """The zones are top-level domains, so a name that they lack may well exist."""

    @property
    def hosts(self) -> set[str]:
        return {host for part in self.parts.values() for host in part.claims}

    @property
    def targets(self) -> set[str]:
        claims = (claim for part in self.parts.values() for claim in part.claims.values())
        return {target.name for claim in claims for target in claim.targets} - self.parts.keys()


def produce(
    sources: Mapping[str, Source],
    applied: Mapping[str, Source],
    replaced: Mapping[str, Source],
    zones: Sequence[str] = (),
    *,
    assume: bool = True,
) -> list[SimulatedFleet]:
    """The present one, and then the proposed one if there is a change."""
    versions = [sources]
    if applied or replaced:
        versions.append(_proposed(sources, applied, replaced))
    stand_ins = StandIns()
    builders: dict[str, InputBuilder] = {}
    fleets: list[SimulatedFleet] = []
    for version in versions:
        configs, assumed, zones_assumed = configs_for(version, zones)
        parts = {}
        for tag, source in version.items():
            objects = source.objects or {}
            observed: Objects = {}
            hosts: Collection[str] | None = ()
            if source.observed or not assume:
                observed, hosts = objects, None
            elif tag in sources and sources[tag].observed:
                observed, before = sources[tag].objects or {}, fleets[0].parts[tag]
                # A host that moves to a new ingress will get that one's address.
                moves = any(map(_gets_address, (objects[k] for k in objects.keys() - observed)))
                hosts = before.addressless if moves else before.claims
            builder = builders.setdefault(tag, InputBuilder(configs[tag], stand_ins))
            parts[tag] = builder.part(configs[tag], objects, observed, hosts)
            assumed += parts[tag].assumed
        fleets.append(SimulatedFleet(parts, stand_ins, assumed, zones_assumed))
    return fleets


def _proposed(
    sources: Mapping[str, Source], applied: Mapping[str, Source], replaced: Mapping[str, Source]
) -> dict[str, Source]:
    proposed = dict(sources)
    changes = [(tag, with_own_directory(change), True) for tag, change in replaced.items()]
    for tag, change, whole in (*changes, *((tag, each, False) for tag, each in applied.items())):
        if tag not in proposed and not change.config:
            remedy = f"use {', '.join(sources)}, or give a new cluster's config file too"
            raise FaultError(Fault("the change", f"there is no cluster {quote(tag)}", remedy))
        if not (change.config or change.objects or whole):
            raise FaultError(Fault("the change", f"it holds no object for {tag}", "check its path"))
        source = proposed.get(tag, Source())
        old, objects = source.objects or {}, change.objects
        if objects is not None and not change.observed:
            # The cluster writes the slices, so a whole new set of manifests does not end them.
            kept = {
                key: each
                for key, each in old.items()
                if not whole or (source.observed and is_kind(key, ENDPOINT_SLICE))
            }
            objects = kept | {key: _applied(old.get(key), new) for key, new in objects.items()}
        observed = source.observed if objects is None else change.observed
        proposed[tag] = Source(
            change.config or source.config, old if objects is None else objects, observed
        )
    return dict(sorted(proposed.items()))


def _applied(old: Change | None, new: Change) -> Change:
    """An object keeps its age and its status."""
    if old is None or old.object is None or new.object is None:
        return new
    metadata = old.object["metadata"]
    kept = {name: metadata[name] for name in _SERVER_FIELDS if metadata.get(name)}
    # `kubectl create --dry-run` writes an empty status, which says nothing.
    status = new.object.get("status")
    if status in (None, {}, {"loadBalancer": {}}):
        status = old.object.get("status") or {}
    merged = new.object | {"metadata": new.object["metadata"] | kept, "status": status}
    return new._replace(object=merged)


def _gets_address(change: Change) -> bool:
    spec = (change.object or {}).get("spec")
    is_balancer = isinstance(spec, dict) and spec.get("type") == "LoadBalancer"
    return is_balancer or change.key.kind in _ADDRESSED_KINDS
