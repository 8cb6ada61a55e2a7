"""Passes the peers' exports from the engine to the cluster set, and probes the silent ones'."""

from collections.abc import Callable, Collection

from gslbdns.fleet.state import Fleet
from gslbdns.health.probes.prober import Prober
from gslbdns.model.export import Export
from gslbdns.model.probe import Outcome, Probe
from gslbdns.multicluster.clusterset import ClusterSet
from gslbdns.multicluster.lifesigns import MAX_PROBES
from gslbdns.multicluster.objects import Name


class Peers:
    def __init__(self, services: ClusterSet, report: Callable[[Probe, Outcome], None]) -> None:
        self.prober = Prober(report, concurrency=4 * MAX_PROBES)
        self._inventory = services.inventory
        self._exchange = services.exchange
        self._running: set[Probe] = set()

    def follow(
        self, fleet: Fleet, changed: Collection[tuple[str, str]], peers: Collection[str]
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
            if key.startswith("export/") and peer in peers:
                self._hear(fleet, peer, key)
        self._probe(exchange.probes(fleet.now))

    def _hear(self, fleet: Fleet, peer: str, key: str) -> None:
        namespace, _, name = key.removeprefix("export/").partition("/")
        entry = fleet.word(peer).get(key)
        self._exchange.hear(
            peer, Name(namespace, name), entry if isinstance(entry, Export) else None
        )

    def _probe(self, wanted: set[Probe]) -> None:
        for probe in self._running - wanted:
            self.prober.stop(probe)
        for probe in wanted - self._running:
            self.prober.start(probe)
        self._running = wanted


def _exports(fleet: Fleet, peer: str) -> dict[Name, Export]:
    entries = fleet.word(peer).values()
    return {Name(each.namespace, each.name): each for each in entries if isinstance(each, Export)}
