"""Which probe to try next. It is told the time, and does no I/O."""

import heapq
import itertools
import math
import random
from collections import Counter, deque
from dataclasses import dataclass
from enum import Enum, auto

from gslbdns.model.probe import Probe


class Lane(Enum):
    """Probes queue by what is known of them, so that those that hang hold up only each other."""

    URGENT = auto()
    ANSWERING = auto()
    NEW = auto()
    HANGING = auto()


@dataclass(eq=False, slots=True)
class Job:
    probe: Probe
    lane: Lane
    began: float = 0.0
    stopped: bool = False


class Schedule:
    def __init__(self, concurrency: int) -> None:
        self.concurrency = concurrency
        self._jobs: dict[Probe, Job] = {}
        self._queues: dict[Lane, list[tuple[float, int, Job]]] = {lane: [] for lane in Lane}
        self._running: Counter[Lane] = Counter()
        self._turns = deque([Lane.ANSWERING, Lane.NEW, Lane.HANGING])
        self._order = itertools.count()
        self._removals = 0

    def add(self, probe: Probe, now: float) -> None:
        if probe not in self._jobs:
            job = self._jobs[probe] = Job(probe, Lane.URGENT if probe.urgent else Lane.NEW)
            self._enqueue(job, now + probe.delay)

    def remove(self, probe: Probe) -> Job | None:
        job = self._jobs.pop(probe, None)
        if job is not None:
            job.stopped = True
            self._removals += 1
            if self._removals > len(self._jobs):
                self._sweep()
        return job

    def take(self, now: float) -> Job | None:
        """A job that is due and has room. It keeps the room until `finish`."""
        for lane in (Lane.URGENT, *self._turns):
            if self._due(lane) <= now:
                job = heapq.heappop(self._queues[lane])[2]
                job.began = now
                self._running[lane] += 1
                if lane is not Lane.URGENT:
                    self._turns.remove(lane)
                    self._turns.append(lane)
                return job
        return None

    def finish(self, job: Job, *, hung: bool) -> None:
        self._running[job.lane] -= 1
        # The first gap scatters a batch that began together; the later ones keep it scattered.
        shortest = 0.25 if job.lane in (Lane.URGENT, Lane.NEW) else 0.92
        job.lane = Lane.HANGING if hung else Lane.ANSWERING
        if not job.stopped:
            gap = job.probe.check.interval * random.uniform(shortest, 0.99)
            self._enqueue(job, job.began + gap)

    def next_due(self) -> float:
        """When `take` will next give a job, unless something changes. May be infinite."""
        return min(map(self._due, Lane))

    def _due(self, lane: Lane) -> float:
        queue = self._queues[lane]
        while queue and queue[0][2].stopped:
            heapq.heappop(queue)
        return queue[0][0] if queue and self._has_room(lane) else math.inf

    def _has_room(self, lane: Lane) -> bool:
        """An eighth is kept for urgent tries, and another for addresses that answer."""
        free = self.concurrency - self._running.total()
        if lane is Lane.URGENT:
            return free > 0
        share = self.concurrency if lane is Lane.ANSWERING else max(1, self.concurrency * 3 // 8)
        return free > self.concurrency // 8 and self._running[lane] < share

    def _enqueue(self, job: Job, due: float) -> None:
        heapq.heappush(self._queues[job.lane], (due, next(self._order), job))

    def _sweep(self) -> None:
        self._removals = 0
        for queue in self._queues.values():
            queue[:] = [entry for entry in queue if not entry[2].stopped]
            heapq.heapify(queue)
