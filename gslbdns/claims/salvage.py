"""Saves the valid fields of an object that is partly invalid."""

from typing import Any

import msgspec

from gslbdns.documents.typed import convert
from gslbdns.model.fault import FaultError


def attempt(value: object, wanted: Any, *, strict: bool = False) -> Any:
    """`value` converted to a `wanted`, or None if it is absent or invalid."""
    try:
        return None if value is None else convert(value, wanted, "", ignore_unknown=not strict)
    except FaultError:
        return None


def salvage(value: object, struct: type[msgspec.Struct]) -> dict[str, Any]:
    """Arguments for `struct`: the valid fields of `value`, without their invalid entries."""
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
