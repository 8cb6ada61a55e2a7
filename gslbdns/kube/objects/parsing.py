"""Parses each changed object once, for all the components that read its kind."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from gslbdns.kube.objects.metadata import Metadata
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Change, GroupKind, Key, Object
from gslbdns.model.value import Value

T = TypeVar("T")
Parser = Callable[[RawObject], object]
"""A parser returns None for an object to ignore, and raises FaultError for a malformed one."""


class ParsedChange(Value, frozen=True):
    """A changed object: its typed value, its faults if it is malformed, or neither if deleted."""

    key: Key
    place: str
    value: object = None
    metadata: Metadata | None = None
    """Set if the parser read the metadata, even when the rest of the object is malformed."""
    faults: tuple[Fault, ...] = ()
    _malformed: tuple[Parser, Object] | None = None

    def get(self, wanted: type[T]) -> T | None:
        """The value, if it is a `wanted`. Raises FaultError if the object is malformed."""
        if self.faults:
            raise FaultError(self.faults)
        return self.value if isinstance(self.value, wanted) else None

    def without(self, fields: Collection[str]) -> "ParsedChange":
        """Parse a malformed object again without `fields`, such as `spec.ports.name`.

        A component passes the fields that it does not read, so that mistakes there cannot harm it.
        """
        if self._malformed is None:
            return self
        parser, obj = self._malformed
        return parse_change(Change(self.key, _without(obj, fields), self.place), parser)


def parse_changes(
    changes: Iterable[Change], parsers: Mapping[GroupKind, Parser]
) -> Iterator[ParsedChange]:
    """Skips the kinds that have no parser."""
    for change in changes:
        if parser := parsers.get(change.key.group_kind):
            yield parse_change(change, parser)


def parse_change(change: Change, parser: Parser) -> ParsedChange:
    key, obj, place = change.key, change.object, change.place or str(change.key)
    if obj is None:
        return ParsedChange(key, place)
    raw = RawObject(key, obj, place)
    try:
        return ParsedChange(key, place, parser(raw), raw.parsed_metadata)
    except Exception as error:
        faults = faults_of(error, place)
        return ParsedChange(key, place, None, raw.parsed_metadata, faults, (parser, obj))


def faults_of(error: Exception, place: str) -> tuple[Fault, ...]:
    """Any exception, even a bug's, becomes a fault of the one object that caused it."""
    if isinstance(error, FaultError):
        return error.faults
    problem = f"reading it failed with {type(error).__name__}"
    return (Fault(place, problem, "report this as a fault in gslbdns"),)


def _without(value: Any, fields: Collection[str], at: str = "") -> Any:
    if not (isinstance(value, list | dict) and any(each.startswith(at) for each in fields)):
        return value
    if isinstance(value, list):
        return [_without(each, fields, at) if isinstance(each, dict) else each for each in value]
    kept = (name for name in value if f"{at}{name}" not in fields)
    return {name: _without(value[name], fields, f"{at}{name}.") for name in kept}
