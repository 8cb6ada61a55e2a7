"""Turns plain data into msgspec Structs, reporting every mistake at once.

msgspec's own `convert` stops at the first mistake and gives no remedy, so only its type
inspection is used. Beyond the annotations:

- `Meta(extra={"parse": f})` passes the value through `f`, and `{"path": True}` makes it absolute.
- `{"secret": True}` stops faults from quoting an invalid key, or a scalar given for a mapping.
- A NamedTuple with a `from_text` class method is written as text.
- `f`, `from_text` and `__post_init__` reject a value by raising `BadValueError`.
- A null counts as absent, and a single value is accepted as a list of one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import inspect

from gslbdns.documents import scalars
from gslbdns.documents.fields import FieldPath, closest, format_path, quote
from gslbdns.model.fault import BadValueError, Fault, FaultError

T = TypeVar("T")
MAX_MISTAKES = 100
_INVALID: Any = object()


def convert(
    value: object,
    wanted: type[T],
    place: str,
    *,
    at: FieldPath = (),
    ignore_unknown: bool = False,
    line_of: Callable[[FieldPath], int] | None = None,
    base: Path | None = None,
) -> T:
    """Return `value` as a `wanted`, or raise FaultError.

    `at` is the path of `value` in its document. Relative file paths start from `base`.
    """
    state = _Conversion(place, ignore_unknown, line_of, base)
    result = _converter_of(cast(Any, wanted))({} if value is None else value, at, state)
    if state.faults:
        raise FaultError(state.faults)
    return cast(T, result)


def field_place(place: str, path: FieldPath, line: int | None = None) -> str:
    """Format a fault's place like `gslbdns.yaml:7: zones[0].name`."""
    return ": ".join(filter(None, (f"{place}:{line}" if line else place, format_path(path))))


@dataclass(slots=True)
class _Conversion:
    place: str
    ignore_unknown: bool
    line_of: Callable[[FieldPath], int] | None
    base: Path | None
    faults: list[Fault] = field(default_factory=list)

    def refuse(self, path: FieldPath, problem: str, remedy: str) -> Any:
        place = field_place(self.place, path, self.line_of(path) if self.line_of else None)
        self.faults.append(Fault(place, problem, remedy))
        if len(self.faults) >= MAX_MISTAKES:
            more = Fault(self.place, f"stopped after {MAX_MISTAKES} mistakes", "mend these first")
            raise FaultError([*self.faults, more])
        return _INVALID

    def refuse_for(self, path: FieldPath, error: ValueError) -> Any:
        mistake = BadValueError.of(error)
        return self.refuse(path, mistake.problem, mistake.remedy)

    def refuse_non_mapping(self, path: FieldPath, value: object, example: str = "key") -> Any:
        remedy = f"write keys and values here, such as `{example}: ...`"
        return self.refuse(path, f"{quote(value)} is not a mapping", remedy)


_Converter = Callable[[Any, FieldPath, _Conversion], Any]


@cache
def _converter_of(wanted: Any) -> _Converter:
    return _converter(inspect.type_info(wanted))


def _converter(info: inspect.Type) -> _Converter:
    match info:
        case inspect.AnyType():
            return lambda value, path, state: value
        case inspect.Metadata():
            return _annotated(info)
        case inspect.StructType():
            return _struct(info)
        case inspect.UnionType():
            return _union(info)
        case inspect.VarTupleType() | inspect.ListType():
            return _sequence(info)
        case inspect.DictType():
            return _mapping(info)
    return _scalar(scalars.reader(info))


def _scalar(read: Callable[[Any], Any]) -> _Converter:
    def scalar(value: Any, path: FieldPath, state: _Conversion) -> Any:
        try:
            return read(value)
        except ValueError as error:
            return state.refuse_for(path, error)

    return scalar


def _annotated(info: inspect.Metadata) -> _Converter:
    inner = _converter(info.type)
    extra = info.extra or {}
    if extra.get("secret") and isinstance(info.type, inspect.StructType | inspect.DictType):
        return _secret_mapping(inner)
    if "parse" in extra:
        refine = _scalar(extra["parse"])
    elif extra.get("path"):
        refine = _absolute_path
    else:
        return inner

    def annotated(value: Any, path: FieldPath, state: _Conversion) -> Any:
        value = inner(value, path, state)
        return value if value is _INVALID else refine(value, path, state)

    return annotated


def _secret_mapping(inner: _Converter) -> _Converter:
    def secret_mapping(value: Any, path: FieldPath, state: _Conversion) -> Any:
        if isinstance(value, str | int | float):
            return state.refuse(path, "it is not a mapping", "write each key and value on a line")
        return inner(value, path, state)

    return secret_mapping


def _absolute_path(text: str, path: FieldPath, state: _Conversion) -> Any:
    if not text.strip() or "\0" in text:
        return state.refuse(path, f"{quote(text)} is not a path", "name a file or directory")
    given = Path(text).expanduser() if text.startswith("~/") else Path(text)
    # Symlinks are not resolved, because the kubelet swaps them when it updates a volume.
    return str(((state.base or Path()) / given).absolute())


def _union(info: inspect.UnionType) -> _Converter:
    """Supports an optional value, and Kubernetes' IntOrString."""
    members = [member for member in info.types if not isinstance(member, inspect.NoneType)]
    if len(members) == 1:
        inner = _converter(members[0])
        return lambda value, path, state: None if value is None else inner(value, path, state)
    by_type = {type(member): _converter(member) for member in members}
    if by_type.keys() == {inspect.IntType, inspect.StrType}:
        number, text = by_type[inspect.IntType], by_type[inspect.StrType]
        return lambda value, *where: (number if type(value) is int else text)(value, *where)
    raise TypeError(f"documents cannot be converted to {info}")


def _sequence(info: inspect.VarTupleType | inspect.ListType) -> _Converter:
    item = _converter(info.item_type)
    build = list if isinstance(info, inspect.ListType) else tuple

    def sequence(value: Any, path: FieldPath, state: _Conversion) -> Any:
        if isinstance(value, list | tuple):
            items = [
                item(member, (*path, index), state)
                for index, member in enumerate(value)
                if member is not None
            ]
        else:
            items = [] if value is None else [item(value, path, state)]
        if problem := scalars.length_problem(len(items), info, "entries"):
            return state.refuse(path, *problem)
        return _INVALID if _INVALID in items else build(items)

    return sequence


def _mapping(info: inspect.DictType) -> _Converter:
    key_of, value_of = _converter(info.key_type), _converter(info.value_type)
    extra = info.key_type.extra if isinstance(info.key_type, inspect.Metadata) else None
    secret_keys = extra and extra.get("secret")

    def mapping(value: Any, path: FieldPath, state: _Conversion) -> Any:
        if not isinstance(value, dict):
            return state.refuse_non_mapping(path, value)
        if problem := scalars.length_problem(len(value), info, "entries"):
            return state.refuse(path, *problem)
        before = len(state.faults)
        result = {}
        for written, member in value.items():
            here = (*path, str(written))
            key = key_of(written, path if secret_keys else here, state)
            if secret_keys and key is _INVALID:
                continue
            if key in result and key is not _INVALID:
                state.refuse(here, f"{quote(key)} is given twice", "keep one of the two")
            result[key] = value_of(member, here, state)
        return result if len(state.faults) == before else _INVALID

    return mapping


def _struct(info: inspect.StructType) -> _Converter:
    fields = {each.encode_name: (each.name, _converter(each.type)) for each in info.fields}
    required = [each.encode_name for each in info.fields if each.required]

    def struct(value: Any, path: FieldPath, state: _Conversion) -> Any:
        if not isinstance(value, dict):
            return state.refuse_non_mapping(path, value, example=next(iter(fields), "key"))
        before = len(state.faults)
        given, misspelt = {}, []
        for key, member in value.items():
            if key in fields:
                if member is not None:
                    name, converter = fields[key]
                    given[name] = converter(member, (*path, key), state)
            elif not state.ignore_unknown:
                similar = closest(str(key), fields)
                misspelt.append(similar)
                remedy = f"did you mean {similar!r}?" if similar else f"use {', '.join(fields)}"
                state.refuse((*path, str(key)), f"unknown key {quote(key)}", remedy)
        for key in required:
            if value.get(key) is None and key not in misspelt:
                state.refuse((*path, key), f"{key!r} is missing", "add it, with a value")
        if len(state.faults) > before:
            return _INVALID
        try:
            return info.cls(**given)
        except ValueError as error:
            return state.refuse_for(path, error)

    return struct
