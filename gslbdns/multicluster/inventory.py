"""The cluster's objects, indexed by the name that each can affect."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from gslbdns.controller.writing.comparison import section
from gslbdns.kube.kinds import ENDPOINT_SLICE, SERVICE
from gslbdns.model.export import Slice
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Change, Key, Kind, Object
from gslbdns.multicluster import kinds, parsing
from gslbdns.multicluster.objects import (
    EndpointSlice,
    ImportPolicy,
    Name,
    Service,
    ServiceExport,
    ServiceImport,
)

T = TypeVar("T")
_IMPORTING_MANAGERS = (kinds.OUR_MANAGER, kinds.KARMADA_MANAGER, kinds.KARMADA_DISPATCHER)


def karmada_name(name: str) -> str:
    return f"derived-{name}"


class Table(Generic[T]):
    """The objects of one kind. `refers` gives the names, in its namespace, that one points to."""

    def __init__(
        self,
        parse: Callable[[Key, Object, str], T | None],
        refers: Callable[[str, T], Iterable[str]] = lambda name, value: (),
    ) -> None:
        self.parse = parse
        self.values: dict[Name, T] = {}
        self._refers = refers
        self._referrers: dict[Name, list[str]] = {}

    def get(self, name: Name) -> T | None:
        return self.values.get(name)

    def referring_to(self, name: Name) -> list[tuple[str, T]]:
        found = sorted(self._referrers.get(name, ()))
        return [(each, self.values[name.sibling(each)]) for each in found]

    def put(self, name: Name, value: T | None) -> set[Name]:
        """Return the names that the object pointed to, or points to now."""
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
        self.services = Table[Service](parsing.parse_service, lambda _, each: [each.owner])
        self.slices = Table[EndpointSlice](
            parsing.parse_slice, lambda _, each: [each.service, each.import_name]
        )
        self.imports = Table[ServiceImport](
            parsing.parse_import, lambda name, each: [karmada_name(name), each.derived]
        )
        self.exports = Table[ServiceExport](parsing.parse_export)
        self.policies = Table[ImportPolicy](parsing.parse_policy)
        self.namespaces: set[str] = set()
        self.touched: set[Name] = set()
        """The names that changes may have affected. The reader clears this and the next two."""
        self.touched_namespaces: set[str] = set()
        self.touched_policies: set[Name] = set()
        self._faults: dict[Key, tuple[Fault, ...]] = {}
        self._handlers: dict[tuple[str, str], Callable[[Name, Change], None]] = {}
        self._handle(SERVICE, self.services, self._touch_service)
        self._handle(ENDPOINT_SLICE, self.slices, self._touch_slice)
        self._handle(kinds.SERVICE_IMPORT, self.imports, lambda name, _: self.touched.add(name))
        self._handle(kinds.SERVICE_EXPORT, self.exports, lambda name, _: self.touched.add(name))
        self._handle(
            kinds.IMPORT_POLICY, self.policies, lambda name, _: self.touched_policies.add(name)
        )
        self._handlers["", kinds.NAMESPACE.name] = self._see_namespace

    def observe(self, changes: Sequence[Change]) -> list[Fault]:
        """Return the faults that are new."""
        new: list[Fault] = []
        for change in changes:
            key = change.key
            if handler := self._handlers.get(key[:2]):
                known = self._faults.pop(key, ())
                try:
                    handler(Name(key.namespace, key.name), change)
                except FaultError as error:
                    self._faults[key] = error.faults
                    new += (fault for fault in error.faults if fault not in known)
        return new

    def faults(self) -> list[Fault]:
        return [fault for key in sorted(self._faults) for fault in self._faults[key]]

    def local_service(self, name: Name) -> Service | None:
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

    def _handle(
        self, kind: Kind, table: Table[T], touch: Callable[[Name, set[Name]], None]
    ) -> None:
        def handler(name: Name, change: Change) -> None:
            key, obj, place = change
            place = f"{place}: {key}" if place else str(key)
            value = None if obj is None else table.parse(key, obj, place)
            if value != table.get(name):
                touch(name, table.put(name, value))

        self._handlers[kind.group, kind.name] = handler

    def _touch_service(self, name: Name, owners: set[Name]) -> None:
        self.touched |= {name, *owners}
        self.touched.update(name.sibling(each) for each, _ in self.imports.referring_to(name))

    def _touch_slice(self, _: Name, services: set[Name]) -> None:
        for name in services:
            service = self.services.get(name)
            owners = {name.sibling(service.owner)} if service and service.owner else set()
            self._touch_service(name, owners)

    def _see_namespace(self, name: Name, change: Change) -> None:
        obj = change.object
        exists = obj is not None and not section(obj, "metadata").get("deletionTimestamp")
        if exists != (name.name in self.namespaces):
            self.namespaces ^= {name.name}
            self.touched_namespaces.add(name.name)
