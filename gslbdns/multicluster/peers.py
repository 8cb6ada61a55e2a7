"""Passes the peers' exports from the engine to the cluster set, and probes the silent ones'."""

import asyncio
import time
from collections.abc import Callable, Collection

from gslbdns.fleet.state import Fleet
from gslbdns.health.liveness import MAX_RUNNING
from gslbdns.health.probes.prober import Prober
from gslbdns.model.export import Export
from gslbdns.model.keys import EntryKey, ExportKey
from gslbdns.model.probe import Outcome, Probe
from gslbdns.multicluster.clusterset import ClusterSet
from gslbdns.multicluster.objects import Name

_STEP_SECONDS = 0.1


class Peers:
    def __init__(self, services: ClusterSet, wake: Callable[[], None]) -> None:
        self.prober = Prober(self._probed, concurrency=4 * MAX_RUNNING)
        self._inventory = services.inventory
        self._exchange = services.exchange
        self._wake = wake
        self._probing = asyncio.Event()

    async def keep_stepping(self) -> None:
        """Tries fall due more often than an idle replica steps."""
        while await self._probing.wait():
            await asyncio.sleep(_STEP_SECONDS)
            self._wake()

    def follow(
        self, fleet: Fleet, changed: Collection[tuple[str, EntryKey]], peers: Collection[str]
    ) -> None:
        """`changed` has the cluster and key of each entry that the last step changed."""
        exchange, followed = self._exchange, self._exchange.peers
        for peer in followed.difference(peers):
            exchange.forget(peer)
        for peer in peers:
            exchange.set_contact(peer, fleet.contact(peer), fleet.now)
            if fleet.clusters[peer].known and not exchange.is_known(peer):
                exchange.hear_all(peer, _exports(fleet, peer))
            elif peer not in followed:
                for name, export in _exports(fleet, peer).items():
                    exchange.hear(peer, name, export)
        if not followed.issuperset(peers):
            exchange.recall(self._inventory)
        for peer, key in changed:
            if isinstance(key, ExportKey) and peer in peers:
                self._hear(fleet, peer, key)
        exchange.step(fleet.now)
        self._order_probes()

    def _hear(self, fleet: Fleet, peer: str, key: ExportKey) -> None:
        entry = fleet.entries_of(peer).get(key)
        self._exchange.hear(
            peer, Name(key.namespace, key.name), entry if isinstance(entry, Export) else None
        )

    def _order_probes(self) -> None:
        started, stopped = self._exchange.orders.take()
        for probe in stopped:
            self.prober.stop(probe)
        for probe in started:
            self.prober.start(probe)
        if self._exchange.is_probing:
            self._probing.set()
        else:
            self._probing.clear()

    def _probed(self, probe: Probe, outcome: Outcome) -> None:
        if self._exchange.record(probe, outcome, time.monotonic()):
            self._wake()
        self._order_probes()


def _exports(fleet: Fleet, peer: str) -> dict[Name, Export]:
    entries = fleet.entries_of(peer).values()
    return {Name(each.namespace, each.name): each for each in entries if isinstance(each, Export)}
