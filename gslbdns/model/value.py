"""The base class of immutable values, and their interning."""

from collections.abc import Hashable
from functools import lru_cache
from typing import TypeVar

import msgspec

_T = TypeVar("_T", bound=Hashable)


class Value(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    """Immutable and free of cycles, so the garbage collector never has to walk it.

    A default is part of the wire and saved-state formats, which leave it out: never change one.
    """


def shared(value: _T) -> _T:
    """Interns `value`: returns an equal object that is already in use, if there is one."""
    return _first_seen(value)  # type: ignore[return-value]


@lru_cache(maxsize=65536)
def _first_seen(value: Hashable) -> Hashable:
    return value
