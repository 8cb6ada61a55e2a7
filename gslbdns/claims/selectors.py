"""Label selectors. As in spec.py, a field's docstring is its description in the Gslb CRD."""

from collections.abc import Iterator, Mapping
from sys import intern
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, field

from gslbdns.claims.resources import IndexKey, Resource, TrackingReader, age_order
from gslbdns.documents.openapi import ATOMIC_LIST, cel
from gslbdns.model.fault import BadValueError
from gslbdns.model.objects import Key, Kind
from gslbdns.model.value import Value


class Labelled(Resource, frozen=True, kw_only=True):
    labels: dict[str, str]
    created: str

    def index_keys(self, key: Key) -> Iterator[IndexKey]:
        scope = ("labels", key.group, key.kind, key.namespace)
        yield scope
        for name, value in self.labels.items():
            yield (*scope, name)
            yield (*scope, name, value)


L = TypeVar("L", bound=Labelled)


class Expression(Value, frozen=True):
    key: str
    """The label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label is tested."""
    values: Annotated[tuple[str, ...], ATOMIC_LIST] = ()
    """For `In` and `NotIn`."""

    cel_rules = (
        cel(
            "(has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])",
            "give values with In and NotIn only",
        ),
    )

    def __post_init__(self) -> None:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise BadValueError(
                f"the values do not suit {self.operator}", "give values with In and NotIn only"
            )

    def matches(self, labels: Mapping[str, str]) -> bool:
        present = labels.get(self.key) in self.values if self.values else self.key in labels
        return present == (self.operator in ("In", "Exists"))


class LabelSelector(Value, frozen=True):
    match_labels: dict[str, str] = field(default_factory=dict)
    """Labels that pick one object in the Gslb's namespace."""
    match_expressions: Annotated[tuple[Expression, ...], Meta(max_length=64), ATOMIC_LIST] = ()
    """Further conditions on the object's labels."""

    @property
    def expressions(self) -> list[Expression]:
        equal = (Expression(name, "In", (value,)) for name, value in self.match_labels.items())
        return [*equal, *self.match_expressions]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(expression.matches(labels) for expression in self.expressions)

    def select(
        self, reader: TrackingReader, kind: Kind, namespace: str, wanted: type[L]
    ) -> list[tuple[Key, L]]:
        """The matching objects, oldest first. Only those with the rarest label are examined."""
        scope = ("labels", kind.group, kind.name, namespace)
        lookups: list[list[IndexKey]] = [
            [(*scope, each.key, value) for value in each.values] or [(*scope, each.key)]
            for each in self.expressions
            if each.operator in ("In", "Exists")
        ]
        cheapest = min(lookups, key=reader.count, default=[scope])
        found = {key: each for lookup in cheapest for key, each in reader.find(lookup, wanted)}
        return oldest_first([pair for pair in found.items() if self.matches(pair[1].labels)])


def oldest_first(found: list[tuple[Key, L]]) -> list[tuple[Key, L]]:
    return sorted(found, key=lambda pair: age_order(pair[1].created, pair[0]))


def interned(labels: dict[str, str]) -> dict[str, str]:
    return {intern(str(name)): intern(value) for name, value in labels.items()}
