"""What a replica's processes take of the machine."""

import re
import time
from pathlib import Path

from tests.lab.replica import Replica


def cpu_seconds(replica: Replica) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in replica.processes())


def percent_of_a_core(replicas: list[Replica], seconds: float) -> list[float]:
    before = [cpu_seconds(replica) for replica in replicas]
    time.sleep(seconds)
    return [100 * (cpu_seconds(r) - b) / seconds for r, b in zip(replicas, before, strict=True)]


def await_calm(replica: Replica, patience: int = 20) -> None:
    """Until the work of a start or a move has died down, but for `patience` seconds at most."""
    main, quiet = replica.processes()[0], 0
    for _ in range(patience):
        quiet = quiet + 1 if main.cpu_percent(1) < 25 else 0
        if quiet == 3:
            return


def peak_megabytes(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6
