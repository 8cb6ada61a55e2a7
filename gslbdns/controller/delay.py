"""Holds back work that would compete with a change on its way to the nameservers."""

import asyncio
import math
from collections.abc import Callable

QUIET_SECONDS = 0.2
PATIENCE_SECONDS = 2.0


class Delay:
    """Work may start once it and the last change are both QUIET_SECONDS old.

    Changes that never stop hold it back for PATIENCE_SECONDS at most.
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
        """Ask while there is work. After a no, `wake` is called when it is time to ask again."""
        if self._waiting_since is None:
            self._waiting_since = now
        since = self._waiting_since
        due = min(max(self._changed, since) + QUIET_SECONDS, since + PATIENCE_SECONDS)
        if now < due and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(due - now, self._ring)
        return now >= due

    def done(self) -> None:
        self._waiting_since = None

    def _ring(self) -> None:
        self._timer = None
        self._wake()
