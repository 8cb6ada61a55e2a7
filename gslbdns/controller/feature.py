"""The controller feature: gives the planners the replica's objects and decisions."""

import asyncio
import time
from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.controller.crd_discovery import discover_crds
from gslbdns.controller.delay import MAX_DELAY_SECONDS, Delay
from gslbdns.controller.kinds import CONFIG_MAP, DEPLOYMENT, RESOLVER, RESOLVER_INFO
from gslbdns.controller.planners.drains import DrainPlanner
from gslbdns.controller.planners.gslbs import GslbPlanner, PlannerSettings
from gslbdns.controller.planners.installation import PARSERS, InstallationPlanner
from gslbdns.controller.planners.static_records import StaticRecordReporter
from gslbdns.controller.resolver_info import publish_resolver_info
from gslbdns.controller.writing.writer import Writer
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.kinds import DNS_ENDPOINT, DNS_RECORD, DRAIN, GSLB, GSLB_KINDS, INGRESS, SERVICE
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Kind

GSLBS_PER_STEP = 25
RECONCILE_SECONDS = 1.0


class Controller(Feature):
    parsers = PARSERS

    def __init__(self, context: Context, writer: Writer, store: KubernetesStore) -> None:
        config, settings = context.config, context.config.controller
        self._context = context
        self._writer = writer
        self._store = store
        workloads = (DEPLOYMENT, CONFIG_MAP) if settings.resolvers else ()
        own = () if settings.declared else (RESOLVER, RESOLVER_INFO, *workloads)
        self.kinds = [replace(kind, namespace=config.namespace) for kind in own]
        self._gslbs = GslbPlanner(
            writer.planner("gslbs", (INGRESS, GSLB), GSLB_KINDS),
            context.catalog,
            PlannerSettings(config),
            writer.emit,
        )
        plans = writer.planner(
            "installation",
            (RESOLVER, DNS_ENDPOINT, *workloads, *([SERVICE] if workloads else [])),
            (RESOLVER, DRAIN),
        )
        self._installation = InstallationPlanner(plans, config.namespace)
        self._drains = DrainPlanner(plans, writer.emit)
        self._records = StaticRecordReporter(
            writer.planner("records", (), (DNS_RECORD,)), writer.emit
        )
        self._crds: set[Kind] = set()
        """The kinds whose CRDs have been found installed."""
        self._reconciled_at = self._renewed_at = self._engine_idle_at = 0.0
        self._leading = False
        self._delay = Delay(context.wake)

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        self._gslbs.accept(changes)
        self._records.accept(changes)
        self._drains.accept(changes)
        self._installation.accept(changes, time.monotonic())

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        context, now = self._context, time.monotonic()
        self._gslbs.touch(gslbs)
        self._gslbs.decided(effects.decisions)
        if effects.table is not None:
            self._delay.note_change(now)
        if not self._writer.can_write:
            self._installation.replica_states.restart_timeouts(now)
            self._gslbs.report_transitions(len(effects.decisions) + GSLBS_PER_STEP)
            return
        if self._writer.leading != self._leading:
            self._leading = not self._leading
            self._gslbs.report_again()
            self._records.report_again()
            self._drains.report_again()
        if not effects.busy:
            self._engine_idle_at = now
        elif now - self._engine_idle_at < MAX_DELAY_SECONDS:
            return  # A busy engine's decisions may lag behind the catalog's Gslbs.
        interval = RECONCILE_SECONDS if self._delay.is_quiet(now) else MAX_DELAY_SECONDS
        if now - self._reconciled_at >= interval:
            self._reconciled_at = now
            self._reconcile_installation(now)
        if now - self._renewed_at >= RECONCILE_SECONDS:
            self._renewed_at = now
            view = context.engine.view
            self._gslbs.renew_active_sites(view.elections(), view.decisions)
        if self._gslbs.has_work and self._delay.is_over(now):
            if self._gslbs.plan(context.engine.view.decisions, GSLBS_PER_STEP):
                asyncio.get_running_loop().call_soon(context.wake)
            else:
                self._delay.done()

    def faults(self) -> Sequence[Fault]:
        return self._installation.faults

    async def run(self) -> None:
        namespace, writer, crds = self._context.config.namespace, self._writer, self._crds
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(discover_crds(self._store, namespace, writer.write_errors, crds))
            tasks.create_task(publish_resolver_info(self._context, writer, crds))

    def _reconcile_installation(self, now: float) -> None:
        context, installation = self._context, self._installation
        config, view, crds = context.config, context.engine.view, self._crds
        if not config.controller.declared:
            installation.plan_resolvers(config, crds, self._gslbs.demand, now)
            status = view.status()
            self._drains.plan(config.cluster, view.drains, view.refused_drains, view.unix_time)
            if DNS_ENDPOINT in crds:
                installation.plan_delegations(config, status.glue)
        faults = [*context.catalog.faults(), *self._records.faults_of(view.overridden_records())]
        self._records.report(faults, config, installation.declared)
        geoip = next((str(f) for f in context.faults() if f.code == "GeoipUnreadable"), "")
        table = view.state if view.state.cuts else None
        self._gslbs.configure(
            PlannerSettings(config, installation.declared, geoip, GSLB in crds, table)
        )
