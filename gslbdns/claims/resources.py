"""The objects that the catalog keeps, and the work that must be redone when one changes."""

from collections.abc import Collection, Iterable
from typing import Generic, Self, TypeVar

from gslbdns.kube.objects.indexer import Indexer, MultiMap
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

IndexKey = Key | tuple[str, ...]
"""A value by which objects are found: their own Key, or something they share, such as a label."""


class Resource(Value, frozen=True, kw_only=True):
    """The part of an object that the catalog keeps."""

    faults: tuple[Fault, ...] = ()
    """The object's mistakes that did not stop its parser."""

    def index_keys(self, key: Key) -> Iterable[IndexKey]:
        return ()

    def replacing(self, last: Self | None) -> Self:
        """The version to keep after an update. One with faults never replaces a valid one."""
        return last if self.faults and last and not last.faults else self


Resources = Indexer[Key, Resource, IndexKey]
R = TypeVar("R", bound=Resource)
Task = TypeVar("Task")


class TrackingReader:
    """Reads objects, and records each key that the caller's result depends on."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self.dependencies: list[IndexKey] = []

    def get(self, key: Key, wanted: type[R]) -> R | None:
        self.dependencies.append(key)
        resource = self._resources.objects.get(key)
        return resource if isinstance(resource, wanted) else None

    def find(self, index_key: IndexKey, wanted: type[R]) -> list[tuple[Key, R]]:
        self.dependencies.append(index_key)
        found = self._resources.find(index_key)
        return [(key, resource) for key, resource in found if isinstance(resource, wanted)]

    def exists(self, index_key: IndexKey) -> bool:
        self.dependencies.append(index_key)
        return bool(self._resources.index.get(index_key))

    def count(self, index_keys: Iterable[IndexKey]) -> int:
        """Records no dependency, so use it only to pick the cheapest of equivalent lookups."""
        return sum(len(self._resources.index.get(each)) for each in index_keys)


class TaskQueue(Generic[Task]):
    """The tasks that are due, oldest first. A finished task is due again if its inputs change."""

    def __init__(self) -> None:
        self.due: dict[Task, None] = {}
        self._dependents: MultiMap[IndexKey, Task] = MultiMap()
        self._dependencies: dict[Task, tuple[IndexKey, ...]] = {}

    def add(self, tasks: Iterable[Task]) -> None:
        self.due.update(dict.fromkeys(tasks))

    def invalidate(self, changed: Iterable[IndexKey]) -> None:
        # Dependents are removed once queued, so a burst of changes to one key costs as much as one.
        for dependency in changed:
            if tasks := self._dependents.pop(dependency):
                self.add(tasks)

    def done(self, task: Task, dependencies: Collection[IndexKey]) -> None:
        del self.due[task]
        for dependency in self._dependencies.pop(task, ()):
            self._dependents.discard(dependency, task)
        if dependencies:
            self._dependencies[task] = tuple(dependencies)
        for dependency in dependencies:
            self._dependents.add(dependency, task)


def age_order(created: str, key: Key) -> tuple[bool, str, str, str, str]:
    """A sort key that puts the oldest object first, and breaks ties alike on every replica."""
    return not created, created, key.namespace, key.name, key.kind
