"""The cluster's objects, indexed by the name that each can affect."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from msgspec.structs import replace

from gslbdns.kube.kinds import ENDPOINT_SLICE, NAMESPACE, SERVICE
from gslbdns.kube.objects import endpoint_slice
from gslbdns.kube.objects.namespace import Namespace
from gslbdns.kube.objects.parsing import ParsedChange, faults_of
from gslbdns.kube.objects.service import UNREAD_BY_MULTICLUSTER
from gslbdns.model.export import Slice
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key
from gslbdns.multicluster import kinds
from gslbdns.multicluster.objects import (
    ClusterService,
    ImportPolicy,
    LabelledSlice,
    Name,
    ServiceExport,
    ServiceImport,
)
from gslbdns.multicluster.summaries import summarize_service, summarize_slice

T = TypeVar("T")
_IMPORTING_MANAGERS = (endpoint_slice.OUR_MANAGER, kinds.KARMADA_MANAGER, kinds.KARMADA_DISPATCHER)
_UNREAD = {
    SERVICE.group_kind: UNREAD_BY_MULTICLUSTER,
    ENDPOINT_SLICE.group_kind: endpoint_slice.UNREAD_BY_MULTICLUSTER,
    kinds.SERVICE_IMPORT.group_kind: UNREAD_BY_MULTICLUSTER,
    kinds.SERVICE_EXPORT.group_kind: (),
    kinds.IMPORT_POLICY.group_kind: (),
    NAMESPACE.group_kind: (),
}
"""Each kind that is read, with the fields of its parsed value that only others read."""


def karmada_name(name: str) -> str:
    return f"derived-{name}"


class Table(Generic[T]):
    """The objects of one kind. `refers` gives the names, in its namespace, that one points to."""

    def __init__(self, refers: Callable[[str, T], Iterable[str]] = lambda name, value: ()) -> None:
        self.values: dict[Name, T] = {}
        self._refers = refers
        self._referrers: dict[Name, list[str]] = {}

    def get(self, name: Name) -> T | None:
        return self.values.get(name)

    def referring_to(self, name: Name) -> list[tuple[str, T]]:
        found = sorted(self._referrers.get(name, ()))
        return [(each, self.values[name.sibling(each)]) for each in found]

    def put(self, name: Name, value: T | None) -> set[Name] | None:
        """Return the names that the object pointed to or points to, or None if it is unchanged."""
        if value == self.values.get(name):
            return None
        before, after = self._targets(name, self.values.pop(name, None)), self._targets(name, value)
        if value is not None:
            self.values[name] = value
        for target in before - after:
            self._referrers[target].remove(name.name)
            if not self._referrers[target]:
                del self._referrers[target]
        for target in after - before:
            self._referrers.setdefault(target, []).append(name.name)
        return before | after

    def _targets(self, name: Name, value: T | None) -> set[Name]:
        names = () if value is None else self._refers(name.name, value)
        return {name.sibling(each) for each in names if each}


class Inventory:
    """An object that turns malformed is a fault, and its last good version stays."""

    def __init__(self) -> None:
        self.services = Table[ClusterService](lambda _, each: [each.owner])
        self.slices = Table[LabelledSlice](lambda _, each: [each.service, each.import_name])
        self.imports = Table[ServiceImport](lambda name, each: [karmada_name(name), each.derived])
        self.exports = Table[ServiceExport]()
        self.policies = Table[ImportPolicy]()
        self.namespaces: set[str] = set()
        self.touched: set[Name] = set()
        """The names that changes may have affected. The reader clears this and the next two."""
        self.touched_namespaces: set[str] = set()
        self.touched_policies: set[Name] = set()
        self._faults: dict[Key, tuple[Fault, ...]] = {}

    def accept(self, changes: Iterable[ParsedChange]) -> list[Fault]:
        """Return the faults that are new."""
        new: list[Fault] = []
        for change in changes:
            key = change.key
            if (unread := _UNREAD.get(key[:2])) is None:
                continue
            known = self._faults.pop(key, ())
            if change.place != str(key):
                change = replace(change, place=f"{change.place}: {key}")
            try:
                self._put(change.without(("metadata.deletionTimestamp", *unread)))
            except Exception as error:
                self._faults[key] = faults_of(error, change.place)
                new += (fault for fault in self._faults[key] if fault not in known)
        return new

    def faults(self) -> list[Fault]:
        return [fault for key in sorted(self._faults) for fault in self._faults[key]]

    def local_service(self, name: Name) -> ClusterService | None:
        """The user's own Service of this name, as against one that stands for the import."""
        service = self.services.get(name)
        return None if service is None or service.owner == name.name else service

    def local_slices(self, name: Name) -> tuple[Slice, ...]:
        """A Service's slices, without those that anyone has imported."""
        return tuple(
            each.content
            for _, each in self.slices.referring_to(name)
            if each.service == name.name
            and not each.import_name
            and each.manager not in _IMPORTING_MANAGERS
        )

    def _put(self, change: ParsedChange) -> None:
        name = Name(change.key.namespace, change.key.name)
        match change.key.kind:
            case SERVICE.name:
                if (owners := self.services.put(name, summarize_service(change))) is not None:
                    self._touch_service(name, owners)
            case ENDPOINT_SLICE.name:
                for each in self.slices.put(name, summarize_slice(change)) or ():
                    service = self.services.get(each)
                    owner = service and service.owner
                    self._touch_service(each, {each.sibling(owner)} if owner else set())
            case kinds.SERVICE_IMPORT.name:
                if self.imports.put(name, change.get(ServiceImport)) is not None:
                    self.touched.add(name)
            case kinds.SERVICE_EXPORT.name:
                if self.exports.put(name, change.get(ServiceExport)) is not None:
                    self.touched.add(name)
            case kinds.IMPORT_POLICY.name:
                if self.policies.put(name, change.get(ImportPolicy)) is not None:
                    self.touched_policies.add(name)
            case NAMESPACE.name:
                namespace = change.get(Namespace)
                if bool(namespace and not namespace.terminating) != (name.name in self.namespaces):
                    self.namespaces ^= {name.name}
                    self.touched_namespaces.add(name.name)

    def _touch_service(self, name: Name, owners: set[Name]) -> None:
        self.touched |= {name, *owners}
        self.touched.update(name.sibling(each) for each, _ in self.imports.referring_to(name))
