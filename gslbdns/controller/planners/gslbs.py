"""Plans all that goes by one name: its Gslbs in the three groups, and its Ingress.

Only the names that a change touches are planned again.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config
from gslbdns.controller.events import Reporter
from gslbdns.controller.plan import Event, Plan, Removal, Status
from gslbdns.controller.planners import ingresses
from gslbdns.controller.planners.ingresses import GslbObject, OptedIn
from gslbdns.controller.planners.resolvers import Declared, holds, holds_all
from gslbdns.controller.planners.status import Findings, findings_of, full_status, k8gb_status
from gslbdns.controller.writing.backlog import Plans
from gslbdns.kube.kinds import GSLB, GSLB_KINDS, INGRESS, is_kind, key_for
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.decision import Decision
from gslbdns.model.fault import Notice
from gslbdns.model.gslb import GslbView
from gslbdns.model.objects import Key

_KINDS = {kind.group_kind: kind for kind in GSLB_KINDS}
MAX_WAITING_TURNS = 100_000


class Setting(NamedTuple):
    """What bears on every Gslb."""

    config: Config
    declared: tuple[Declared, ...] = ()
    geoip_fault: str = ""
    has_crd: bool = True


class GslbPlanner:
    def __init__(
        self, plans: Plans, catalog: Catalog, setting: Setting, emit: Callable[[Event], None]
    ) -> None:
        self.demand: set[str] = set()
        """The declared resolvers for which there has been a Gslb."""
        self._plans = plans
        self._catalog = catalog
        self._setting = setting
        self._reporter = Reporter(emit)
        self._gslbs: dict[Key, GslbObject] = {}
        self._opted_in: dict[Key, OptedIn] = {}
        self._from_k8gb: set[Key] = set()
        self._disposable: set[Key] = set()
        self._holders: dict[str, Key] = {}
        self._dirty: dict[tuple[str, str], None] = {}
        self._turns: deque[tuple[Decision, Decision]] = deque(maxlen=MAX_WAITING_TURNS)
        self._begun = False

    @property
    def has_work(self) -> bool:
        return bool(self._dirty or self._turns or self._plans.changed)

    def configure(self, setting: Setting) -> None:
        if setting != self._setting:
            self._setting = setting
            self.demand.clear()
            self.touch([*self._gslbs, *self._opted_in])

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        for change in changes:
            key, metadata, value = change.key, change.metadata, change.value
            if key[:2] in _KINDS:
                self._gslbs.pop(key, None)
                if metadata:
                    self._gslbs[key] = ingresses.summarize_gslb(key, metadata, value)
                self.touch([key])
            elif is_kind(key, INGRESS):
                self._opted_in.pop(key, None)
                self._from_k8gb.discard(key)
                self._disposable.discard(key)
                if metadata and ingresses.is_disposable(metadata):
                    self._disposable.add(key)
                if metadata and (opted_in := ingresses.summarize_opt_in(key, metadata, value)):
                    self._opted_in[key] = opted_in
                elif metadata and ingresses.is_from_k8gb(key, metadata):
                    self._from_k8gb.add(key)
                self.touch([key])

    def touch(self, keys: Iterable[Key]) -> None:
        self._dirty.update(dict.fromkeys((key.namespace, key.name) for key in keys))

    def decided(self, decisions: Iterable[tuple[Decision | None, Decision | None]]) -> None:
        """Only takes note, since the new answers are still on their way to the nameservers."""
        for before, after in decisions:
            if after is None:
                key = self._holders.pop(before.host, None) if before else None
            else:
                key = self._holders.get(after.host)
            if key is not None:
                self._dirty[key.namespace, key.name] = None
            if before and after and self._begun:
                self._turns.append((before, after))

    def report_turns(self, limit: int) -> bool:
        """Make Events of changed decisions. Returns whether any are left."""
        for _ in range(min(limit, len(self._turns))):
            before, after = self._turns.popleft()
            if (key := self._holders.get(after.host)) is None:
                continue
            view, gslb = self._catalog.view(key), self._gslbs.get(key)
            if view and gslb and any(h.host == after.host and h.claimed for h in view.hosts):
                self._reporter.turned(_KINDS[key[:2]], key, gslb.uid, before, after)
            else:
                del self._holders[after.host]
        return bool(self._turns)

    def report_again(self) -> None:
        """For a new leader, whose Events went nowhere while it followed."""
        self.touch(self._reporter.forget())

    def plan(self, decisions: Mapping[str, Decision], limit: int) -> bool:
        """Returns whether work is left."""
        self._begun = True
        self.touch(self._plans.take_changed())
        for name in list(islice(self._dirty, limit)):
            del self._dirty[name]
            self._plan_name(*name, decisions)
        # Events come last: only its plan shows which hosts a new Gslb holds.
        return bool(self._dirty) or self.report_turns(limit)

    def _plan_name(self, namespace: str, name: str, decisions: Mapping[str, Decision]) -> None:
        keys = [key_for(kind, namespace, name) for kind in GSLB_KINDS]
        ingress = key_for(INGRESS, namespace, name)
        views = [view for key in keys if key in self._gslbs and (view := self._catalog.view(key))]
        ruling = next((view for view in views if view.superseded_by is None), None)
        told: dict[Key, Sequence[Notice]] = dict.fromkeys([*keys, ingress], ())
        if not self._setting.config.controller.declared:
            owned = [*self._plan_opt_in(ingress, ruling), *self._plan_ingress(ingress, ruling)]
            self._plans.set(ingress, owned)
            told[ingress] = self._opt_in_notices(ingress)
        statuses: Iterable[Plan] = ()
        if ruling and (resolver := self._resolver_of(ruling, ingress)):
            findings = self._findings(ruling, ingress, resolver, decisions)
            # A claim that the engine has yet to decide would be shown as an outage.
            if len(findings.decisions) == sum(host.claimed for host in ruling.hosts):
                statuses = self._plan_statuses(views, findings, resolver)
            if not is_kind(ruling.key, GSLB):
                told[ruling.key] = [*findings.errors, *findings.warnings]
        self._plans.set((namespace, name), statuses)
        for key, notices in told.items():
            known = self._gslbs.get(key) or self._opted_in.get(key)
            uid = known.uid if known else ""
            self._reporter.noticed(_KINDS.get(key[:2], INGRESS), key, uid, notices)

    def _plan_opt_in(self, key: Key, ruling: GslbView | None) -> Iterator[Plan]:
        ingress, gslb = self._opted_in.get(key), key_for(GSLB, key.namespace, key.name)
        owned = self._plans.owns(gslb)
        if ingress and self._is_served(ingress):
            # With wrong annotations there is no plan, which leaves the last good Gslb standing.
            if ingress.spec and self._setting.has_crd and (owned or ruling is None):
                yield ingresses.plan_gslb(key, ingress)
        elif owned:
            yield Removal(GSLB, gslb)

    def _opt_in_notices(self, key: Key) -> Sequence[Notice]:
        """Why an Ingress that opted in has no Gslb, or one that is out of date."""
        if (ingress := self._opted_in.get(key)) is None:
            return ()
        if not self._is_served(ingress) and (view := self._catalog.view(key)):
            return view.notices
        refusal = self._plans.problem(key_for(GSLB, key.namespace, key.name))
        return [*ingress.errors, *filter(None, [refusal])]

    def _is_served(self, ingress: OptedIn) -> bool:
        zones = [zone.name for zone in self._setting.config.zones]
        zones += [zone for resolver in self._setting.declared for zone in resolver.zones]
        return any(holds(zones, host) for host in ingress.hosts)

    def _plan_ingress(self, key: Key, ruling: GslbView | None) -> Iterator[Plan]:
        """Kubernetes deletes it with its Gslb: a Gslb that is merely out of sight takes nothing."""
        if ruling is None:
            return
        gslb = self._gslbs[ruling.key]
        if gslb.ingress:
            yield ingresses.plan_ingress(_KINDS[ruling.key[:2]], ruling.key, gslb)
        elif self._plans.owns(key) and key in self._disposable and not gslb.may_use_namesake:
            invalid = any(notice.reason == "InvalidSpec" for notice in ruling.notices)
            if ruling.generation == gslb.generation and not invalid:
                yield Removal(INGRESS, key)

    def _resolver_of(self, view: GslbView, ingress: Key) -> str | None:
        """The resolver to name in the status, or None where another deployment writes it."""
        config = self._setting.config
        # Each deployment's view of an opted-in Ingress shows only its own hosts.
        opted_in = self._opted_in.get(ingress)
        hosts = opted_in.hosts if opted_in else [host.host for host in view.hosts]
        if config.controller.declared:
            ours = holds_all([zone.name for zone in config.zones], hosts)
            return config.controller.resolver if ours else None
        for resolver in self._setting.declared:
            if any(holds(resolver.zones, host) for host in hosts):
                self.demand.add(resolver.name)
            if holds_all(resolver.zones, hosts):
                return None if resolver.ready else resolver.name
        return config.controller.resolver

    def _findings(
        self, view: GslbView, ingress: Key, resolver: str, decisions: Mapping[str, Decision]
    ) -> Findings:
        config, gslb = self._setting.config, self._gslbs[view.key]
        self._holders.update((host.host, view.key) for host in view.hosts if host.claimed)
        notices = list(view.notices)
        if resolver != config.controller.resolver:
            message = f"its resolver has no ready replica; see the GslbResolver {resolver}"
            notices = [Notice("ResolverNotReady", message)]
        if gslb.ingress and (problem := self._plans.problem(ingress)):
            notices.insert(0, ingresses.explain(problem, ingress, ingress in self._from_k8gb))
        if self._plans.owns(view.key) and ingress in self._opted_in:
            notices[:0] = self._opted_in[ingress].errors
        geoip_fault = self._setting.geoip_fault
        if config.geoip is None:
            geoip_fault = "no GeoIP database is configured; set geoip.database"
        return findings_of(view, decisions, notices, geoip_fault, gslb.needs_all_backends)

    def _plan_statuses(
        self, views: Sequence[GslbView], findings: Findings, resolver: str
    ) -> Iterator[Plan]:
        """A superseded Gslb shows the state of the one that counts."""
        cluster = self._setting.config.cluster
        for view in views:
            if is_kind(view.key, GSLB):
                yield Status(GSLB, view.key, full_status(findings, cluster, resolver))
            else:
                yield Status(_KINDS[view.key[:2]], view.key, k8gb_status(findings, cluster))
