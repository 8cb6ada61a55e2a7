"""Loads a server with dnsperf, and compares the answers with the CPU time that they took."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import dns.message
import psutil

from benchmarks.baselines.servers import Server
from tests.lab.processes import run

QUERIES_PER_CONNECTION = 100
"""CoreDNS hangs up after 128, which would lose the queries in flight."""


@dataclass(frozen=True)
class Load:
    rcodes: dict[str, int]
    lost: int
    cpu_seconds: float
    """Of all the server's processes."""
    system_seconds: float
    """The kernel's part of that."""

    @property
    def per_cpu_second(self) -> float:
        return sum(self.rcodes.values()) / self.cpu_seconds


def write_queries(path: Path, queries: Iterable[dns.message.Message]) -> Path:
    """In binary, so that each query can have options of its own."""
    path.write_bytes(b"".join(query.to_wire(prepend_length=True) for query in queries))
    return path


def load(server: Server, queries: Path, seconds: float = 3, *, tcp: bool = False) -> Load:
    """The server gets one core and dnsperf another, with 100 queries in flight."""
    cores = sorted(os.sched_getaffinity(0))
    parent = psutil.Process(server.pid)
    processes = [parent, *parent.children(recursive=True)]
    for thread in (thread for process in processes for thread in process.threads()):
        os.sched_setaffinity(thread.id, cores[-1:])
    before = _cpu_seconds(processes)
    output = run(
        *("taskset", "-c", cores[0], "dnsperf", "-s", "127.0.0.1", "-p", server.port),
        *("-m", "tcp" if tcp else "udp", "-B", "-d", queries, "-c", 4, "-q", 100, "-l", seconds),
        *(("-O", f"num-queries-per-conn={QUERIES_PER_CONNECTION}") if tcp else ()),
    ).stdout
    user, system = (b - a for a, b in zip(before, _cpu_seconds(processes), strict=True))
    rcodes = {name: int(count) for name, count in re.findall(r"\b([A-Z]{6,}) (\d+) \(", output)}
    [lost] = re.findall(r"Queries lost: +(\d+)", output)
    return Load(rcodes, int(lost), user + system, system)


def _cpu_seconds(processes: list[psutil.Process]) -> tuple[float, float]:
    times = [process.cpu_times() for process in processes]
    return sum(time.user for time in times), sum(time.system for time in times)
