"""Label selectors, answered from the inventory's index."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, field

from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Resource, Term, seniority
from gslbdns.model.fault import BadValueError
from gslbdns.model.objects import Key, Kind
from gslbdns.model.value import Value


class Labelled(Resource, frozen=True, kw_only=True):
    """An object that a selector can pick."""

    labels: dict[str, str]
    created: str

    def terms(self, key: Key) -> Iterator[Term]:
        scope = ("labels", key.group, key.kind, key.namespace)
        yield scope
        for name, value in self.labels.items():
            yield (*scope, name)
            yield (*scope, name, value)


L = TypeVar("L", bound=Labelled)


class Expression(Value, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise BadValueError(
                f"the values do not suit {self.operator}", "give values with In and NotIn only"
            )

    def matches(self, labels: Mapping[str, str]) -> bool:
        present = labels.get(self.key) in self.values if self.values else self.key in labels
        return present == (self.operator in ("In", "Exists"))


class Selector(Value, frozen=True):
    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: Annotated[tuple[Expression, ...], Meta(max_length=64)] = ()

    @property
    def expressions(self) -> list[Expression]:
        equal = (Expression(name, "In", (value,)) for name, value in self.match_labels.items())
        return [*equal, *self.match_expressions]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(expression.matches(labels) for expression in self.expressions)

    def select(
        self, reader: TrackingReader, kind: Kind, namespace: str, wanted: type[L]
    ) -> list[tuple[Key, L]]:
        """The matching objects, oldest first. Only those with the rarest label are looked at."""
        scope = ("labels", kind.group, kind.name, namespace)
        ways: list[list[Term]] = [
            [(*scope, each.key, value) for value in each.values] or [(*scope, each.key)]
            for each in self.expressions
            if each.operator in ("In", "Exists")
        ]
        terms = min(ways, key=reader.count, default=[scope])
        found = {key: each for term in terms for key, each in reader.find(term, wanted)}
        return oldest_first([pair for pair in found.items() if self.matches(pair[1].labels)])


def oldest_first(found: list[tuple[Key, L]]) -> list[tuple[Key, L]]:
    return sorted(found, key=lambda pair: seniority(pair[1].created, pair[0]))
