"""Whether a replica's memory or its open files grow."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import psutil

ALLOWED = {"megabytes": 2.0, "descriptors": 4}
"""From the middle third of a run to the last. The first third is for caches to fill."""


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


def growth(samples: Sequence[Sample], what: str) -> float:
    """Links, watches and probes come and go with the faults. A leak raises the lowest, the median
    and the highest reading alike, so the least of those three rises counts."""
    third = max(len(samples) // 3, 1)
    middle, last = samples[-2 * third : -third] or samples, samples[-third:]
    before, after = ([getattr(sample, what) for sample in part] for part in (middle, last))
    return min(pick(after) - pick(before) for pick in (min, median, max))


def grown(samples: Sequence[Sample]) -> list[str]:
    return [what for what, allowed in ALLOWED.items() if growth(samples, what) > allowed]
