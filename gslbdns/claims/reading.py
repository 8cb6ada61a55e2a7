"""Raw objects as typed values: the part that every kind shares."""

from collections.abc import Iterable
from datetime import UTC, datetime
from sys import intern
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import field

from gslbdns.documents.fields import FieldPath, quote
from gslbdns.documents.typed import convert, field_place
from gslbdns.model.fault import BadValueError, Fault, FaultError
from gslbdns.model.objects import Key, Object
from gslbdns.model.value import Value

T = TypeVar("T")
Term = tuple[str, ...]
"""Something by which objects are found, such as a label."""


class Resource(Value, frozen=True, kw_only=True):
    """What is kept of an object."""

    faults: tuple[Fault, ...] = ()
    """Mistakes that reading it got past."""

    def terms(self, key: Key) -> Iterable[Term]:
        return ()


class Owner(Value, frozen=True):
    kind: str = ""
    name: str = ""


class Metadata(Value, frozen=True):
    uid: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    owner_references: tuple[Owner, ...] = ()

    @property
    def created(self) -> str:
        """As `Claim.created`."""
        try:
            moment = read_time(self.creation_timestamp or "")
        except ValueError:
            return ""
        return moment.isoformat(timespec="seconds").replace("+00:00", "Z")

    def is_owned_by(self, kind: str) -> bool:
        return any(owner.kind == kind for owner in self.owner_references)


class Source(NamedTuple):
    """An object that is being read."""

    key: Key
    object: Object
    place: str
    last: Resource | None
    """What was kept of its previous version."""

    @property
    def metadata(self) -> Metadata:
        return self.foreign("metadata", Metadata)

    def foreign(self, part: str | None, wanted: type[T]) -> T:
        """A top-level field, or the whole object. Its schema is not ours, so any key may appear."""
        value, at = (self.object.get(part), (part,)) if part else (self.object, ())
        try:
            return msgspec.convert(value, wanted)
        except (msgspec.ValidationError, UnicodeError):
            # Ten times slower, but it takes what people write, and explains what it cannot.
            return convert(value, wanted, self.place, at=at, ignore_unknown=True)

    def own_spec(self, wanted: type[T]) -> T:
        return convert(self.object.get("spec"), wanted, self.place, at=("spec",))

    def fault(self, path: FieldPath, problem: str, remedy: str) -> Fault:
        return Fault(field_place(self.place, path), problem, remedy)

    def refusal(self, path: FieldPath, error: ValueError) -> Fault:
        mistake = BadValueError.of(error)
        return self.fault(path, mistake.problem, mistake.remedy)


def attempt(value: object, wanted: Any, *, strict: bool = False) -> Any:
    """`value` as a `wanted`, or None where it is absent or wrong."""
    try:
        return None if value is None else convert(value, wanted, "", ignore_unknown=not strict)
    except FaultError:
        return None


def salvage(value: object, struct: type[msgspec.Struct]) -> dict[str, Any]:
    """Arguments for `struct`: the fields that are right, with wrong entries left out of them."""
    saved = {}
    for each in msgspec.structs.fields(struct):
        member = value.get(each.encode_name) if isinstance(value, dict) else None
        if isinstance(member, list):
            member = [item for item in member if attempt([item], each.type)]
        elif isinstance(member, dict) and each.default_factory is dict:
            member = {key: item for key, item in member.items() if attempt({key: item}, each.type)}
        if (typed := attempt(member, each.type)) is not None:
            saved[each.name] = typed
    return saved


def read_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo is not None:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise BadValueError(
        f"{quote(text)} is not a time with a zone", "write it as 2030-01-31T18:00:00Z"
    )


def shared(labels: dict[str, str]) -> dict[str, str]:
    """Labels whose text is held once, however many objects carry it."""
    return {intern(str(name)): intern(value) for name, value in labels.items()}


def seniority(created: str, key: Key) -> tuple[bool, str, str, str, str]:
    """Sorts the oldest first, and the same way on every replica."""
    return not created, created, key.namespace, key.name, key.kind
