"""Faults from failed writes. Each cause is reported once, however many objects it affects."""

import logging
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from gslbdns.kube.store import StoreError, timed_out
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key

log = logging.getLogger("gslbdns.controller")


class WriteErrors:
    def __init__(self) -> None:
        self._groups: dict[Hashable, Hashable] = {}
        self._faults: dict[Hashable, dict[Hashable, Fault]] = {}

    def add(self, source: Hashable, fault: Fault, group: Hashable = None) -> None:
        """Replace the fault of `source`. Only the first fault in each `group` is shown."""
        group = group or fault
        if self._groups.get(source) != group:
            self.clear(source)
        if group not in self._faults:
            log.warning("%s", fault)
        self._groups[source] = group
        self._faults.setdefault(group, {}).setdefault(source, fault)

    def add_failure(self, source: Hashable, key: Key, error: Exception) -> None:
        fault = fault_of(key, error)
        if fault.code == "NamespaceMissing":
            remedy = "create it, or set `namespace` in the config to the one that gslbdns runs in"
            problem = "it does not exist, so no status or other object is written"
            self.add(source, Fault(f"Namespace {key.namespace}", problem, remedy))
        else:
            self.add(source, fault, (key.group, key.kind, status_of(error)))

    def has(self, source: Hashable) -> bool:
        return source in self._groups

    def clear(self, source: Hashable) -> None:
        if (group := self._groups.pop(source, None)) is not None:
            del self._faults[group][source]
            if not self._faults[group]:
                del self._faults[group]

    def faults(self) -> Sequence[Fault]:
        return [next(iter(faults.values())) for faults in self._faults.values()]


def status_of(error: Exception) -> int:
    return error.status if isinstance(error, StoreError) else 0


def fault_of(key: Key, error: Exception) -> Fault:
    """`error` is a StoreError or a TimeoutError."""
    return replace(error.fault, place=str(key)) if isinstance(error, StoreError) else timed_out(key)
