"""Plans for the objects that share a name: a Gslb in each API group, and an Ingress.

Only the names that a change affects are planned again.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from gslbdns.claims.catalog import Catalog
from gslbdns.claims.ingresses.ingress import IngressSummary
from gslbdns.claims.notices import invalid_spec
from gslbdns.config.schema import Config
from gslbdns.controller.events import EventRecorder
from gslbdns.controller.plan import Event, Plan, Removal
from gslbdns.controller.planners import ingresses
from gslbdns.controller.planners.active_sites import Renewals
from gslbdns.controller.planners.resolvers import DeclaredResolver, all_in_zones, any_in_zones
from gslbdns.controller.planners.status import GSLB_KIND_OF, GslbStatus
from gslbdns.controller.writing.backlog import Plans
from gslbdns.kube.kinds import GSLB, GSLB_KINDS, INGRESS, is_kind, key_for
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.answer import TableState
from gslbdns.model.decision import Decision
from gslbdns.model.exclusive import ElectionStatus
from gslbdns.model.fault import Notice
from gslbdns.model.gslb import GslbView
from gslbdns.model.objects import Key
from gslbdns.policy.claims import unknown_sites

MAX_QUEUED_TRANSITIONS = 100_000


class PlannerSettings(NamedTuple):
    config: Config
    declared: tuple[DeclaredResolver, ...] = ()
    geoip_fault: str = ""
    has_crd: bool = True
    table: TableState | None = None
    """Set only while it has zone cuts, which can hide hosts."""


class GslbPlanner:
    def __init__(
        self,
        plans: Plans,
        catalog: Catalog,
        settings: PlannerSettings,
        emit: Callable[[Event], None],
    ) -> None:
        self.demand: set[str] = set()
        """The declared resolvers whose zones have had a Gslb."""
        self._plans = plans
        self._catalog = catalog
        self._settings = settings
        self._recorder = EventRecorder(emit)
        self._gslbs: dict[Key, ingresses.GslbSummary] = {}
        self._opted_in: dict[Key, IngressSummary] = {}
        self._from_k8gb: set[Key] = set()
        self._deletable: set[Key] = set()
        self._host_owners: dict[str, Key] = {}
        self._dirty: dict[tuple[str, str], None] = {}
        self._transitions: deque[tuple[Decision, Decision]] = deque(maxlen=MAX_QUEUED_TRANSITIONS)
        self._has_planned = False
        self._lease_ends: float | None = None
        self._renewals = Renewals()

    @property
    def has_work(self) -> bool:
        return bool(self._dirty or self._transitions or self._plans.changed)

    def configure(self, settings: PlannerSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self.demand.clear()
            self.touch([*self._gslbs, *self._opted_in])

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        for change in changes:
            key, metadata, value = change.key, change.metadata, change.value
            if key.group_kind in GSLB_KIND_OF:
                self._gslbs.pop(key, None)
                if metadata:
                    self._gslbs[key] = ingresses.summarize_gslb(key, metadata, value)
                self.touch([key])
            elif is_kind(key, INGRESS):
                self._opted_in.pop(key, None)
                self._from_k8gb.discard(key)
                self._deletable.discard(key)
                if metadata and ingresses.is_deletable(metadata):
                    self._deletable.add(key)
                exists = metadata and not metadata.deletion_timestamp
                if exists and isinstance(value, IngressSummary) and value.opt_in:
                    self._opted_in[key] = value
                elif metadata and ingresses.is_from_k8gb(key, metadata):
                    self._from_k8gb.add(key)
                self.touch([key])

    def touch(self, keys: Iterable[Key]) -> None:
        self._dirty.update(dict.fromkeys((key.namespace, key.name) for key in keys))

    def renew_active_sites(
        self, elections: ElectionStatus, decisions: Mapping[str, Decision]
    ) -> None:
        """Call once a second. Half of the writes are left for other statuses and for Events."""
        self._lease_ends = elections.lease_ends
        ttls = {
            key: assignment.ttl
            for host in elections.hosts
            if (key := self._host_owners.get(host))
            and (assignment := decisions[host].situation.assignment)
        }
        if elections.lease_ends is not None:
            limit = math.ceil(self._settings.config.controller.writes_per_second / 2)
            self.touch(self._renewals.due(ttls, elections.lease_ends, limit))

    def decided(self, decisions: Iterable[tuple[Decision | None, Decision | None]]) -> None:
        """Only queues work, so as not to delay the new answers on their way to the nameservers."""
        for before, after in decisions:
            if after is None:
                key = self._host_owners.pop(before.host, None) if before else None
            else:
                key = self._host_owners.get(after.host)
            if key is not None:
                self._dirty[key.namespace, key.name] = None
            if before and after and self._has_planned:
                self._transitions.append((before, after))

    def report_transitions(self, limit: int) -> bool:
        """Emit Events for up to `limit` changed decisions. Returns whether any are left."""
        for _ in range(min(limit, len(self._transitions))):
            before, after = self._transitions.popleft()
            if (key := self._host_owners.get(after.host)) is None:
                continue
            view, gslb = self._catalog.view(key), self._gslbs.get(key)
            if view and gslb and any(h.host == after.host and h.claimed for h in view.hosts):
                self._recorder.record_transition(
                    GSLB_KIND_OF[key.group_kind], key, gslb.uid, before, after
                )
            else:
                del self._host_owners[after.host]
        return bool(self._transitions)

    def report_again(self) -> None:
        """Emit the lasting Events again, because a new leader's earlier ones were discarded."""
        self.touch(self._recorder.forget())

    def plan(self, decisions: Mapping[str, Decision], limit: int) -> bool:
        """Plan up to `limit` names. Returns whether work is left."""
        self._has_planned = True
        self.touch(self._plans.take_changed())
        for name in list(islice(self._dirty, limit)):
            del self._dirty[name]
            self._plan_name(*name, decisions)
        # Events come last, because a new Gslb's hosts are known only once it has been planned.
        return bool(self._dirty) or self.report_transitions(limit)

    def _plan_name(self, namespace: str, name: str, decisions: Mapping[str, Decision]) -> None:
        keys = [key_for(kind, namespace, name) for kind in GSLB_KINDS]
        ingress = key_for(INGRESS, namespace, name)
        views = [view for key in keys if key in self._gslbs and (view := self._catalog.view(key))]
        effective = next((view for view in views if view.superseded_by is None), None)
        reported: dict[Key, Sequence[Notice]] = dict.fromkeys([*keys, ingress], ())
        if not self._settings.config.controller.declared:
            owned = [
                *self._plan_opt_in(ingress, effective),
                *self._plan_ingress(ingress, effective),
            ]
            self._plans.set(ingress, owned)
            reported[ingress] = self._opt_in_notices(ingress)
        statuses: Iterable[Plan] = ()
        if effective and (resolver := self._resolver_of(effective, ingress)):
            status = self._status_of(effective, ingress, resolver, decisions)
            # Wait until the engine has decided every claim, or the status would show an outage.
            if len(status.decisions) == sum(host.claimed for host in effective.hosts):
                # A superseded Gslb shows the status of the one that takes precedence.
                cluster = self._settings.config.cluster
                statuses = [status.plan(view.key, cluster, resolver) for view in views]
            if not is_kind(effective.key, GSLB):
                reported[effective.key] = [*status.errors, *status.warnings]
        self._plans.set((namespace, name), statuses)
        for key, notices in reported.items():
            known = self._gslbs.get(key) or self._opted_in.get(key)
            uid = known.uid if known else ""
            self._recorder.record_notices(
                GSLB_KIND_OF.get(key.group_kind, INGRESS), key, uid, notices
            )

    def _plan_opt_in(self, key: Key, effective: GslbView | None) -> Iterator[Plan]:
        ingress, gslb = self._opted_in.get(key), key_for(GSLB, key.namespace, key.name)
        owned = self._plans.owns(gslb)
        if ingress and self._is_served(ingress):
            # Invalid annotations give no plan, which leaves the last valid Gslb in place.
            strategy = None if ingress.opt_in_salvaged else ingress.opt_in
            if strategy and self._settings.has_crd and (owned or effective is None):
                yield ingresses.plan_gslb(key, ingress.uid, strategy)
        elif owned:
            yield Removal(GSLB, gslb)

    def _opt_in_notices(self, key: Key) -> Sequence[Notice]:
        """Why an Ingress that opted in has no Gslb, or one that is out of date."""
        if (ingress := self._opted_in.get(key)) is None:
            return ()
        if not self._is_served(ingress) and (view := self._catalog.view(key)):
            return view.notices
        refusal = self._plans.problem(key_for(GSLB, key.namespace, key.name))
        return [*map(invalid_spec, ingress.faults), *filter(None, [refusal])]

    def _is_served(self, ingress: IngressSummary) -> bool:
        zones = [zone.name for zone in self._settings.config.zones]
        zones += [zone for resolver in self._settings.declared for zone in resolver.zones]
        return any_in_zones(zones, ingress.hosts)

    def _plan_ingress(self, key: Key, effective: GslbView | None) -> Iterator[Plan]:
        """Without a Gslb nothing is planned: Kubernetes deletes the Ingress with its owner."""
        if effective is None:
            return
        gslb = self._gslbs[effective.key]
        if gslb.ingress:
            yield ingresses.plan_ingress(
                GSLB_KIND_OF[effective.key.group_kind], effective.key, gslb
            )
        elif self._plans.owns(key) and key in self._deletable and not gslb.may_refer_to_ingress:
            invalid = any(notice.reason == "InvalidSpec" for notice in effective.notices)
            if effective.generation == gslb.generation and not invalid:
                yield Removal(INGRESS, key)

    def _resolver_of(self, view: GslbView, ingress: Key) -> str | None:
        """The resolver to name in the status, or None where another deployment writes it."""
        config = self._settings.config
        # A deployment's view of an opted-in Ingress has only the hosts in its own zones.
        opted_in = self._opted_in.get(ingress)
        hosts = opted_in.hosts if opted_in else [host.host for host in view.hosts]
        if config.controller.declared:
            ours = all_in_zones([zone.name for zone in config.zones], hosts)
            return config.controller.resolver if ours else None
        for resolver in self._settings.declared:
            if any_in_zones(resolver.zones, hosts):
                self.demand.add(resolver.name)
            if all_in_zones(resolver.zones, hosts):
                return None if resolver.ready else resolver.name
        return config.controller.resolver

    def _status_of(
        self, view: GslbView, ingress: Key, resolver: str, decisions: Mapping[str, Decision]
    ) -> GslbStatus:
        config, gslb = self._settings.config, self._gslbs[view.key]
        self._host_owners.update((host.host, view.key) for host in view.hosts if host.claimed)
        notices = list(view.notices)
        if resolver != config.controller.resolver:
            message = f"its resolver has no ready replica; see the GslbResolver {resolver}"
            notices = [Notice("ResolverNotReady", message)]
        if gslb.ingress and (problem := self._plans.problem(ingress)):
            from_k8gb = ingress in self._from_k8gb
            notices.insert(0, ingresses.ingress_notice(problem, ingress, from_k8gb))
        if self._plans.owns(view.key) and ingress in self._opted_in:
            notices[:0] = map(invalid_spec, self._opted_in[ingress].faults)
        # A decision's notices cover only the settings that count, which may be another cluster's.
        if gslb.policy and (host := next((h.host for h in view.hosts if h.claimed), None)):
            notices += unknown_sites(host, gslb.policy, config.clusters, gslb.targets)
        for each in view.hosts:
            if cut := self._settings.table and self._settings.table.cut_above(each.host):
                hidden = f"{each.host} is not answered, as {cut.name} is delegated to others"
                notices.append(Notice("HostDelegated", f"{hidden}; choose another name"))
        geoip_fault = self._settings.geoip_fault
        if config.geoip is None:
            geoip_fault = "no GeoIP database is configured; set geoip.database"
        return GslbStatus(
            view, decisions, notices, geoip_fault, gslb.needs_all_backends, self._lease_ends
        )
