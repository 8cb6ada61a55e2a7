"""What the catalog keeps of an object, and how the right parts of a wrong one are saved."""

from collections.abc import Iterable
from sys import intern
from typing import Any, Self

import msgspec

from gslbdns.documents.typed import convert
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

Term = tuple[str, ...]
"""Something by which objects are found, such as a label."""


class Resource(Value, frozen=True, kw_only=True):
    """What is kept of an object."""

    faults: tuple[Fault, ...] = ()
    """Mistakes that its parser got past."""

    def terms(self, key: Key) -> Iterable[Term]:
        return ()

    def replacing(self, last: Self | None) -> Self:
        """What to keep in place of the last version: one with mistakes displaces no good one."""
        return last if self.faults and last and not last.faults else self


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


def interned(labels: dict[str, str]) -> dict[str, str]:
    """Labels whose text is held once, however many objects carry it."""
    return {intern(str(name)): intern(value) for name, value in labels.items()}


def seniority(created: str, key: Key) -> tuple[bool, str, str, str, str]:
    """Sorts the oldest first, and the same way on every replica."""
    return not created, created, key.namespace, key.name, key.kind
