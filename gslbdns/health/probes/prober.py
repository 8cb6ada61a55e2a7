"""Runs probes on time, a few at a turn, and reports each outcome."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.health.probes.attempt import Attempt
from gslbdns.health.probes.failures import LocalError
from gslbdns.health.probes.schedule import Job, Schedule
from gslbdns.health.probes.tls import Contexts
from gslbdns.model.fault import Fault
from gslbdns.model.probe import Outcome, Probe

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.005
_STARTS_PER_TURN = 16
_TLS_COST = 4
"""A handshake counts as this many starts."""
_WATCH_SECONDS = 0.025
"""The longest sleep while tries are running."""
_STALL_SECONDS = 0.05
_FAULT_SECONDS = 60.0


@dataclass(slots=True)
class _Try:
    attempt: Attempt
    task: asyncio.Task[Outcome]
    seconds_left: float


class Prober:
    def __init__(self, report: Callable[[Probe, Outcome], None], concurrency: int) -> None:
        self._report = report
        self._schedule = Schedule(concurrency)
        self._contexts = Contexts()
        self._tries: dict[Job, _Try] = {}
        self._wake = asyncio.Event()
        self._local_error = ""
        self._local_error_until = -math.inf

    def start(self, probe: Probe) -> None:
        self._schedule.add(probe, time.monotonic())
        self._wake.set()

    def stop(self, probe: Probe) -> None:
        """No outcome of the probe is reported after this."""
        job = self._schedule.remove(probe)
        if job in self._tries:
            self._tries[job].task.cancel()
        self._wake.set()

    def configure(self, concurrency: int) -> None:
        self._schedule.concurrency = concurrency
        self._wake.set()

    def faults(self) -> Sequence[Fault]:
        if time.monotonic() > self._local_error_until:
            return ()
        problem = f"this machine could not make some tries ({self._local_error})"
        remedy = "lower probes.concurrency, raise the limit on open files, or enable IPv6"
        return (Fault("probes", problem, remedy),)

    async def run(self) -> None:
        try:
            while True:
                self._begin_due()
                began = time.monotonic()
                await self._rest()
                # While our own loop is stalled, an answer may be waiting unread.
                self._charge(min(time.monotonic() - began, _STALL_SECONDS))
        finally:
            await cancel_and_wait([running.task for running in self._tries.values()])

    def _begin_due(self) -> None:
        budget, now = _STARTS_PER_TURN, time.monotonic()
        while budget > 0 and (job := self._schedule.take(now)):
            attempt = Attempt(job.probe, self._contexts)
            task = asyncio.create_task(attempt.run())
            task.add_done_callback(partial(self._finish, job))
            self._tries[job] = _Try(attempt, task, job.probe.check.timeout)
            budget -= _TLS_COST if job.probe.check.protocol == "HTTPS" else 1

    async def _rest(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        wait = self._schedule.next_due() - time.monotonic()
        if self._tries:
            wait = min(wait, _WATCH_SECONDS - _PAUSE_SECONDS)
        if wait <= 0:
            return
        self._wake.clear()
        loop = asyncio.get_running_loop()
        timer = None if wait == math.inf else loop.call_later(wait, self._wake.set)
        try:
            await self._wake.wait()
        finally:
            if timer:
                timer.cancel()

    def _charge(self, seconds: float) -> None:
        for running in self._tries.values():
            running.seconds_left -= seconds
            if running.seconds_left <= 0:
                running.task.cancel()

    def _finish(self, job: Job, task: asyncio.Task[Outcome]) -> None:
        ended = self._tries.pop(job)
        hung = ended.seconds_left <= 0 and task.cancelled()
        self._schedule.finish(job, hung=hung)
        self._wake.set()
        outcome = ended.attempt.so_far if hung else self._outcome_of(task)
        if outcome is not None and not job.stopped:
            self._report(job.probe, outcome)

    def _outcome_of(self, task: asyncio.Task[Outcome]) -> Outcome | None:
        try:
            return None if task.cancelled() else task.result()
        except LocalError as error:
            if not self.faults():
                log.warning("some probes cannot be made from this machine: %s", error)
            self._local_error = str(error)
            self._local_error_until = time.monotonic() + _FAULT_SECONDS
        except Exception:
            log.exception("a probe failed for a reason of our own")
        return None
