"""Decides which probe runs next. Callers pass in the time, and nothing here does I/O."""

import heapq
import itertools
import math
import random
from collections import Counter, deque
from dataclasses import dataclass
from typing import Literal, get_args

from gslbdns.model.probe import Probe

Lane = Literal["urgent", "answering", "new", "timing out"]
"""A queue of probes. Those that time out have their own, so they delay only each other."""
_LANES: tuple[Lane, ...] = get_args(Lane)


@dataclass(eq=False, slots=True)
class Job:
    probe: Probe
    lane: Lane
    started: float = 0.0
    stopped: bool = False


class Schedule:
    def __init__(self, concurrency: int) -> None:
        self.concurrency = concurrency
        self._jobs: dict[Probe, Job] = {}
        self._queues: dict[Lane, list[tuple[float, int, Job]]] = {lane: [] for lane in _LANES}
        self._running: Counter[Lane] = Counter()
        self._round_robin = deque[Lane](["answering", "new", "timing out"])
        self._order = itertools.count()
        self._removals = 0

    def add(self, probe: Probe, now: float) -> None:
        if probe not in self._jobs:
            job = self._jobs[probe] = Job(probe, "urgent" if probe.urgent else "new")
            self._enqueue(job, now + probe.delay)

    def remove(self, probe: Probe) -> Job | None:
        job = self._jobs.pop(probe, None)
        if job is not None:
            job.stopped = True
            self._removals += 1
            if self._removals > len(self._jobs):
                self._drop_stopped()
        return job

    def take(self, now: float) -> Job | None:
        """A job that is due and within the concurrency limits. It holds a slot until `finish`."""
        for lane in ("urgent", *self._round_robin):
            if self._due(lane) <= now:
                job = heapq.heappop(self._queues[lane])[2]
                job.started = now
                self._running[lane] += 1
                if lane != "urgent":
                    self._round_robin.remove(lane)
                    self._round_robin.append(lane)
                return job
        return None

    def finish(self, job: Job, *, timed_out: bool) -> None:
        self._running[job.lane] -= 1
        # A wide first jitter spreads probes that started together; a narrow one keeps them apart.
        shortest = 0.25 if job.lane in ("urgent", "new") else 0.92
        job.lane = "timing out" if timed_out else "answering"
        if not job.stopped:
            gap = job.probe.check.interval * random.uniform(shortest, 0.99)
            self._enqueue(job, job.started + gap)

    def next_due(self) -> float:
        """When `take` will next return a job, unless something changes. May be infinite."""
        return min(map(self._due, _LANES))

    def _due(self, lane: Lane) -> float:
        queue = self._queues[lane]
        while queue and queue[0][2].stopped:
            heapq.heappop(queue)
        return queue[0][0] if queue and self._has_room(lane) else math.inf

    def _has_room(self, lane: Lane) -> bool:
        """An eighth of the slots is for urgent attempts, and another for addresses that answer."""
        free = self.concurrency - self._running.total()
        if lane == "urgent":
            return free > 0
        share = self.concurrency if lane == "answering" else max(1, self.concurrency * 3 // 8)
        return free > self.concurrency // 8 and self._running[lane] < share

    def _enqueue(self, job: Job, due: float) -> None:
        heapq.heappush(self._queues[job.lane], (due, next(self._order), job))

    def _drop_stopped(self) -> None:
        self._removals = 0
        for queue in self._queues.values():
            queue[:] = [entry for entry in queue if not entry[2].stopped]
            heapq.heapify(queue)
