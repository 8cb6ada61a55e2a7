"""Backoff for each object, after a failed write or one that another client keeps reverting."""

from dataclasses import dataclass, field
from heapq import heappop, heappush

from gslbdns.aio.backoff import Backoff
from gslbdns.controller.writing.backlog import Slot

FIRST_DELAY = 0.25
MAX_DELAY = 60.0
RESET_SECONDS = 10.0
"""The backoff is reset if the write is not needed again this long after its delay has passed."""


@dataclass(slots=True)
class _WriteAttempt:
    digest: str | None = None
    backoff: Backoff = field(default_factory=lambda: Backoff(FIRST_DELAY, MAX_DELAY))
    next_at: float = 0.0
    waiting: bool = False


class Retries:
    def __init__(self) -> None:
        self._attempts: dict[Slot, _WriteAttempt] = {}
        self._queue: list[tuple[float, Slot]] = []
        self._expired_at = 0.0

    def admit(self, slot: Slot, digest: str, now: float) -> bool:
        """Whether to send this write now. If not, `pop_due` returns the slot after its delay."""
        attempt = self._attempts.get(slot)
        if attempt is None or attempt.digest != digest:
            attempt = self._attempts[slot] = _WriteAttempt(digest)
        elif attempt.waiting or now < attempt.next_at:
            self.postpone(slot)
            return False
        attempt.next_at = now + attempt.backoff.next_delay()
        return True

    def postpone(self, slot: Slot) -> None:
        attempt = self._attempts.setdefault(slot, _WriteAttempt())
        if not attempt.waiting:
            attempt.waiting = True
            heappush(self._queue, (attempt.next_at, slot))

    def pop_due(self, now: float) -> Slot | None:
        while self._queue and self._queue[0][0] <= now:
            at, slot = heappop(self._queue)
            attempt = self._attempts.get(slot)
            if attempt and attempt.waiting and attempt.next_at == at:
                attempt.waiting = False
                return slot
        return None

    def expire(self, now: float) -> None:
        if now - self._expired_at >= RESET_SECONDS:
            self._expired_at = now
            self._attempts = {
                slot: attempt
                for slot, attempt in self._attempts.items()
                if attempt.waiting or now < attempt.next_at + RESET_SECONDS
            }
