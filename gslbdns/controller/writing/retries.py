"""Backoff for each object: after a failed write, and after one that somebody keeps undoing."""

from dataclasses import dataclass, field
from heapq import heappop, heappush

from gslbdns.aio.backoff import Backoff
from gslbdns.controller.writing.backlog import Slot

FIRST_DELAY = 0.25
MAX_DELAY = 60.0
CALM_SECONDS = 10.0
"""A write that was not needed again this long after its delay has stuck."""


@dataclass(slots=True)
class _Attempt:
    digest: str | None = None
    backoff: Backoff = field(default_factory=lambda: Backoff(FIRST_DELAY, MAX_DELAY))
    next_at: float = 0.0
    waiting: bool = False


class Retries:
    def __init__(self) -> None:
        self._attempts: dict[Slot, _Attempt] = {}
        self._queue: list[tuple[float, Slot]] = []
        self._tidied = 0.0

    def admit(self, slot: Slot, digest: str, now: float) -> bool:
        """Whether to send this write now. If not, `ripe` returns the slot when its time comes."""
        attempt = self._attempts.get(slot)
        if attempt is None or attempt.digest != digest:
            attempt = self._attempts[slot] = _Attempt(digest)
        elif attempt.waiting or now < attempt.next_at:
            self.postpone(slot)
            return False
        attempt.next_at = now + attempt.backoff.next_delay()
        return True

    def postpone(self, slot: Slot) -> None:
        attempt = self._attempts.setdefault(slot, _Attempt())
        if not attempt.waiting:
            attempt.waiting = True
            heappush(self._queue, (attempt.next_at, slot))

    def ripe(self, now: float) -> Slot | None:
        while self._queue and self._queue[0][0] <= now:
            at, slot = heappop(self._queue)
            attempt = self._attempts.get(slot)
            if attempt and attempt.waiting and attempt.next_at == at:
                attempt.waiting = False
                return slot
        return None

    def tidy(self, now: float) -> None:
        if now - self._tidied >= CALM_SECONDS:
            self._tidied = now
            self._attempts = {
                slot: attempt
                for slot, attempt in self._attempts.items()
                if attempt.waiting or now < attempt.next_at + CALM_SECONDS
            }
