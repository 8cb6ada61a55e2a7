"""Measures how long a busy machine keeps a thread waiting, so that a deadline can allow for it."""

import threading
import time

TICK = 0.02


class Stalls:
    """A thread that does nothing but sleep, and notes by how much it overslept."""

    def __init__(self):
        self._stalls = []
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

    def between(self, start, end):
        """The seconds lost between two readings of `time.monotonic`."""
        return sum(max(min(woke, end) - max(due, start), 0) for due, woke in self._stalls)

    def _run(self):
        woke = time.monotonic()
        while not self._stopped.wait(TICK):
            due, woke = woke + TICK, time.monotonic()
            self._stalls.append((due, woke))
