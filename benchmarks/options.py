"""Settings from the environment, for the benchmarks of fleets."""

import os
from pathlib import Path

HOSTS = int(os.environ.get("BENCHMARK_HOSTS", "0"))
"""One size, in place of a benchmark's own. The targets stay as they are."""
STEADY_SECONDS = int(os.environ.get("BENCHMARK_STEADY_SECONDS", "600"))
KEEP = Path(folder).absolute() if (folder := os.environ.get("BENCHMARK_KEEP")) else None
"""A folder in which `scale` and `steady` keep etcd's data, so that objects are made only once."""
