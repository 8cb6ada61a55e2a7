"""Keeps records, plans and exports in step with objects and peers, one changed name at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from gslbdns.config.multicluster import CLUSTERSET_DOMAIN, MulticlusterConfig
from gslbdns.config.schema import Config
from gslbdns.controller.plan import Owned, Plan
from gslbdns.model.answer import Node
from gslbdns.model.export import Export
from gslbdns.model.fault import Notice
from gslbdns.model.imports import ImportView
from gslbdns.model.keys import EntryKey, ExportKey
from gslbdns.model.objects import Key
from gslbdns.model.value import Value
from gslbdns.multicluster import records, statuses
from gslbdns.multicluster.exchange import Exchange
from gslbdns.multicluster.exporting import make_export
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.merging import ExportConflict
from gslbdns.multicluster.objects import Name
from gslbdns.multicluster.policies import Policies
from gslbdns.multicluster.records import Target
from gslbdns.multicluster.resolving import Resolver


@dataclass(slots=True)
class Update:
    nodes: dict[str, Node | None] = field(default_factory=dict)
    plans: dict[Hashable, list[Plan]] = field(default_factory=dict)
    """By subject."""
    notices: list[tuple[ImportView, Notice]] = field(default_factory=list)
    """Those that are new."""
    busy: bool = False


class _Served(Value, frozen=True):
    """Far smaller than its records, which are made again to find what a change removes."""

    settings: MulticlusterConfig
    clusterset: Target | None = None
    cluster_local: Target | None = None
    view: ImportView | None = None
    policy: Name | None = None

    def nodes(self, name: Name) -> dict[str, Node]:
        ttl, domain = self.settings.ttl, self.settings.cluster_domain
        nodes = records.nodes_of(name, self.clusterset, CLUSTERSET_DOMAIN, ttl)
        return nodes | records.nodes_of(name, self.cluster_local, domain, ttl)


class ClusterSet:
    """Feed `inventory` and `exchange`; then call `export`, and `flush` until it is not busy."""

    def __init__(
        self,
        config: Config,
        *,
        may_probe: Callable[[str], bool] = lambda address: False,
        problem: Callable[[Key], Notice | None] | None = None,
    ) -> None:
        """`problem` tells why a planned object cannot be written. Without it, none is planned."""
        self.inventory = Inventory()
        self.exchange = Exchange(may_probe)
        self.hostnames: dict[Name, tuple[str, ...]] = {}
        """Of the exported load balancers."""
        self.overriding: set[Name] = set()
        """The names whose mode works only if CoreDNS leaves them to gslbdns."""
        self.conflicts: dict[Name, ExportConflict] = {}
        self._resolver = Resolver(
            config, MulticlusterConfig(), self.inventory, self.exchange, problem, {}
        )
        self._policies = Policies({}, config.namespace)
        self._resolved: dict[str, tuple[str, ...]] = {}
        self._exports: dict[Name, tuple[bool, Notice | None]] = {}
        self._served: dict[Name, _Served] = {}
        self._governed: dict[Name, dict[Name, tuple[Notice, ...]]] = defaultdict(dict)
        self._namespaces: Counter[str] = Counter()
        self._planners: dict[Key, Name] = {}
        self._planned: dict[Name, tuple[Key, ...]] = {}
        self._fixed: dict[str, Node] = {}
        self._due: dict[Name, None] = {}
        self._due_policies: set[Name] = set()
        self.configure(config)

    @property
    def settings(self) -> MulticlusterConfig:
        return self._resolver.settings

    @property
    def export_count(self) -> int:
        return sum(valid for valid, _ in self._exports.values())

    def configure(self, config: Config) -> None:
        self._resolver.config = config
        self._resolver.settings = config.multicluster or MulticlusterConfig()
        self.inventory.touched |= self._names() | self.inventory.exports.values.keys()
        self.inventory.touched_policies |= self.inventory.policies.values.keys()

    def views(self) -> list[ImportView]:
        return [view for name in sorted(self._served) if (view := self._served[name].view)]

    def resolved(self, hostname: str, addresses: tuple[str, ...]) -> None:
        self._resolved[hostname] = addresses
        self.inventory.touched.update(n for n, used in self.hostnames.items() if hostname in used)

    def saw_override(self, name: Name, present: bool) -> None:
        if name in self.overriding and self._resolver.overrides.get(name) != present:
            self._resolver.overrides[name] = present
            self._due[name] = None

    def reconsider(self, keys: frozenset[Key]) -> None:
        """The outcome of writing these objects has changed."""
        self._due.update((self._planners[key], None) for key in keys if key in self._planners)

    def export(self) -> dict[EntryKey, Export | None]:
        """This cluster's changed entries: all at once, as a report that lacks one withdraws it."""
        touched, self.inventory.touched = self.inventory.touched, set()
        self._due.update(dict.fromkeys(touched))
        cluster = self._resolver.config.cluster
        changed: dict[EntryKey, Export | None] = {}
        for name in touched:
            self._exports.pop(name, None)
            self.hostnames.pop(name, None)
            export, wish = None, self.inventory.exports.get(name)
            if wish is not None and self.settings.export:
                export, problem = make_export(
                    self.inventory, name, wish, cluster, self.settings, self._resolved
                )
                self._exports[name] = export is not None, problem
            service = export and self.inventory.services.get(name)
            if service and service.balancer_hostnames and self.settings.network == "LoadBalancer":
                self.hostnames[name] = service.balancer_hostnames
            if self.exchange.hear(cluster, name, export):
                changed[ExportKey(*name)] = export
        if touched:
            policies = self.inventory.policies.values.items()
            self._due_policies.update(n for n, each in policies if each.refuse_shadowed_imports)
        return changed

    def flush(self, limit: int | None = None, *, partial: bool = False) -> Update:
        """Work on at most `limit` names. `partial`: some objects could not be read."""
        self._collect()
        update = Update()
        for name in list(islice(self._due, limit)):
            del self._due[name]
            self._resolve(name, update)
        update.busy = bool(self._due)
        if not update.busy:
            self._report_on_policies(update)
        fixed = records.version_node(self.settings.ttl)
        if partial or not self.exchange.complete:
            fixed |= records.doubt_nodes(+self._namespaces, self.settings.ttl)
        update.nodes |= _difference(self._fixed, fixed)
        self._fixed = fixed
        return update

    def _names(self) -> set[Name]:
        return {*self._served, *self.inventory.imports.values, *self.exchange.names()}

    def _collect(self) -> None:
        inventory = self.inventory
        due, self.exchange.touched = self.exchange.touched, set()
        if inventory.touched_namespaces:
            due |= {n for n in self._names() if n.namespace in inventory.touched_namespaces}
            inventory.touched_namespaces.clear()
        if inventory.touched_policies:
            before = self._policies
            self._policies = Policies(inventory.policies.values, self._resolver.config.namespace)
            due |= {n for n in self._served if before.governing(n) != self._policies.governing(n)}
            self._due_policies |= inventory.touched_policies | inventory.policies.values.keys()
            inventory.touched_policies.clear()
        self._due.update(dict.fromkeys(due))

    def _resolve(self, name: Name, update: Update) -> None:
        policy_name, policy = self._policies.governing(name)
        result = self._resolver.resolve(name, policy)
        before = self._served.pop(name, None) or _Served(self.settings)
        governor = policy_name if result.view else None
        after = _Served(
            self.settings, result.clusterset, result.cluster_local, result.view, governor
        )
        if after.clusterset or after.cluster_local:
            self._served[name] = after
        if after != before:
            update.nodes |= _difference(before.nodes(name), after.nodes(name))
            self._namespaces[name.namespace] += bool(after.view) - bool(before.view)
            self._govern(name, before, after)
        if after.view:
            known = before.view.notices if before.view else ()
            update.notices += ((after.view, n) for n in after.view.notices if n not in known)
        self.conflicts.pop(name, None)
        if result.conflict:
            self.conflicts[name] = result.conflict
        if result.needs_override:
            self.overriding.add(name)
        else:
            self.overriding.discard(name)
            self._resolver.overrides.pop(name, None)
        if self._resolver.writes:
            update.plans[name] = result.plans + self._export_status(name, result.conflict)
            self._index(name, result.plans)

    def _govern(self, name: Name, before: _Served, after: _Served) -> None:
        if before.policy:
            del self._governed[before.policy][name]
            self._due_policies.add(before.policy)
        if after.policy and after.view:
            self._governed[after.policy][name] = after.view.notices
            self._due_policies.add(after.policy)

    def _export_status(self, name: Name, conflict: ExportConflict | None) -> list[Plan]:
        wish = self.inventory.exports.get(name)
        if wish is None:
            return []
        if name in self._exports:
            notice = conflict.notice if conflict else None
            return [statuses.export_status(name, wish, *self._exports[name], notice)]
        return [statuses.cleared_export_status(name)] if wish.reported else []

    def _index(self, name: Name, plans: Sequence[Plan]) -> None:
        for key in self._planned.pop(name, ()):
            self._planners.pop(key, None)
        if keys := tuple(plan.key for plan in plans if isinstance(plan, Owned)):
            self._planned[name] = keys
            self._planners |= dict.fromkeys(keys, name)

    def _report_on_policies(self, update: Update) -> None:
        for name in self._due_policies:
            plans: list[Plan] = []
            if name not in self.inventory.policies.values:
                self._governed.pop(name, None)
            elif self._resolver.writes:
                governed = self._governed[name]
                plans = [statuses.policy_status(name, self.inventory, self._policies, governed)]
            update.plans["policy", name] = plans
        self._due_policies.clear()


def _difference(before: Mapping[str, Node], after: Mapping[str, Node]) -> dict[str, Node | None]:
    gone: dict[str, Node | None] = dict.fromkeys(before.keys() - after.keys())
    return gone | {name: node for name, node in after.items() if before.get(name) != node}
