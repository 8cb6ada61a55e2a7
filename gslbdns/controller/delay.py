"""Debounces background work, so that it does not slow down a change of answers."""

import asyncio
import math
import time
from collections.abc import Callable

QUIET_SECONDS = 0.2
MAX_DELAY_SECONDS = 2.0


class Delay:
    """Work may start once it has waited QUIET_SECONDS, and nothing has changed for as long.

    Continuous changes delay the work by MAX_DELAY_SECONDS at most.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._changed = -math.inf
        self._waiting_since: float | None = None
        self._timer: asyncio.TimerHandle | None = None

    def note_change(self, now: float) -> None:
        self._changed = now

    def is_quiet(self, now: float) -> bool:
        return now - self._changed >= QUIET_SECONDS

    def is_over(self, now: float) -> bool:
        """Call only while there is work. After a False, `wake` says when to call again."""
        if self._waiting_since is None:
            self._waiting_since = now
        since = self._waiting_since
        due = min(max(self._changed, since) + QUIET_SECONDS, since + MAX_DELAY_SECONDS)
        if now < due and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(due - now, self._on_timer)
        return now >= due

    def done(self) -> None:
        self._waiting_since = None

    def _on_timer(self) -> None:
        self._timer = None
        self._wake()


class AwaitableDelay(Delay):
    """For work that has a task of its own."""

    def __init__(self) -> None:
        self._woken = asyncio.Event()
        super().__init__(self._woken.set)

    async def wait(self) -> None:
        while not self.is_over(time.monotonic()):
            await self._woken.wait()
            self._woken.clear()
        self.done()
