"""What keeps the controller from writing, told once however many objects it touches."""

import logging
from collections.abc import Hashable, Sequence

from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key
from gslbdns.store.interface import StoreError

log = logging.getLogger("gslbdns.controller")


class Complaints:
    def __init__(self) -> None:
        self._topics: dict[Hashable, Hashable] = {}
        self._faults: dict[Hashable, dict[Hashable, Fault]] = {}

    def add(self, source: Hashable, fault: Fault, topic: Hashable = None) -> None:
        """Replace the complaint from `source`. Of those on one topic, only the first is shown."""
        topic = topic or fault
        if self._topics.get(source) != topic:
            self.clear(source)
        if topic not in self._faults:
            log.warning("%s", fault)
        self._topics[source] = topic
        self._faults.setdefault(topic, {}).setdefault(source, fault)

    def add_failure(self, source: Hashable, key: Key, error: Exception) -> None:
        if f'namespaces "{key.namespace}" not found' in str(error):
            remedy = "create it, or set `namespace` in the config to the one that gslbdns runs in"
            problem = "it does not exist, so no status or other object is written"
            self.add(source, Fault(f"Namespace {key.namespace}", problem, remedy))
        else:
            self.add(source, fault_of(key, error), (key.group, key.kind, status_of(error)))

    def has(self, source: Hashable) -> bool:
        return source in self._topics

    def clear(self, source: Hashable) -> None:
        if (topic := self._topics.pop(source, None)) is not None:
            del self._faults[topic][source]
            if not self._faults[topic]:
                del self._faults[topic]

    def faults(self) -> Sequence[Fault]:
        return [next(iter(faults.values())) for faults in self._faults.values()]


def status_of(error: Exception) -> int:
    return error.status if isinstance(error, StoreError) else 0


def fault_of(key: Key, error: Exception) -> Fault:
    """A store's error reads as a fault does."""
    problem, _, remedy = str(error).removeprefix(f"{key}: ").rpartition("; ")
    if not problem:
        problem, remedy = remedy or "the API did not answer in time", "it will be tried again"
    return Fault(str(key), problem, remedy)
