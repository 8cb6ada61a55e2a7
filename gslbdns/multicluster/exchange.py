"""Every cluster's exports, and how far each cluster's word can be relied on."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from gslbdns.health.orders import Orders
from gslbdns.kube.objects import endpoint_slice
from gslbdns.model.export import Export, Slice
from gslbdns.model.probe import Outcome, Probe
from gslbdns.model.report import Contact
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.objects import Name
from gslbdns.multicluster.unheard import UnheardCluster

_BEFORE_ALL = "0"
"""As a time of creation: a recalled import keeps its shape until its exporter is heard."""


class Exchange:
    def __init__(self, may_probe: Callable[[str], bool]) -> None:
        self.touched: set[Name] = set()
        """The names whose exports have changed. The reader clears it."""
        self.orders = Orders()
        self._may_probe = may_probe
        self._exports: dict[str, dict[Name, Export]] = defaultdict(dict)
        self._contacts: dict[str, Contact] = {}
        self._unheard: dict[str, UnheardCluster] = {}
        self._unfollowed: dict[str, dict[Name, Export | None]] = {}
        """By unheard cluster: the changes that its probes have yet to follow."""
        self._known: set[str] = set()

    @property
    def peers(self) -> set[str]:
        return set(self._contacts)

    @property
    def complete(self) -> bool:
        return self._contacts.keys() <= self._known

    @property
    def is_probing(self) -> bool:
        return any(unheard.is_probed for unheard in self._unheard.values())

    def is_known(self, cluster: str) -> bool:
        return cluster in self._known

    def names(self) -> set[Name]:
        return {name for exports in self._exports.values() for name in exports}

    def exports_of(self, name: Name) -> dict[str, Export]:
        """By cluster, without the endpoints that are taken to be dead."""
        found = {c: exports[name] for c, exports in self._exports.items() if name in exports}
        for cluster in found.keys() & self._unheard.keys():
            if self._contacts[cluster] != "silent":
                found[cluster] = self._unheard[cluster].survivors(name, found[cluster])
        return found

    def hear(self, cluster: str, name: Name, export: Export | None) -> bool:
        """Return whether that is news."""
        exports = self._exports[cluster]
        before = exports.get(name)
        if export and before and export.unresolved:
            export = replace(export, slices=before.slices)
        if export == before:
            return False
        if export is None:
            del exports[name]
        else:
            exports[name] = export
        self.touched.add(name)
        if cluster in self._unheard:
            self._unfollowed.setdefault(cluster, {})[name] = export
        return True

    def hear_all(self, cluster: str, exports: Mapping[Name, Export]) -> None:
        """The first whole report of a cluster, which replaces whatever was recalled of it."""
        self._known.add(cluster)
        for name in {*self._exports[cluster], *exports}:
            self.hear(cluster, name, exports.get(name))

    def set_contact(self, cluster: str, contact: Contact, now: float) -> None:
        before, self._contacts[cluster] = self._contacts.get(cluster), contact
        if contact == "heard":
            self._stop_probing(cluster)
        elif cluster not in self._unheard:
            self._unheard[cluster] = UnheardCluster(now, self.orders, self._may_probe)
            self._unfollowed[cluster] = dict(self._exports[cluster])
        if before != contact and {before, contact} != {"heard", "silent"}:
            self.touched.update(self._exports[cluster])

    def forget(self, cluster: str) -> None:
        self.touched.update(self._exports.pop(cluster, ()))
        self._known.discard(cluster)
        self._contacts.pop(cluster, None)
        self._stop_probing(cluster)

    def recall(self, inventory: Inventory) -> None:
        """Take the imports written before a restart as the word of the peers not yet heard."""
        for name, imported in inventory.imports.values.items():
            if not imported.ours:
                continue
            for cluster in self._contacts.keys() - self._known:
                if cluster in imported.clusters and name not in self._exports[cluster]:
                    slices = _written_slices(inventory, name, cluster)
                    self.hear(cluster, name, Export(*name, _BEFORE_ALL, imported.traits, slices))

    def record(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether to step at once."""
        urgent = [unheard.record(probe, outcome, now) for unheard in self._unheard.values()]
        return any(urgent)

    def step(self, now: float) -> None:
        """Call it after any news, before reading exports, and ten times a second while probing."""
        for cluster, unheard in self._unheard.items():
            unheard.follow(self._unfollowed.pop(cluster, {}))
            changed = unheard.step(now)
            if self._contacts[cluster] != "silent":
                self.touched |= changed

    def _stop_probing(self, cluster: str) -> None:
        self._unfollowed.pop(cluster, None)
        if cluster in self._unheard:
            self._unheard.pop(cluster).stop()


def _written_slices(inventory: Inventory, name: Name, cluster: str) -> tuple[Slice, ...]:
    return tuple(
        replace(each.content, name=slice_name.rpartition("-")[2])
        for slice_name, each in inventory.slices.referring_to(name)
        if each.manager == endpoint_slice.OUR_MANAGER
        and each.import_name == name.name
        and each.content.cluster == cluster
    )
