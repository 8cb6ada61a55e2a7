"""Keeps each zone's delegation in its parent current, and measures how far it has drifted."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from prometheus_client import Gauge

from gslbdns.aio.waiting import wait_until_set
from gslbdns.config.schema import Config
from gslbdns.delegation.plan import ParentRecords
from gslbdns.delegation.records import Delegation, listed, outermost
from gslbdns.delegation.signers import barred_nameservers, is_signed, signers_of
from gslbdns.delegation.wanted import obstacles, own_entry, plan_for, without
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.model.delegation import DelegationEntry, WantedDelegation
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.keys import DELEGATION
from gslbdns.model.objects import Key

if TYPE_CHECKING:
    from gslbdns.delegation.providers import ParentServer

log = logging.getLogger(__name__)

REVIEW_SECONDS = 2.0
"""How often the wanted delegation is worked out."""
TIMEOUT_SECONDS = 15.0


class ParentZone(Feature):
    def __init__(self, context: Context, is_leader: Callable[[], bool]) -> None:
        self._context = context
        self._is_leader = is_leader
        self._entry: DelegationEntry | None = None
        self._reviewed_at = 0.0
        self._situation: object = None
        self._changed = asyncio.Event()
        self._faults: list[Fault] = []
        text = "1 if the parent zone differed from the fleet when it was last read."
        self._drift = Gauge("gslbdns_delegation_drift", text, ["zone"], registry=context.registry)
        self._measured: set[str] = set()

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        context, now = self._context, time.monotonic()
        if now - self._reviewed_at < REVIEW_SECONDS:
            return
        self._reviewed_at = now
        if (entry := own_entry(context.engine.view)) != self._entry:
            self._entry = entry
            context.engine.publish({DELEGATION: entry})
            context.wake()
        situation = context.config.delegation, [(w, self._obstacle(w)) for w in self._kept_here()]
        if situation != self._situation:
            self._situation = situation
            self._changed.set()

    def faults(self) -> Sequence[Fault]:
        return self._faults

    async def run(self) -> None:
        while True:
            interval = self._context.config.delegation.interval_seconds
            await wait_until_set(self._changed, interval)
            # Spread out, so that one cluster writes and the others find nothing to do.
            await asyncio.sleep(random.uniform(0, min(interval, REVIEW_SECONDS)))
            self._changed.clear()
            zones = list(self._kept_here())
            for zone in self._measured - {each.zone for each in zones}:
                self._measured.remove(zone)
                self._drift.remove(zone)
            faults = await self._keep(self._context.config, zones) if zones else []
            for fault in (fault for fault in faults if fault not in self._faults):
                log.error("%s", fault)
            self._faults = faults

    def _kept_here(self) -> Iterator[WantedDelegation]:
        config = self._context.config
        is_ready = self._context.engine.view.state.ready
        if self._entry and is_ready and config.delegation.provider and self._is_leader():
            chosen = config.delegation.zones or outermost([w.zone for w in self._entry.wanted])
            yield from (each for each in self._entry.wanted if each.zone in chosen)

    def _obstacle(self, wanted: WantedDelegation) -> str:
        view = self._context.engine.view
        current = own_entry(view)
        if not (current and wanted in current.wanted):
            return "the fleet has just changed"
        return next(obstacles(view, wanted), "")

    async def _keep(self, config: Config, zones: Sequence[WantedDelegation]) -> list[Fault]:
        from gslbdns.delegation.providers import opened  # Its imports are needed by few.

        assert config.delegation.provider is not None
        faults: list[Fault] = []
        stack = ExitStack()
        try:
            opening = opened(config.delegation.provider, TIMEOUT_SECONDS)
            server = await asyncio.to_thread(stack.enter_context, opening)
            for wanted in zones:
                try:
                    faults += await self._keep_zone(config, server, wanted)
                except FaultError as error:
                    faults += error.faults
        except FaultError as error:
            faults += error.faults
        finally:
            await asyncio.to_thread(stack.close)
        return list(dict.fromkeys(faults))

    async def _keep_zone(
        self, config: Config, server: "ParentServer", wanted: WantedDelegation
    ) -> list[Fault]:
        """After a failed read, the metric keeps its last value."""
        name, zone = wanted.zone, config.zone_of(wanted.zone)
        delegation = Delegation(
            name, wanted.ttl, dict(wanted.serving), zone.parent if zone else None
        )
        current = await asyncio.to_thread(server.read, delegation)
        self._measured.add(name)
        has_drifted, faults = True, []
        try:
            of_k8gb = [*map(zone.nameserver_of, config.k8gb.peers)] if zone and config.k8gb else []
            barred = await self._barred(config, wanted, current)
            if barred:
                problem = (
                    f"no address is added for {listed(barred)}, which may not sign under the DS"
                )
                remedy = "give every cluster the zone's keys, or if it has no DS, check `resolvers`"
                faults.append(Fault(name, problem, remedy))
            plan, strangers = plan_for(without(wanted, barred), current, of_k8gb)
            if strangers:
                problem = f"its parent also delegates it to {listed(strangers)}"
                faults.append(Fault(name, problem, "add that to delegation.retiring, or the fleet"))
            if plan.changes and not config.shadow and (obstacle := self._obstacle(wanted)):
                problem = f"its parent is out of date, but is left alone, as {obstacle}"
                faults.append(Fault(name, problem, "give every cluster the same peers and zones"))
            elif plan.changes and not config.shadow:
                await asyncio.to_thread(server.apply, delegation, plan)
                log.info("updated %s in %s: %s", name, current.parent, "; ".join(plan.lines()))
            has_drifted = bool(faults or (plan.changes and config.shadow))
        finally:
            self._drift.labels(name).set(has_drifted)
        return faults

    async def _barred(
        self, config: Config, wanted: WantedDelegation, current: ParentRecords
    ) -> set[str]:
        """The nameservers for which the parent is to get no new address."""
        from gslbdns.health.probes.resolver import Resolver  # Its imports are needed by few.

        name, view = wanted.zone, self._context.engine.view
        new = {each for each, given in wanted.serving if current.new_addresses(name, each, given)}
        if not new or (zone := view.config.zone_of(name)) is None:
            return set()
        parent_ds: Collection[str] | None = current.values(name, "DS")
        signers = signers_of(view, name)
        may_be_signed = is_signed(signers) or not all(signers.values())  # By an unheard cluster.
        if may_be_signed and (name, "DS") not in current.records:  # Infoblox gives no DS.
            resolver = await asyncio.to_thread(Resolver, config.resolvers)
            answer = await resolver.find_ds(name)
            parent_ds = None if answer is None else answer[0]
        return barred_nameservers(zone, signers, parent_ds, new, current.values(name, "NS"))
