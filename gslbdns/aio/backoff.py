"""Exponential backoff. It computes the delays, and the caller sleeps."""

import random
from collections.abc import Callable


class Backoff:
    """Delays double up to `longest`. Each is shortened by a random fraction, up to `jitter`."""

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
