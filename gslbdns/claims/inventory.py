"""The parsed objects, and who has to think again when one changes."""

from collections.abc import Collection, Hashable, Iterable
from typing import Generic, TypeVar

from gslbdns.claims.reading import Resource, Term
from gslbdns.model.objects import Key

R = TypeVar("R", bound=Resource)
Task = TypeVar("Task", bound=Hashable)
Topic = tuple[str, ...]
"""An object's key, or a term."""


class _Register(Generic[Task]):
    """The members under each topic. Most topics have one, for which a set is too large."""

    def __init__(self) -> None:
        self._members: dict[Topic, tuple[Task] | set[Task]] = {}

    def get(self, topic: Topic) -> Collection[Task]:
        return self._members.get(topic, ())

    def pop(self, topic: Topic) -> Collection[Task]:
        return self._members.pop(topic, ())

    def add(self, topic: Topic, member: Task) -> None:
        members = self._members.setdefault(topic, (member,))
        if isinstance(members, set):
            members.add(member)
        elif member not in members:
            self._members[topic] = {*members, member}

    def discard(self, topic: Topic, member: Task) -> None:
        members = self.get(topic)
        if isinstance(members, set) and len(members) > 1:
            members.discard(member)
        elif member in members:
            del self._members[topic]


class Inventory:
    def __init__(self) -> None:
        self.resources: dict[Key, Resource] = {}
        self.index: _Register[Key] = _Register()

    def put(self, key: Key, resource: Resource | None) -> set[Topic]:
        """Store or remove an object, and return the topics that this touches."""
        topics: set[Topic] = {key}
        if (old := self.resources.pop(key, None)) is not None:
            for term in old.terms(key):
                self.index.discard(term, key)
                topics.add(term)
        if resource is not None:
            self.resources[key] = resource
            for term in resource.terms(key):
                self.index.add(term, key)
                topics.add(term)
        return topics


class TrackingReader:
    """Reads the inventory, and notes each topic that the result depends on."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self.topics: list[Topic] = []

    def get(self, key: Key, wanted: type[R]) -> R | None:
        self.topics.append(key)
        resource = self._inventory.resources.get(key)
        return resource if isinstance(resource, wanted) else None

    def find(self, term: Term, wanted: type[R]) -> list[tuple[Key, R]]:
        self.topics.append(term)
        resources = self._inventory.resources
        found = ((key, resources[key]) for key in self._inventory.index.get(term))
        return [(key, resource) for key, resource in found if isinstance(resource, wanted)]

    def exists(self, term: Term) -> bool:
        self.topics.append(term)
        return bool(self._inventory.index.get(term))

    def count(self, terms: Iterable[Term]) -> int:
        """Only for choosing between ways to the same result, so nothing is noted."""
        return sum(len(self._inventory.index.get(term)) for term in terms)


class Agenda(Generic[Task]):
    """The tasks that are due, oldest first, and the topics that would make the others due."""

    def __init__(self) -> None:
        self.due: dict[Task, None] = {}
        self._waiting: _Register[Task] = _Register()
        self._topics: dict[Task, tuple[Topic, ...]] = {}

    def add(self, tasks: Iterable[Task]) -> None:
        self.due.update(dict.fromkeys(tasks))

    def touch(self, topics: Iterable[Topic]) -> None:
        # A task that is due waits no more, so a burst on one topic costs as much as one change.
        for topic in topics:
            if tasks := self._waiting.pop(topic):
                self.add(tasks)

    def done(self, task: Task, topics: Collection[Topic]) -> None:
        del self.due[task]
        for topic in self._topics.pop(task, ()):
            self._waiting.discard(topic, task)
        if topics:
            self._topics[task] = tuple(topics)
        for topic in topics:
            self._waiting.add(topic, task)
