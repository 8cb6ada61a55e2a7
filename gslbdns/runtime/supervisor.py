"""Owns every background task, so that none fails silently."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.tasks import cancel_and_wait

RESTART_DELAY = 1.0
MAX_RESTART_DELAY = 30.0

log = logging.getLogger(__name__)


def log_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Logs the event loop's errors, except one that cancelled links and probes often cause: if a
    TLS connection is cancelled as its handshake ends, uvloop closes the socket and writes to it.

    That error has no type or code of its own, so its text is matched. Only logging depends on it.
    """
    error = context.get("exception")
    closed = isinstance(error, RuntimeError) and str(error).endswith("the handler is closed")
    if not (closed and "protocol" in context):
        loop.default_exception_handler(context)


class Supervisor:
    def __init__(self) -> None:
        self.failures: Counter[str] = Counter()
        self.failed = asyncio.Event()
        """Set when a vital task has ended, so that the process must exit."""
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def vital(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        """Start a task without which the answers would be wrong. If it ends, the replica stops."""
        self._tasks[name] = asyncio.create_task(self._run_once(name, job), name=name)

    def restarting(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        self.failures[name] = 0
        self._tasks[name] = asyncio.create_task(self._run_again(name, job), name=name)

    @contextmanager
    def contained(self, name: str) -> Iterator[None]:
        """Count and swallow an exception. It is logged the 1st, 2nd, 4th, 8th time, and so on."""
        try:
            yield
        except Exception:
            self.failures[name] += 1
            if self.failures[name].bit_count() == 1:
                log.exception("%r has failed (%d so far)", name, self.failures[name])

    async def stop(self, *names: str) -> None:
        tasks = [self._tasks.pop(name) for name in list(self._tasks) if not names or name in names]
        await cancel_and_wait(tasks, timeout=5.0)

    async def _run_once(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
            log.error("the task %r has ended, so this replica stops", name)
        except Exception:
            log.exception("the task %r has failed, so this replica stops", name)
        self.failed.set()

    async def _run_again(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        backoff = Backoff(RESTART_DELAY, MAX_RESTART_DELAY)
        while True:
            began = time.monotonic()
            try:
                return await job()
            except Exception:
                if time.monotonic() - began > MAX_RESTART_DELAY:
                    backoff.reset()
                delay = backoff.next_delay()
                log.exception("the task %r has failed, and starts again in %g s", name, delay)
            self.failures[name] += 1
            await asyncio.sleep(delay)
