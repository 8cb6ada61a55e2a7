"""GslbResolvers: the installed one, shown; and those that an operator declares."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import field

from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.config.section import Address, Endpoint, Section, Tag
from gslbdns.controller.kinds import RESOLVER
from gslbdns.controller.plan import Owned, Plan, Status, condition
from gslbdns.controller.planners.replicas import ResolverInfo
from gslbdns.controller.planners.zones import zone_faults
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import FaultError, Notice
from gslbdns.model.names import canonical_tag, is_within
from gslbdns.model.value import Value


class ResolverServiceSpec(Section, frozen=True):
    type: Literal["LoadBalancer", "NodePort", "ClusterIP"] = "LoadBalancer"
    annotations: dict[str, str] = field(default_factory=dict)


class FleetSpec(Section, frozen=True):
    secret_name: str
    peers: dict[Tag, tuple[Endpoint, ...]] = field(default_factory=dict)


class ResolverSpec(Section, frozen=True):
    installed: bool = False
    zones: tuple[ZoneConfig, ...] = ()
    replicas: int = 2
    addresses: tuple[Address, ...] = ()
    service: ResolverServiceSpec = ResolverServiceSpec()
    fleet: FleetSpec | None = None


class Resolver(Value, frozen=True):
    """A GslbResolver object."""

    name: str
    uid: str = ""
    generation: int = 0
    created: str = ""
    spec: ResolverSpec = ResolverSpec()
    invalid: str = ""

    @property
    def zones(self) -> tuple[str, ...]:
        return tuple(zone.name for zone in self.spec.zones)


class Declared(Value, frozen=True):
    """A declared resolver that runs, or may."""

    name: str
    zones: tuple[str, ...]
    ready: bool


def parse_resolver(raw: RawObject) -> Resolver | None:
    name, metadata, spec, invalid = raw.key.name, raw.metadata, ResolverSpec(), ""
    if metadata.deletion_timestamp:
        return None
    try:
        canonical_tag(name)
        spec = convert(
            raw.object.get("spec"), ResolverSpec, name, at=("spec",), ignore_unknown=True
        )
    except (FaultError, ValueError) as error:
        invalid = str(error)
    return Resolver(name, metadata.uid, metadata.generation, metadata.created, spec, invalid)


def refusals(config: Config, declared: Iterable[Resolver]) -> dict[str, Notice]:
    """Why some declared resolvers cannot run. No name has two resolvers: the older one keeps it."""
    refused: dict[str, Notice] = {}
    taken = {zone.name: config.controller.resolver for zone in config.zones}
    for resolver in sorted(declared, key=lambda each: (each.created, each.name)):
        if notice := _refusal(config, resolver, taken):
            refused[resolver.name] = notice
        else:
            taken |= dict.fromkeys(resolver.zones, resolver.name)
    return refused


def _refusal(config: Config, resolver: Resolver, taken: Mapping[str, str]) -> Notice | None:
    if resolver.spec.installed:
        message = "no running installation has this name; delete it, or set controller.resolver"
        return Notice("NotInstalled", message)
    if resolver.name == config.controller.resolver:
        return Notice("NameTaken", "the installed resolver has this name; choose another")
    if config.controller.resolvers is None:
        return Notice("Disabled", "declared resolvers are off; set controller.resolvers.image")
    if resolver.invalid:
        return Notice("InvalidSpec", resolver.invalid)
    if faults := zone_faults(config, resolver.spec.zones, "spec.zones"):
        return Notice("InvalidSpec", str(faults[0]))
    for zone in resolver.zones:
        for other, holder in taken.items():
            if is_within(zone, other) or is_within(other, zone):
                message = f"{zone} overlaps {other} of the resolver {holder}; choose another zone"
                return Notice("ZoneTaken", message)
    return None


def holds(zones: Sequence[str], host: str) -> bool:
    return any(is_within(host, zone) for zone in zones)


def holds_all(zones: Sequence[str], hosts: Sequence[str]) -> bool:
    """Whether a Gslb is a declared resolver's. Both deployments can tell, so they never fight."""
    return bool(hosts) and all(holds(zones, host) for host in hosts)


def plan_installed(config: Config) -> Plan:
    zones = [{"name": z.name} | ({"parent": z.parent} if z.parent else {}) for z in config.zones]
    key = key_for(RESOLVER, config.namespace, config.controller.resolver)
    return Owned(RESOLVER, key, {"spec": {"installed": True, "zones": zones}})


def plan_status(
    namespace: str, resolver: Resolver, members: Sequence[ResolverInfo], problem: Notice | None
) -> Plan:
    own = [member.info for member in members if member.resolver == resolver.name]
    ready = sum(info.ready for info in own)
    if problem is None and not ready:
        problem = Notice("NoReadyReplica", "no replica is ready; see its pods and ResolverInfos")
    peers = dict(sorted((peer.cluster, peer.heard) for info in own for peer in info.peers))
    reason, message = (problem.reason, problem.message) if problem else ("Serving", "")
    status = {
        "observedGeneration": resolver.generation,
        "zones": resolver.zones,
        "addresses": sorted({address for info in own for address in info.addresses}),
        "peers": [{"cluster": cluster, "heard": heard} for cluster, heard in peers.items()],
        "replicas": len(own),
        "readyReplicas": ready,
        "conditions": [condition("Ready", not problem, reason, message, resolver.generation)],
    }
    return Status(RESOLVER, key_for(RESOLVER, namespace, resolver.name), status)
