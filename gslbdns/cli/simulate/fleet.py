"""Builds the inputs of the current fleet, and of the fleet after a proposed change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gslbdns.cli.simulate.configs import configs_for
from gslbdns.cli.simulate.inputs import ClusterInputs, InputBuilder, Placeholders
from gslbdns.cli.simulate.sources import ClusterSource, Objects, Sources, with_own_directory
from gslbdns.documents.fields import quote
from gslbdns.kube.kinds import ENDPOINT_SLICE, is_kind
from gslbdns.model.entries import RoundTrip, RoundTrips
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Change

_ADDRESSED_KINDS = ("Ingress", "Gateway")
_SERVER_FIELDS = ("uid", "creationTimestamp")


@dataclass(frozen=True)
class SimulatedFleet:
    clusters: dict[str, ClusterInputs]
    placeholders: Placeholders
    assumed: list[str]
    zones_assumed: bool
    """No zone was given and top-level domains are used, so NXDOMAIN cannot be trusted."""
    round_trips: Mapping[str, RoundTrips] = field(default_factory=dict)
    """By cluster."""

    @property
    def hosts(self) -> set[str]:
        return {host for cluster in self.clusters.values() for host in cluster.claims}


def build_fleets(
    sources: Sources,
    applied: Sources,
    replaced: Sources,
    zones: Sequence[str],
    *,
    assume: bool,
    round_trips: Sequence[tuple[str, RoundTrip]],
) -> list[SimulatedFleet]:
    """Returns the current fleet, followed by the proposed one if a change is given."""
    versions = [sources]
    if applied or replaced:
        versions.append(_proposed(sources, applied, replaced))
    placeholders = Placeholders()
    builders: dict[str, InputBuilder] = {}
    fleets: list[SimulatedFleet] = []
    for version in versions:
        configs, assumed, zones_assumed = configs_for(version, zones)
        clusters = {}
        for tag, source in version.items():
            objects = source.objects or {}
            observed: Objects = {}
            hosts: Collection[str] | None = ()
            if source.observed or not assume:
                observed, hosts = objects, None
            elif tag in sources and sources[tag].observed:
                observed, before = sources[tag].objects or {}, fleets[0].clusters[tag]
                # A host that moves to a new ingress will get that ingress's address.
                moves = any(map(_gets_address, (objects[k] for k in objects.keys() - observed)))
                hosts = before.addressless if moves else before.claims
            builder = builders.setdefault(tag, InputBuilder(configs[tag], placeholders))
            clusters[tag] = builder.build(configs[tag], objects, observed, hosts)
            assumed += clusters[tag].assumed
        policies = [claim.policy for each in clusters.values() for claim in each.claims.values()]
        if any(policy.exclusive for policy in policies):
            assumed.append("each exclusive host starts with its primary as the active site")
        if not round_trips and any(policy.strategy == "latency" for policy in policies):
            assumed.append("no --round-trip; no cluster has measured a client network")
        measured = {
            tag: RoundTrips(tuple(r for t, r in round_trips if t == tag)) for tag in clusters
        }
        fleets.append(SimulatedFleet(clusters, placeholders, assumed, zones_assumed, measured))
    if unknown := sorted({tag for tag, _ in round_trips} - fleets[-1].clusters.keys()):
        problem = f"there is no cluster {quote(unknown[0])}"
        raise FaultError(Fault("--round-trip", problem, f"use {', '.join(sources)}"))
    return fleets


def _proposed(sources: Sources, applied: Sources, replaced: Sources) -> Sources:
    proposed = dict(sources)
    changes = [(tag, with_own_directory(change), True) for tag, change in replaced.items()]
    changes += ((tag, change, False) for tag, change in applied.items())
    for tag, change, replaces in changes:
        if tag not in proposed and not change.config:
            remedy = f"use {', '.join(sources)}, or give a new cluster's config file too"
            raise FaultError(Fault("the change", f"there is no cluster {quote(tag)}", remedy))
        if not (change.config or change.objects or replaces):
            raise FaultError(Fault("the change", f"it holds no object for {tag}", "check its path"))
        source = proposed.get(tag, ClusterSource())
        old, objects = source.objects or {}, change.objects
        if objects is not None and not change.observed:
            # EndpointSlices are written by the cluster, so they survive a `--replace`.
            kept = {
                key: each
                for key, each in old.items()
                if not replaces or (source.observed and is_kind(key, ENDPOINT_SLICE))
            }
            objects = kept | {key: _applied(old.get(key), new) for key, new in objects.items()}
        observed = source.observed if objects is None else change.observed
        proposed[tag] = ClusterSource(
            change.config or source.config, old if objects is None else objects, observed
        )
    return dict(sorted(proposed.items()))


def _applied(old: Change | None, new: Change) -> Change:
    """Imitate `kubectl apply`: an existing object keeps its uid, creation time and status."""
    if old is None or old.object is None or new.object is None:
        return new
    metadata = old.object["metadata"]
    kept = {name: metadata[name] for name in _SERVER_FIELDS if metadata.get(name)}
    # `kubectl create --dry-run` writes an empty status, which must not erase the real one.
    status = new.object.get("status")
    if status in (None, {}, {"loadBalancer": {}}):
        status = old.object.get("status") or {}
    merged = new.object | {"metadata": new.object["metadata"] | kept, "status": status}
    return new._replace(object=merged)


def _gets_address(change: Change) -> bool:
    spec = (change.object or {}).get("spec")
    is_balancer = isinstance(spec, dict) and spec.get("type") == "LoadBalancer"
    return is_balancer or change.key.kind in _ADDRESSED_KINDS
