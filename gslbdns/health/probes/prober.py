"""Runs each probe's attempts on schedule, in small batches, and reports their outcomes."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.aio.waiting import wait_until_set
from gslbdns.health.probes.client import ProbeClient, context_cache
from gslbdns.health.probes.configured import check_configured
from gslbdns.health.probes.failures import LocalError
from gslbdns.health.probes.schedule import Job, Schedule
from gslbdns.health.probes.secrets import ProbeSecrets
from gslbdns.health.probes.unconfigured import check_unconfigured
from gslbdns.model.fault import Fault
from gslbdns.model.probe import Outcome, Probe

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.005
_STARTS_PER_BATCH = 16
_TLS_COST = 4
"""A TLS handshake counts as this many starts."""
_TIMEOUT_CHECK_SECONDS = 0.025
"""The longest sleep while attempts are running."""
_STALL_SECONDS = 0.05
_FAULT_SECONDS = 60.0
_LACKS_SECRET = Outcome(
    False, "probed with a file that is not mounted here; mount it", abstains=True, cause="NoReply"
)


@dataclass(slots=True)
class _Attempt:
    client: ProbeClient
    task: asyncio.Task[Outcome]
    seconds_left: float


class Prober:
    def __init__(self, report: Callable[[Probe, Outcome], None], concurrency: int) -> None:
        self.secrets = ProbeSecrets()
        self._report = report
        self._schedule = Schedule(concurrency)
        self._contexts = context_cache()
        self._attempts: dict[Job, _Attempt] = {}
        self._wake = asyncio.Event()
        self._local_error = ""
        self._local_error_until = -math.inf

    def start(self, probe: Probe) -> None:
        self._schedule.add(probe, time.monotonic())
        self._wake.set()

    def stop(self, probe: Probe) -> None:
        """No outcome of the probe is reported after this."""
        job = self._schedule.remove(probe)
        if job in self._attempts:
            self._attempts[job].task.cancel()
        self._wake.set()

    def configure(self, concurrency: int) -> None:
        self._schedule.concurrency = concurrency
        self._wake.set()

    def faults(self) -> Sequence[Fault]:
        if time.monotonic() > self._local_error_until:
            return self.secrets.faults()
        problem = f"this machine could not make some tries ({self._local_error})"
        remedy = "lower probes.concurrency, raise the limit on open files, or enable IPv6"
        return [Fault("probes", problem, remedy), *self.secrets.faults()]

    async def run(self) -> None:
        try:
            while True:
                self._start_due()
                began = time.monotonic()
                await self._sleep()
                # A stall of this event loop is not the site's delay: its reply may be unread.
                self._count_down(min(time.monotonic() - began, _STALL_SECONDS))
        finally:
            await cancel_and_wait([attempt.task for attempt in self._attempts.values()])

    def _start_due(self) -> None:
        budget, now = _STARTS_PER_BATCH, time.monotonic()
        while budget > 0 and (job := self._schedule.take(now)):
            client = ProbeClient(job.probe, self._contexts)
            task = asyncio.create_task(self._attempt(client))
            task.add_done_callback(partial(self._finish, job))
            self._attempts[job] = _Attempt(client, task, job.probe.check.timeout)
            budget -= _TLS_COST if job.probe.check.uses_tls else 1

    async def _attempt(self, client: ProbeClient) -> Outcome:
        probe = client.probe
        if probe.check.protocol == "TCP":
            return await client.check_tcp()
        if probe.check.secrets:
            if (check := await self.secrets.filled_in(probe.check)) is None:
                return _LACKS_SECRET
            client.probe = replace(probe, check=check)
        if probe.check.is_grpc:
            from gslbdns.health.probes.grpc import check_grpc  # Late, as few hosts need h2.

            return await check_grpc(client)
        return await (check_unconfigured if probe.unconfigured else check_configured)(client)

    async def _sleep(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        wait = self._schedule.next_due() - time.monotonic()
        if self._attempts:
            wait = min(wait, _TIMEOUT_CHECK_SECONDS - _PAUSE_SECONDS)
        if wait <= 0:
            return
        self._wake.clear()
        await (self._wake.wait() if wait == math.inf else wait_until_set(self._wake, wait))

    def _count_down(self, seconds: float) -> None:
        for attempt in self._attempts.values():
            attempt.seconds_left -= seconds
            if attempt.seconds_left <= 0:
                attempt.task.cancel()

    def _finish(self, job: Job, task: asyncio.Task[Outcome]) -> None:
        ended = self._attempts.pop(job)
        timed_out = ended.seconds_left <= 0 and task.cancelled()
        self._schedule.finish(job, timed_out=timed_out)
        self._wake.set()
        outcome = ended.client.on_timeout if timed_out else self._outcome_of(task)
        if outcome is not None and not job.stopped:
            self._report(job.probe, outcome)

    def _outcome_of(self, task: asyncio.Task[Outcome]) -> Outcome | None:
        try:
            return None if task.cancelled() else task.result()
        except LocalError as error:
            if time.monotonic() > self._local_error_until:
                log.warning("some probes cannot be made from this machine: %s", error)
            self._local_error = str(error)
            self._local_error_until = time.monotonic() + _FAULT_SECONDS
        except Exception:
            log.exception("a probe failed for a reason of our own")
        return None
