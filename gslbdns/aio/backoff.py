"""Exponential backoff. It gives the delays, and the caller does the waiting."""

import random
from collections.abc import Callable


class Backoff:
    """Each delay is twice the last, up to `longest`, less a random part of at most `jitter`."""

    def __init__(
        self,
        first: float,
        longest: float,
        *,
        jitter: float = 0.0,
        random: Callable[[], float] = random.random,
    ) -> None:
        self.longest = longest
        self._first = self._next = first
        self._jitter, self._random = jitter, random

    def next_delay(self) -> float:
        delay = min(self._next, self.longest)
        self._next = 2 * delay
        return delay * (1 - self._jitter * self._random())

    def reset(self) -> None:
        self._next = self._first
