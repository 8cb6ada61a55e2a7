"""GslbResolvers: the one that describes this installation, and those that an operator declares."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import field

from gslbdns.config.consistency import zone_faults
from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.config.section import Address, Endpoint, Section, Tag
from gslbdns.controller.kinds import RESOLVER
from gslbdns.controller.plan import Owned, Plan, Status, condition
from gslbdns.controller.planners.replicas import ResolverInfo
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import key_for
from gslbdns.kube.objects.metadata import Metadata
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


class GslbResolver(Value, frozen=True):
    name: str
    metadata: Metadata
    spec: ResolverSpec = ResolverSpec()
    invalid: str = ""

    @property
    def zones(self) -> tuple[str, ...]:
        return tuple(zone.name for zone in self.spec.zones)


class DeclaredResolver(Value, frozen=True):
    """A declared resolver that is running, or is accepted and may start."""

    name: str
    zones: tuple[str, ...]
    ready: bool


def parse_resolver(raw: RawObject) -> GslbResolver | None:
    if raw.metadata.deletion_timestamp:
        return None
    name, value = raw.key.name, raw.object.get("spec")
    try:
        canonical_tag(name)
        spec = convert(value, ResolverSpec, name, at=("spec",), ignore_unknown=True)
    except (FaultError, ValueError) as error:
        return GslbResolver(name, raw.metadata, invalid=str(error))
    return GslbResolver(name, raw.metadata, spec)


def refusals(config: Config, declared: Iterable[GslbResolver]) -> dict[str, Notice]:
    """Why some declared resolvers cannot run. If two have overlapping zones, the older one wins."""
    refused: dict[str, Notice] = {}
    taken = {zone.name: config.controller.resolver for zone in config.zones}
    for resolver in sorted(declared, key=lambda each: (each.metadata.created, each.name)):
        if notice := _refusal(config, resolver, taken):
            refused[resolver.name] = notice
        else:
            taken |= dict.fromkeys(resolver.zones, resolver.name)
    return refused


def _refusal(config: Config, resolver: GslbResolver, taken: Mapping[str, str]) -> Notice | None:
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
        for other, owner in taken.items():
            if is_within(zone, other) or is_within(other, zone):
                message = f"{zone} overlaps {other} of the resolver {owner}; choose another zone"
                return Notice("ZoneTaken", message)
    return None


def any_in_zones(zones: Sequence[str], hosts: Iterable[str]) -> bool:
    return any(is_within(host, zone) for host in hosts for zone in zones)


def all_in_zones(zones: Sequence[str], hosts: Sequence[str]) -> bool:
    """Whether a declared resolver owns a Gslb. Both deployments use this rule, so they agree."""
    return bool(hosts) and all(any_in_zones(zones, [host]) for host in hosts)


def plan_installed(config: Config) -> Plan:
    zones = [{"name": z.name} | ({"parent": z.parent} if z.parent else {}) for z in config.zones]
    key = key_for(RESOLVER, config.namespace, config.controller.resolver)
    return Owned(RESOLVER, key, {"spec": {"installed": True, "zones": zones}})


def plan_status(
    namespace: str, resolver: GslbResolver, replicas: Sequence[ResolverInfo], problem: Notice | None
) -> Plan:
    own = [replica.info for replica in replicas if replica.resolver == resolver.name]
    ready = sum(info.ready for info in own)
    if problem is None and not ready:
        problem = Notice("NoReadyReplica", "no replica is ready; see its pods and ResolverInfos")
    peers = dict(sorted((peer.cluster, peer.heard) for info in own for peer in info.peers))
    generation = resolver.metadata.generation
    reason, message = (problem.reason, problem.message) if problem else ("Serving", "")
    status = {
        "observedGeneration": generation,
        "zones": resolver.zones,
        "addresses": sorted({address for info in own for address in info.addresses}),
        "peers": [{"cluster": cluster, "heard": heard} for cluster, heard in peers.items()],
        "replicas": len(own),
        "readyReplicas": ready,
        "conditions": [condition("Ready", not problem, reason, message, generation)],
    }
    return Status(RESOLVER, key_for(RESOLVER, namespace, resolver.name), status)
