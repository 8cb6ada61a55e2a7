"""An unparsed object, with the conversions that parsers use."""

from dataclasses import dataclass
from typing import TypeVar

import msgspec

from gslbdns.documents.fields import FieldPath
from gslbdns.documents.typed import convert, field_place
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.model.fault import BadValueError, Fault
from gslbdns.model.objects import Key, Object

T = TypeVar("T")


@dataclass(slots=True)
class RawObject:
    """Each conversion raises FaultError if the part that it converts is malformed."""

    key: Key
    object: Object
    place: str
    parsed_metadata: Metadata | None = None

    @property
    def metadata(self) -> Metadata:
        if self.parsed_metadata is None:
            self.parsed_metadata = self.foreign("metadata", Metadata)
        return self.parsed_metadata

    def foreign(self, part: str | None, wanted: type[T]) -> T:
        """Convert a top-level field, or the whole object (None), ignoring unknown keys."""
        value, at = (self.object.get(part), (part,)) if part else (self.object, ())
        try:
            return msgspec.convert({} if value is None else value, wanted)
        except (msgspec.ValidationError, UnicodeError):
            # `convert` is ten times slower, but accepts hand-written YAML and reports every fault.
            return convert(value, wanted, self.place, at=at, ignore_unknown=True)

    def own_spec(self, wanted: type[T]) -> T:
        """Convert the `spec` of a gslbdns resource, in which an unknown key is a fault."""
        return convert(self.object.get("spec"), wanted, self.place, at=("spec",))

    def fault(self, path: FieldPath, problem: str, remedy: str) -> Fault:
        return Fault(field_place(self.place, path), problem, remedy)


def field_fault(place: str, path: FieldPath, error: ValueError) -> Fault:
    mistake = BadValueError.of(error)
    return Fault(field_place(place, path), mistake.problem, mistake.remedy)
