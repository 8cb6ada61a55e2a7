"""Converts one scalar to the type of its field.

The field's type decides, not the spelling: `no` is text in a string and false in a boolean.
"""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from msgspec import inspect

from gslbdns.documents.fields import closest, quote
from gslbdns.model.fault import BadValueError

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DECIMAL = re.compile(r"[-+]?([0-9]{1,20}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_OCTAL = re.compile(r"[-+]?0[0-9]+")
_LARGEST = 2**53
_BOUNDS = (
    ("ge", operator.ge, "at least"),
    ("gt", operator.gt, "above"),
    ("le", operator.le, "at most"),
    ("lt", operator.lt, "below"),
)


def reader(info: inspect.Type) -> Callable[[Any], Any]:
    """A function that returns the typed value, or raises `BadValueError`."""
    match info:
        case inspect.StrType():
            return _bounded_text(info)
        case inspect.BoolType():
            return _boolean
        case inspect.IntType():
            return _bounded(_whole_number, info)
        case inspect.FloatType():
            return _bounded(_number, info)
        case inspect.LiteralType():
            return _choice(info)
        case inspect.NamedTupleType() if hasattr(info.cls, "from_text"):
            from_text = info.cls.from_text
            return lambda value: from_text(_text(value))
    raise TypeError(f"documents cannot be converted to {info}")


def length_problem(length: int, info: Any, unit: str) -> tuple[str, str] | None:
    if info.min_length is not None and length < info.min_length:
        return f"it has {length} {unit}", f"give at least {info.min_length}"
    if info.max_length is not None and length > info.max_length:
        return f"it has {length} {unit}", f"give at most {info.max_length}"
    return None


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return str(value).lower()
    raise BadValueError(f"{quote(value)} is not text", "write a single value, in quotes if need be")


def _bounded_text(info: inspect.StrType) -> Callable[[Any], str]:
    if info == inspect.StrType():
        return _text

    def read(value: object) -> str:
        text = _text(value)
        if problem := length_problem(len(text), info, "characters"):
            raise BadValueError(*problem)
        if info.pattern and not re.search(info.pattern, text):
            raise BadValueError(
                f"{quote(text)} has the wrong form", f"make it match {info.pattern}"
            )
        return text

    return read


def _boolean(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    raise BadValueError(f"{quote(value)} is neither true nor false", "write true or false")


def _number(value: object) -> float:
    number = value
    if isinstance(value, str) and _DECIMAL.fullmatch(value.strip()):
        if _OCTAL.fullmatch(value.strip()):
            raise BadValueError(f"{quote(value)} may be octal or decimal", "drop the leading zero")
        number = float(value)
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise BadValueError(f"{quote(value)} is not a number", "write digits alone, with no unit")
    if abs(number) > _LARGEST or math.isnan(number):
        raise BadValueError(f"{quote(value)} is out of range", "write a smaller number")
    return float(number)


def _whole_number(value: object) -> int:
    if type(value) is int and abs(value) <= _LARGEST:
        return value
    number = _number(value)
    if not number.is_integer():
        raise BadValueError(f"{quote(value)} is not a whole number", "round it")
    return int(number)


def _bounded(
    read: Callable[[object], float], info: inspect.IntType | inspect.FloatType
) -> Callable[[Any], float]:
    bounds = [
        (satisfies, limit, words)
        for name, satisfies, words in _BOUNDS
        if (limit := getattr(info, name)) is not None
    ]
    allowed = " and ".join(f"{words} {limit}" for _, limit, words in bounds)

    def bounded(value: object) -> float:
        number = read(value)
        for satisfies, limit, _ in bounds:
            if not satisfies(number, limit):
                raise BadValueError(f"{quote(value)} is out of range", f"make it {allowed}")
        return number

    return bounded


def _choice(info: inspect.LiteralType) -> Callable[[Any], Any]:
    choices = {str(choice): choice for choice in info.values}

    def choice(value: object) -> Any:
        text = _text(value)
        if text in choices:
            return choices[text]
        suggestion = closest(text, choices)
        remedy = f"did you mean {suggestion!r}?" if suggestion else "use one of these"
        raise BadValueError(f"{quote(value)} is not one of {', '.join(choices)}", remedy)

    return choice
