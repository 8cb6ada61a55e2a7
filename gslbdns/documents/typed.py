"""Turns plain data into msgspec Structs, reporting every mistake at once.

msgspec's own `convert` stops at the first mistake and gives no remedy, so only its type
inspection is used. Beyond the annotations:

- `Meta(extra={"parse": f})` passes the value through `f`, and `{"path": True}` makes it absolute.
- `{"secret": True}` keeps out of faults a mapping's wrong key, or text given for a mapping.
- A NamedTuple with a `from_text` class method is written as text.
- `f`, `from_text` and `__post_init__` refuse with `BadValueError`.
- A null counts as absent, and one bare value will do for a list.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import inspect

from gslbdns.documents import scalars
from gslbdns.documents.fields import FieldPath, closest, quote, spell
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

    `at` is where `value` lies in its document, and `base` is what paths are relative to.
    """
    run = _Run(place, ignore_unknown, line_of, base)
    result = _converter_of(cast(Any, wanted))({} if value is None else value, at, run)
    if run.faults:
        raise FaultError(run.faults)
    return cast(T, result)


def field_place(place: str, path: FieldPath, line: int | None = None) -> str:
    """`gslbdns.yaml:7: zones[0].name`."""
    return ": ".join(filter(None, (f"{place}:{line}" if line else place, spell(path))))


@dataclass(slots=True)
class _Run:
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


_Converter = Callable[[Any, FieldPath, _Run], Any]


@cache
def _converter_of(wanted: Any) -> _Converter:
    return _converter(inspect.type_info(wanted))


def _converter(info: inspect.Type) -> _Converter:
    match info:
        case inspect.AnyType():
            return lambda value, path, run: value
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
    def scalar(value: Any, path: FieldPath, run: _Run) -> Any:
        try:
            return read(value)
        except ValueError as error:
            return run.refuse_for(path, error)

    return scalar


def _annotated(info: inspect.Metadata) -> _Converter:
    inner = _converter(info.type)
    extra = info.extra or {}
    if _is_secret(info) and _shape(info) is dict:
        return _discreet(inner)
    if "parse" in extra:
        refine = _scalar(extra["parse"])
    elif extra.get("path"):
        refine = _absolute_path
    else:
        return inner

    def annotated(value: Any, path: FieldPath, run: _Run) -> Any:
        value = inner(value, path, run)
        return value if value is _INVALID else refine(value, path, run)

    return annotated


def _is_secret(info: inspect.Type) -> bool:
    return isinstance(info, inspect.Metadata) and bool((info.extra or {}).get("secret"))


def _discreet(inner: _Converter) -> _Converter:
    def discreet(value: Any, path: FieldPath, run: _Run) -> Any:
        if isinstance(value, str | int | float):
            return run.refuse(path, "it is not a mapping", "write each key and value on a line")
        return inner(value, path, run)

    return discreet


def _absolute_path(text: str, path: FieldPath, run: _Run) -> Any:
    if not text.strip() or "\0" in text:
        return run.refuse(path, f"{quote(text)} is not a path", "name a file or directory")
    given = Path(text).expanduser() if text.startswith("~/") else Path(text)
    # Not resolved: a mounted volume's symlinks must be followed afresh at every read.
    return str(((run.base or Path()) / given).absolute())


def _union(info: inspect.UnionType) -> _Converter:
    members = [member for member in info.types if not isinstance(member, inspect.NoneType)]
    if len(members) == 1:
        only = _converter(members[0])
        if not info.includes_none:
            return only
        return lambda value, path, run: None if value is None else only(value, path, run)
    by_shape = {_shape(member): _converter(member) for member in members}
    otherwise = by_shape.get(str) or _converter(members[0])
    return lambda value, path, run: by_shape.get(type(value), otherwise)(value, path, run)


def _shape(info: inspect.Type) -> type:
    """The plain type that picks this member of a union."""
    match info:
        case inspect.Metadata():
            return _shape(info.type)
        case inspect.StructType() | inspect.DictType():
            return dict
        case inspect.VarTupleType() | inspect.ListType():
            return list
    return {inspect.IntType: int, inspect.FloatType: float, inspect.BoolType: bool}.get(
        type(info), str
    )


def _sequence(info: inspect.VarTupleType | inspect.ListType) -> _Converter:
    item = _converter(info.item_type)
    build = list if isinstance(info, inspect.ListType) else tuple

    def sequence(value: Any, path: FieldPath, run: _Run) -> Any:
        if isinstance(value, list | tuple):
            items = [
                item(member, (*path, index), run)
                for index, member in enumerate(value)
                if member is not None
            ]
        else:
            items = [] if value is None else [item(value, path, run)]
        if problem := scalars.length_problem(len(items), info, "entries"):
            return run.refuse(path, *problem)
        return _INVALID if _INVALID in items else build(items)

    return sequence


def _mapping(info: inspect.DictType) -> _Converter:
    key_of, value_of = _converter(info.key_type), _converter(info.value_type)
    secret_keys = _is_secret(info.key_type)

    def mapping(value: Any, path: FieldPath, run: _Run) -> Any:
        if not isinstance(value, dict):
            return _refuse_shape(value, path, run)
        if problem := scalars.length_problem(len(value), info, "entries"):
            return run.refuse(path, *problem)
        before = len(run.faults)
        result = {}
        for written, member in value.items():
            here = (*path, str(written))
            key = key_of(written, path if secret_keys else here, run)
            if secret_keys and key is _INVALID:
                continue
            if key in result and key is not _INVALID:
                run.refuse(here, f"{quote(key)} is given twice", "keep one of the two")
            result[key] = value_of(member, here, run)
        return result if len(run.faults) == before else _INVALID

    return mapping


def _struct(info: inspect.StructType) -> _Converter:
    fields = {each.encode_name: (each.name, _converter(each.type)) for each in info.fields}
    required = [each.encode_name for each in info.fields if each.required]

    def struct(value: Any, path: FieldPath, run: _Run) -> Any:
        if not isinstance(value, dict):
            return _refuse_shape(value, path, run, example=next(iter(fields), "key"))
        before = len(run.faults)
        given, misspelt = {}, []
        for key, member in value.items():
            if key in fields:
                if member is not None:
                    name, converter = fields[key]
                    given[name] = converter(member, (*path, key), run)
            elif not run.ignore_unknown:
                meant = closest(str(key), fields)
                misspelt.append(meant)
                remedy = f"did you mean {meant!r}?" if meant else f"use {', '.join(fields)}"
                run.refuse((*path, str(key)), f"unknown key {quote(key)}", remedy)
        for key in required:
            if value.get(key) is None and key not in misspelt:
                run.refuse((*path, key), f"{key!r} is missing", "add it, with a value")
        if len(run.faults) > before:
            return _INVALID
        try:
            return info.cls(**given)
        except ValueError as error:
            return run.refuse_for(path, error)

    return struct


def _refuse_shape(value: object, path: FieldPath, run: _Run, example: str = "key") -> Any:
    return run.refuse(
        path,
        f"{quote(value)} is not a mapping",
        f"write keys and values here, such as `{example}: ...`",
    )
