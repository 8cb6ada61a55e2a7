"""Passes peers' exports from the engine to the ClusterSet, and probes silent peers' endpoints."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping

from gslbdns.engine.view import EngineView
from gslbdns.health.liveness import MAX_RUNNING
from gslbdns.health.probes.prober import Prober
from gslbdns.model.export import Export
from gslbdns.model.keys import EntryKey, ExportKey
from gslbdns.model.probe import Outcome, Probe
from gslbdns.model.report import Entry
from gslbdns.multicluster.clusterset import ClusterSet
from gslbdns.multicluster.objects import Name

_STEP_SECONDS = 0.1


class Peers:
    def __init__(self, services: ClusterSet, wake: Callable[[], None]) -> None:
        self.prober = Prober(self._probed, concurrency=4 * MAX_RUNNING)
        self._inventory = services.inventory
        self._fleet_exports = services.fleet_exports
        self._wake = wake
        self._probing = asyncio.Event()

    async def wake_while_probing(self) -> None:
        """Liveness probes fall due more often than an idle replica steps."""
        while await self._probing.wait():
            await asyncio.sleep(_STEP_SECONDS)
            self._wake()

    def sync(
        self, view: EngineView, changed: Collection[tuple[str, EntryKey]], peers: Collection[str]
    ) -> None:
        """`changed` has the cluster and key of each entry that the last step changed."""
        fleet_exports = self._fleet_exports
        previous, now = fleet_exports.peers, time.monotonic()
        for peer in previous.difference(peers):
            fleet_exports.forget(peer)
        clusters = {peer: view.cluster(peer) for peer in peers}
        for peer, (contact, is_complete, entries) in clusters.items():
            fleet_exports.set_contact(peer, contact, now)
            if is_complete and not fleet_exports.is_known(peer):
                fleet_exports.set_all_exports(peer, _exports(entries))
            elif peer not in previous:
                for name, export in _exports(entries).items():
                    fleet_exports.set_export(peer, name, export)
        if not previous.issuperset(peers):
            fleet_exports.restore_exports(self._inventory)
        for peer, key in changed:
            if isinstance(key, ExportKey) and peer in clusters:
                name, entry = Name(key.namespace, key.name), clusters[peer].entries.get(key)
                fleet_exports.set_export(peer, name, entry if isinstance(entry, Export) else None)
        fleet_exports.step(now)
        self._update_prober()

    def _update_prober(self) -> None:
        started, stopped = self._fleet_exports.probe_changes.take()
        for probe in stopped:
            self.prober.stop(probe)
        for probe in started:
            self.prober.start(probe)
        if self._fleet_exports.is_probing:
            self._probing.set()
        else:
            self._probing.clear()

    def _probed(self, probe: Probe, outcome: Outcome) -> None:
        if self._fleet_exports.record(probe, outcome, time.monotonic()):
            self._wake()
        self._update_prober()


def _exports(entries: Mapping[EntryKey, Entry]) -> dict[Name, Export]:
    return {Name(e.namespace, e.name): e for e in entries.values() if isinstance(e, Export)}
