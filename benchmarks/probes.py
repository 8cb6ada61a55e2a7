"""Query latency while 2,000 addresses are probed over HTTP every 10 s, beside gdnsd doing the same.

Each of 1,000 hosts fails over between two addresses. The servers run one after the other, under
the same open-loop load, and the ingress counts the probes that really arrive. It runs in a network
namespace of its own, which takes root or `unshare -rn`.
"""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.baselines.latency import Latency, SteadyLoad
from benchmarks.baselines.watchers import gdnsd_monitoring
from benchmarks.figures import Figure
from tests.lab.ingress import Ingresses
from tests.lab.netns import private_network
from tests.lab.objects import gslb
from tests.lab.replica import LOOPBACK, ZONE, Replica
from tests.lab.waiting import wait_for

HOSTS = 1000
INTERVAL = 10
SECONDS = 2 * INTERVAL
RATE = 10_000


class Result(NamedTuple):
    latency: Latency
    addresses: int
    probes_per_second: float
    cores: float


def run() -> list[Figure]:
    hosts = {
        f"a{n}.{ZONE}": [f"127.{site}.{n // 250}.{n % 250 + 1}" for site in (1, 2)]
        for n in range(HOSTS)
    }
    with tempfile.TemporaryDirectory() as name, private_network(), Ingresses() as ingresses:
        with _replica(Path(name, "gslbdns"), hosts) as replica:
            ours = _measure(replica.process.pid, replica.endpoint()[1], list(hosts), ingresses)
        ingresses.requests.clear()
        with gdnsd_monitoring(Path(name, "gdnsd"), hosts, INTERVAL) as gdnsd:
            theirs = _measure(gdnsd.pid, gdnsd.port, list(hosts), ingresses)

    def figure(name: str, unit: str, read, **target: float) -> Figure:
        return Figure(name, read(ours), unit, beside=f"gdnsd {read(theirs):,.2f}", **target)

    wanted = 2 * HOSTS
    return [
        figure("Query p99", "ms", lambda r: r.latency.p99, at_most=5),
        figure("Query median", "ms", lambda r: r.latency.p50),
        figure("Lost or failed", "queries", lambda r: r.latency.lost + r.latency.failed, at_most=0),
        figure("Queries", "a second", lambda r: r.latency.rate, at_least=0.99 * RATE),
        figure("Probed meanwhile", "addresses", lambda r: r.addresses, at_least=wanted),
        figure("Probes", "a second", lambda r: r.probes_per_second, at_least=wanted / INTERVAL),
        figure("CPU for queries and probes", "cores", lambda r: r.cores),
    ]


def _replica(folder: Path, hosts: dict[str, list[str]]) -> Replica:
    replica = Replica(folder, probes={"allow": LOOPBACK})
    gslbs = [
        gslb(
            host.partition(".")[0],
            hosts=[host],
            targets=[{"name": "one", "addresses": [one]}, {"name": "other", "addresses": [other]}],
            strategy={"type": "failover", "primaryGeoTag": "one"},
            probe={"intervalSeconds": INTERVAL},
        )
        for host, (one, other) in hosts.items()
    ]
    replica.write("hosts", *gslbs)
    return replica


def _measure(pid: int, port: int, names: list[str], ingresses: Ingresses) -> Result:
    parent = psutil.Process(pid)
    processes = [parent, *parent.children(recursive=True)]

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    wait_for(lambda: len(ingresses.requests) == 2 * len(names), "the first round of probes")
    with SteadyLoad(port, names, RATE) as load:
        ingresses.requests.clear()
        before = cpu_seconds()
        time.sleep(SECONDS)
        probes, used = dict(ingresses.requests), cpu_seconds() - before
    return Result(load.result, len(probes), sum(probes.values()) / SECONDS, used / SECONDS)
