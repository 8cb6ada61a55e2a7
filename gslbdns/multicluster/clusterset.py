"""Reconciles records, plans and exports with the objects and the peers, one name at a time."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from gslbdns.config.multicluster import CLUSTERSET_DOMAIN, MulticlusterConfig
from gslbdns.config.schema import Config
from gslbdns.controller.plan import Owned, Plan, Status
from gslbdns.kube.kinds import key_for
from gslbdns.kube.objects.indexer import Indexer
from gslbdns.model.answer import Node
from gslbdns.model.entries import Drain
from gslbdns.model.export import Export
from gslbdns.model.fault import Notice
from gslbdns.model.imports import ImportView
from gslbdns.model.keys import EntryKey, ExportKey
from gslbdns.model.objects import Key
from gslbdns.model.value import Value
from gslbdns.multicluster import records
from gslbdns.multicluster.exporting import export_status, make_export
from gslbdns.multicluster.fleet_exports import FleetExports
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.kinds import SERVICE_EXPORT
from gslbdns.multicluster.merging import ExportConflict
from gslbdns.multicluster.objects import Name
from gslbdns.multicluster.policies import ImportPolicies
from gslbdns.multicluster.reconciling import ImportReconciler
from gslbdns.multicluster.records import ServiceTarget
from gslbdns.multicluster.selection import drain_ranks


@dataclass(slots=True)
class ClusterSetUpdate:
    nodes: dict[str, Node | None] = field(default_factory=dict)
    plans: dict[Hashable, list[Plan]] = field(default_factory=dict)
    """The plans by subject, as `Plans.set` takes them."""
    notices: list[tuple[ImportView, Notice]] = field(default_factory=list)
    """The notices that are new."""
    busy: bool = False


class _ServedName(Value, frozen=True):
    """The inputs of a name's records. To save memory, the old records are rebuilt to diff them."""

    settings: MulticlusterConfig
    clusterset: ServiceTarget | None = None
    cluster_local: ServiceTarget | None = None
    view: ImportView | None = None
    policy: Name | None = None

    def nodes(self, name: Name) -> dict[str, Node]:
        nodes = self.nodes_under(name, CLUSTERSET_DOMAIN)
        return nodes | self.nodes_under(name, self.settings.cluster_domain)

    def nodes_under(self, name: Name, domain: str) -> dict[str, Node]:
        target = self.clusterset if domain == CLUSTERSET_DOMAIN else self.cluster_local
        return records.nodes_of(name, target, domain, self.settings.ttl)


class ClusterSet:
    """Update `inventory` and `fleet_exports`; then call `export`, and `flush` until not busy."""

    def __init__(
        self,
        config: Config,
        *,
        may_probe: Callable[[str], bool] = lambda address: False,
        problem: Callable[[Key], Notice | None] | None = None,
    ) -> None:
        """`problem` returns why a planned object cannot be written. If None, none is planned."""
        self.inventory = Inventory()
        self.fleet_exports = FleetExports(may_probe)
        self.hostnames: dict[Name, tuple[str, ...]] = {}
        """The hostnames of the exported load balancers."""
        self.overriding: dict[Name, bool | None] = {}
        """The names that CoreDNS must forward to gslbdns, each with whether it was seen to."""
        self.conflicts: dict[Name, ExportConflict] = {}
        self._problem = problem
        self._policies = ImportPolicies({}, config.namespace)
        self._resolved: dict[str, tuple[str, ...]] = {}
        self._exports: dict[Name, tuple[bool, Notice | None]] = {}
        self._served = Indexer[Name, _ServedName, Name](lambda _, each: filter(None, [each.policy]))
        self._namespaces: Counter[str] = Counter()
        """How many imports each namespace has."""
        self._planned = Indexer[Name, tuple[Key, ...], Key](lambda _, keys: keys)
        self._drained: dict[str, int] = {}
        self._fixed: dict[str, Node] = {}
        self._due: dict[Name, None] = {}
        self._due_policies: set[Name] = set()
        self.configure(config)

    @property
    def export_count(self) -> int:
        return sum(valid for valid, _ in self._exports.values())

    def configure(self, config: Config) -> None:
        self._config = config
        self.settings = config.multicluster or MulticlusterConfig()
        self.inventory.changed |= self._names() | self.inventory.exports.objects.keys()
        self.inventory.changed_policies |= self.inventory.policies.objects.keys()

    def views(self) -> list[ImportView]:
        return [each.view for _, each in sorted(self._served.objects.items()) if each.view]

    def reconciled(self, name: Name) -> ImportReconciler:
        """Works out a name's answers and objects from the present inputs, and changes nothing."""
        _, policy = self._policies.governing(name)
        result = ImportReconciler(
            name,
            policy,
            self._config.cluster,
            self.settings,
            self.inventory,
            self._problem,
            self.overriding.get(name),
            self._drained,
        )
        result.run(self.fleet_exports.exports_of(name))
        return result

    def nodes_near(self, name: Name, domain: str) -> dict[str, Node]:
        """Enough of the table to answer at and below a service's name, or its namespace's.

        Without the service, the closest other one shows which of the name's ancestors exist.
        """
        served = self._served.objects
        neighbours = (each for each in served if each.namespace == name.namespace)
        for each in chain([name] if name in served else (), neighbours, served):
            nodes = served[each].nodes_under(each, domain)
            if nodes:
                return self._fixed | nodes
        return dict(self._fixed)

    def set_drains(self, drains: Iterable[Drain]) -> None:
        """`drains` are those in force."""
        if (ranks := drain_ranks(drains)) != self._drained:
            self._drained = ranks
            self._due.update(dict.fromkeys(self._names()))

    def resolved(self, hostname: str, addresses: tuple[str, ...]) -> None:
        self._resolved[hostname] = addresses
        self.inventory.changed.update(n for n, used in self.hostnames.items() if hostname in used)

    def set_override_state(self, name: Name, works: bool) -> None:
        if self.overriding.get(name, works) != works:
            self.overriding[name] = works
            self._due[name] = None

    def reconsider(self, keys: frozenset[Key]) -> None:
        """Reconcile the names that planned these objects, whose write results have changed."""
        self._due.update((name, None) for key in keys for name in self._planned.index.get(key))

    def export(self) -> dict[EntryKey, Export | None]:
        """This cluster's changed entries. Never partial: a report that lacks one withdraws it."""
        changed, self.inventory.changed = self.inventory.changed, set()
        self._due.update(dict.fromkeys(changed))
        cluster = self._config.cluster
        entries: dict[EntryKey, Export | None] = {}
        for name in changed:
            self._exports.pop(name, None)
            self.hostnames.pop(name, None)
            export = None
            if name in self.inventory.exports.objects and self.settings.export:
                export, problem = make_export(
                    self.inventory, name, cluster, self.settings, self._resolved
                )
                self._exports[name] = export is not None, problem
            service = export and self.inventory.services.get(name)
            if service and service.balancer_hostnames and self.settings.network == "LoadBalancer":
                self.hostnames[name] = service.balancer_hostnames
            if self.fleet_exports.set_export(cluster, name, export):
                entries[ExportKey(*name)] = export
        if changed:
            # An unused hostname is no longer looked up, so its addresses would go out of date.
            used = set(chain.from_iterable(self.hostnames.values()))
            self._resolved = {name: a for name, a in self._resolved.items() if name in used}
            policies = self.inventory.policies.objects.items()
            self._due_policies.update(n for n, each in policies if each.refuse_shadowed_imports)
        return entries

    def flush(self, limit: int | None = None, *, partial: bool = False) -> ClusterSetUpdate:
        """Reconcile at most `limit` names. `partial` means that some objects could not be read."""
        self._queue_changes()
        update = ClusterSetUpdate()
        for name in list(islice(self._due, limit)):
            del self._due[name]
            self._reconcile(name, update)
        update.busy = bool(self._due)
        if not update.busy:
            self._plan_policy_statuses(update)
        fixed = records.version_node(self.settings.ttl)
        if partial or not self.fleet_exports.complete:
            fixed |= records.servfail_nodes(self._namespaces, self.settings.ttl)
        update.nodes |= _difference(self._fixed, fixed)
        self._fixed = fixed
        return update

    def _names(self) -> set[Name]:
        return {*self._served.objects, *self.inventory.imports.objects, *self.fleet_exports.names()}

    def _queue_changes(self) -> None:
        inventory = self.inventory
        due, self.fleet_exports.changed = self.fleet_exports.changed, set()
        if inventory.changed_namespaces:
            due |= {n for n in self._names() if n.namespace in inventory.changed_namespaces}
            inventory.changed_namespaces.clear()
        if inventory.changed_policies:
            after = ImportPolicies(inventory.policies.objects, self._config.namespace)
            before, self._policies = self._policies, after
            due |= {n for n in self._served.objects if before.governing(n) != after.governing(n)}
            self._due_policies |= inventory.changed_policies | inventory.policies.objects.keys()
            inventory.changed_policies.clear()
        self._due.update(dict.fromkeys(due))

    def _reconcile(self, name: Name, update: ClusterSetUpdate) -> None:
        policy_name, _ = self._policies.governing(name)
        result, settings = self.reconciled(name), self.settings
        override_works = self.overriding.pop(name, None)
        before = self._served.get(name) or _ServedName(settings)
        governed_by = policy_name if result.view else None
        after = _ServedName(
            settings, result.clusterset, result.cluster_local, result.view, governed_by
        )
        is_served = after.clusterset or after.cluster_local
        if (policies := self._served.put(name, after if is_served else None)) is not None:
            update.nodes |= _difference(before.nodes(name), after.nodes(name))
            self._namespaces[name.namespace] += bool(after.view) - bool(before.view)
            if not self._namespaces[name.namespace]:
                del self._namespaces[name.namespace]
            self._due_policies |= policies
        if after.view:
            known = before.view.notices if before.view else ()
            update.notices += ((after.view, n) for n in after.view.notices if n not in known)
        self.conflicts.pop(name, None)
        if result.conflict:
            self.conflicts[name] = result.conflict
        if result.needs_override:
            self.overriding[name] = override_works
        if self._problem:
            update.plans[name] = result.plans + self._export_status(name, result.conflict)
            owned = tuple(plan.key for plan in result.plans if isinstance(plan, Owned))
            self._planned.put(name, owned or None)

    def _export_status(self, name: Name, conflict: ExportConflict | None) -> list[Plan]:
        source = self.inventory.exports.get(name)
        if source and name in self._exports:
            notice = conflict.notice if conflict else None
            return [export_status(name, source.generation, *self._exports[name], notice)]
        # With exporting turned off, the conditions that gslbdns wrote earlier are cleared.
        if source and source.has_our_status:
            return [Status(SERVICE_EXPORT, key_for(SERVICE_EXPORT, *name), {"conditions": []})]
        return []

    def _plan_policy_statuses(self, update: ClusterSetUpdate) -> None:
        for name in self._due_policies:
            plans: list[Plan] = []
            if self._problem and name in self.inventory.policies.objects:
                views = (self._served.objects[each].view for each in self._served.index.get(name))
                plans.append(self._policies.status(name, [*filter(None, views)], self.inventory))
            update.plans["policy", name] = plans
        self._due_policies.clear()


def _difference(before: Mapping[str, Node], after: Mapping[str, Node]) -> dict[str, Node | None]:
    gone: dict[str, Node | None] = dict.fromkeys(before.keys() - after.keys())
    return gone | {name: node for name, node in after.items() if before.get(name) != node}
