"""Plans GslbResolvers, delegations, and the removal of dead ResolverInfos.

These objects are few, so all of them are planned again each time.
"""

from collections.abc import Collection, Iterator, Sequence

from gslbdns.config.schema import Config
from gslbdns.controller.kinds import DEPLOYMENT, RESOLVER, RESOLVER_INFO
from gslbdns.controller.plan import Plan
from gslbdns.controller.planners import resolvers
from gslbdns.controller.planners.external_dns import delegation_key, plan_delegations
from gslbdns.controller.planners.replicas import ReplicaStates, ResolverInfo
from gslbdns.controller.planners.resolvers import DeclaredResolver, GslbResolver, plan_status
from gslbdns.controller.planners.workload import plan_workload, workload_key
from gslbdns.controller.writing.backlog import Plans
from gslbdns.kube.kinds import DNS_ENDPOINT, is_kind, key_for
from gslbdns.kube.objects.parsing import ParsedChange, Parser
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import GroupKind, Key, Kind

PARSERS: dict[GroupKind, Parser] = {
    RESOLVER.group_kind: resolvers.parse_resolver,
    RESOLVER_INFO.group_kind: lambda raw: raw.foreign(None, ResolverInfo),
}


class InstallationPlanner:
    def __init__(self, plans: Plans, namespace: str) -> None:
        self.replica_states = ReplicaStates()
        self.declared: tuple[DeclaredResolver, ...] = ()
        """The declared resolvers, with the ready ones first."""
        self.faults: Sequence[Fault] = ()
        self._plans = plans
        self._namespace = namespace
        self._resolvers: dict[str, GslbResolver] = {}
        self._delegations: set[Key] = set()

    def accept(self, changes: Sequence[ParsedChange], now: float) -> None:
        for change in changes:
            key, value = change.key, change.value
            if key.namespace != self._namespace:
                continue
            if is_kind(key, RESOLVER_INFO):
                self.replica_states.accept(change, now)
            elif isinstance(value, GslbResolver):
                self._resolvers[key.name] = value
            elif is_kind(key, RESOLVER):
                self._resolvers.pop(key.name, None)
            elif is_kind(key, DNS_ENDPOINT):
                (self._delegations.add if change.metadata else self._delegations.discard)(key)

    def plan_delegations(self, config: Config, addresses: Sequence[str]) -> None:
        """Never deletes a DNSEndpoint, which could remove a delegation that other clusters need."""
        enabled = config.controller.external_dns.enabled
        zones = [zone for zone in config.zones if zone.parent and enabled]
        plans = plan_delegations(config, zones, addresses)
        self._plans.set(DNS_ENDPOINT, plans)
        unused = self._delegations - {delegation_key(config, zone) for zone in zones}
        self.faults = [
            Fault(str(key), "it is no longer kept up", "delete it, once no cluster needs it")
            for key in sorted(unused)
            if self._plans.owns(key)
        ] + [
            Fault(str(plan.key), "it was not made by gslbdns", "delete it to have it replaced")
            for plan in plans
            if plan.key in self._delegations and not self._plans.owns(plan.key)
        ]

    def plan_resolvers(
        self, config: Config, installed: Collection[Kind], demand: Collection[str], now: float
    ) -> None:
        """`installed`: the kinds whose CRDs exist. `demand`: the resolvers that a Gslb needs."""
        self._plans.take_changed()  # Discarded, since everything is planned again.
        self._plans.set(RESOLVER_INFO, self.replica_states.removals(now))
        alive = self.replica_states.alive(now)
        name, declared = config.controller.resolver, dict(self._resolvers)
        plans: list[Plan] = [resolvers.plan_installed(config)] if RESOLVER in installed else []
        if name in declared and self._plans.owns(key_for(RESOLVER, self._namespace, name)):
            plans.append(plan_status(self._namespace, declared.pop(name), alive, None))
        refused = resolvers.refusals(config, declared.values())
        accepted = [each for _, each in sorted(declared.items()) if each.name not in refused]
        for resolver in accepted:
            plans += self._plan_declared(config, resolver, alive, resolver.name in demand)
        for other, notice in refused.items():
            plans.append(plan_status(self._namespace, declared[other], alive, notice))
        self._plans.set(RESOLVER, plans)
        # A running resolver writes the status of its zones' Gslbs, even if its spec has changed.
        ready = (each for each in alive if each.info.ready)
        running = {(each.resolver, each.info.zones) for each in ready if each.resolver != name}
        self.declared = (
            *(DeclaredResolver(*each, ready=True) for each in sorted(running)),
            *(DeclaredResolver(each.name, each.zones, ready=False) for each in accepted),
        )

    def _plan_declared(
        self, config: Config, resolver: GslbResolver, alive: Sequence[ResolverInfo], needed: bool
    ) -> Iterator[Plan]:
        # A resolver outlives its last Gslb, as the parent zone has its load balancer's address.
        running = self._plans.owns(workload_key(DEPLOYMENT, config, resolver))
        problem: Notice | None = Notice("NoGslb", "it starts with the first Gslb under its zones")
        if (pod_config := config.controller.resolvers) and (needed or running):
            workload = plan_workload(config, pod_config, resolver)
            yield from workload
            problem = next(filter(None, (self._plans.problem(p.key) for p in workload)), None)
        yield plan_status(self._namespace, resolver, alive, problem)
