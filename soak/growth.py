"""Whether a replica's memory or its open files grow."""

import time
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import psutil

ALLOWED_MEGABYTES = 2.0
"""From the middle third of a run to the last. The first third is for caches to fill."""
ALLOWED_DESCRIPTORS = {"API connections": 8, "other descriptors": 4}
"""From before the first fault until all are repaired. A replica that has come to lead may keep a
connection for each of its eight concurrent writes, and four peers may have come to dial it."""
WATCHED_SECONDS = 20.0


class Sample(NamedTuple):
    seconds: float
    main: float
    """Resident megabytes, as is `workers`."""
    workers: float
    descriptors: int

    @property
    def megabytes(self) -> float:
        return self.main + self.workers


def measure(processes: Sequence[psutil.Process], seconds: float) -> Sample:
    """The main process comes first."""
    main, *workers = (process.memory_info().rss / 1e6 for process in processes)
    return Sample(seconds, main, sum(workers), sum(process.num_fds() for process in processes))


def lasting_descriptors(
    processes: Sequence[psutil.Process], api_port: int, seconds: float
) -> dict[str, int]:
    """The fewest that are open within that time, which leaves out probes and requests."""
    readings, end = [], time.monotonic() + seconds
    while not readings or time.monotonic() < end:
        connections = processes[0].net_connections("tcp")
        api = sum(each.raddr[1:] == (api_port,) for each in connections)
        readings.append((api, measure(processes, 0).descriptors - api))
        time.sleep(0.1)
    return dict(zip(ALLOWED_DESCRIPTORS, map(min, zip(*readings, strict=True)), strict=True))


def growth(samples: Sequence[Sample], what: str) -> float:
    """Links, watches and probes come and go with the faults. A leak raises the lowest, the median
    and the highest reading alike, so the least of those three rises counts."""
    third = max(len(samples) // 3, 1)
    middle, last = samples[-2 * third : -third] or samples, samples[-third:]
    before, after = ([getattr(sample, what) for sample in part] for part in (middle, last))
    return min(pick(after) - pick(before) for pick in (min, median, max))
