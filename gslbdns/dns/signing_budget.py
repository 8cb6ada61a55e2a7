"""Bounds the signatures that names outside the table can cost a worker process."""

from collections.abc import Callable

_BURST_SECONDS = 0.05
"""Short, because queries for real hosts wait while a burst is signed."""
_MIN_BURST = 8


class SigningBudget:
    """A token bucket. Its lower half is kept for senders whose address is proven, so that a
    resolver which retries over TCP is served ahead of a flood from forged addresses."""

    def __init__(self, rate: int, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._filled_at = clock()
        self.configure(rate)

    def configure(self, rate: int) -> None:
        self._rate = rate
        self._tokens = self._burst = max(rate * _BURST_SECONDS, _MIN_BURST)

    def take(self, signatures: int, is_proven: bool) -> bool:
        now = self._clock()
        self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * self._rate)
        self._filled_at = now
        if self._tokens - signatures < (0 if is_proven else self._burst / 2):
            return False
        self._tokens -= signatures
        return True
