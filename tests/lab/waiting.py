"""Tests wait for conditions, never for a length of time."""

import asyncio
import inspect
import time
from collections.abc import Callable
from typing import Any

Errors = type[BaseException] | tuple[type[BaseException], ...]


class _Wait:
    """Entered for each try. It swallows the errors in `ignore`, and fails once time is up."""

    def __init__(self, what: str, *, timeout: float = 60, ignore: Errors = ()) -> None:
        self.last: Any = None
        self._what, self._timeout, self._ignore = what, timeout, ignore
        self._deadline = time.monotonic() + timeout

    def __enter__(self) -> None:
        self.last = None

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        __tracebackhide__ = True
        if error is not None and not isinstance(error, self._ignore):
            return False
        if (error is not None or not self.last) and time.monotonic() > self._deadline:
            last = self.last if error is None else error
            raise AssertionError(
                f"waited {self._timeout:g} s for {self._what}; the last result was {last!r}"
            )
        return True


def wait_for(
    condition: Callable[[], Any], what: str = "", *, interval: float = 0.05, **limits: Any
) -> Any:
    """Return the first true value of `condition()`.

    `limits` are `timeout`, in seconds, and `ignore`: the errors that count as false.
    """
    __tracebackhide__ = True
    wait = _Wait(what or _name(condition), **limits)
    while True:
        with wait:
            wait.last = condition()
            if wait.last:
                return wait.last
        time.sleep(interval)


async def async_wait_for(
    condition: Callable[[], Any], what: str = "", *, interval: float = 0.02, **limits: Any
) -> Any:
    """`wait_for` on an event loop. The condition may return an awaitable."""
    __tracebackhide__ = True
    wait = _Wait(what or _name(condition), **limits)
    while True:
        with wait:
            result = condition()
            wait.last = await result if inspect.isawaitable(result) else result
            if wait.last:
                return wait.last
        await asyncio.sleep(interval)


def _name(condition: object) -> str:
    return getattr(condition, "__qualname__", "a condition")
