"""One replica in a fleet of ten clusters, with 10,000 hosts and then 1,000.

Every cluster runs every host, with ten endpoints each. The replica follows a real API server, with
its controller and saved state on. The nine peers are real engines and links in two processes.
CoreDNS's `kubernetes` plugin follows the same API server.
"""

import os
import re
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dns.message

from benchmarks.figures import Figure
from benchmarks.large.api import Api
from benchmarks.large.layout import ADDRESS, CANARY, ENDPOINTS, MEASURED, OTHERS, PRIMARY, host
from benchmarks.large.site import Site, peak_megabytes
from benchmarks.peers.dnsperf import load, write_queries
from benchmarks.peers.latency import SteadyLoad
from benchmarks.peers.servers import Server
from gslbdns.fleet.timing import LOST
from tests.lab.coredns import CoreDns
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.objects import OURS
from tests.lab.programs import ROOT
from tests.lab.waiting import wait_for

SMALL, LARGE = 1_000, 10_000
FAILOVERS = 30
CHANGES_PER_SECOND = 200
SECONDS = 10
GROWTH = {"start": 10, "memory": 10, "a query": 1.5, "a change": 1.5}


def run() -> list[Figure]:
    figures: list[Figure] = []
    costs: dict[int, dict[str, float]] = {SMALL: {}, LARGE: {}}
    for count in (LARGE, SMALL):
        with _site(count) as site:
            figures += _measure(site, costs[count])
    for what, limit in GROWTH.items():
        ratio = costs[LARGE][what] / costs[SMALL][what]
        figures.append(Figure(f"Cost of {what}, 10,000 hosts over 1,000", ratio, "x", None, limit))
    return figures


@contextmanager
def _site(count: int) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as name, private_network(), Cluster(Path(name)) as cluster:
        cluster.client.install_crds(ROOT / "config" / "crds")
        cluster.client.namespace("gslbdns")
        site = Site(Path(name) / "site", cluster, count)
        Api(cluster).create([CANARY, *site.names])
        with site.running():
            yield site


def _measure(site: Site, costs: dict[str, float]) -> Iterator[Figure]:
    size = f"{site.count:,} hosts"
    peer_start, peer_memory = _coredns(site)
    ready, costs["start"], right = site.start()
    yield Figure(f"{size}: first answer wrong", not right, "", None, 0)
    yield Figure(f"{size}: ready", ready, "s", None, 20, f"CoreDNS {peer_start:.1f} s")
    listing = f"the API server takes {_listing(site):.1f} s to list the Gslbs to any client"
    yield Figure(f"{size}: own objects read too", costs["start"], "s", beside=listing)
    idle = _idle(site)
    yield Figure(f"{size}: idle", idle, "% of a core", None, 2 if site.count == SMALL else None)
    times = _failovers(site)
    median = f"median {statistics.median(times):.0f} ms"
    yield Figure(f"{size}: one host's failover, worst", max(times), "ms", None, 500, median)
    costs["a change"] = _change_cost(site)
    yield Figure(f"{size}: an endpoint change", costs["a change"], "CPU µs")
    yield Figure(f"{size}: all moved, after detection", _lose_primary(site), "s", None, 2)
    site.await_calm()
    if site.count == LARGE:
        site.stand_back()
        for what, disturb in (("churn", _churn), ("scrapes", _scrape), ("a relist", _relist)):
            yield _latency(site, f"{size}: p99 during {what}", disturb)
    costs["a query"] = _query_cost(site)
    yield Figure(f"{size}: a query", costs["a query"], "CPU µs")
    costs["memory"] = site.peak_megabytes()
    beside = f"CoreDNS {peer_memory:.0f} MB"
    yield Figure(f"{size}: peak memory", costs["memory"], "MB", None, 500, beside)


def _coredns(site: Site) -> tuple[float, float]:
    began = time.monotonic()
    with CoreDns(site.replica.folder, site.cluster, "127.0.0.53") as server:
        name = f"{site.names[-1]}.default.svc.cluster.local"
        wait_for(lambda: isinstance(server.answer(name), set), interval=0.1)
        return time.monotonic() - began, peak_megabytes(server.pid)


def _listing(site: Site) -> float:
    began = time.monotonic()
    site.cluster.client.list(OURS, "Gslb")
    return time.monotonic() - began


def _idle(site: Site) -> float:
    """Once the work of starting has died down."""
    site.await_calm()
    before = site.cpu_seconds()
    time.sleep(2 * SECONDS)
    return 100 * (site.cpu_seconds() - before) / (2 * SECONDS)


def _failovers(site: Site) -> list[float]:
    api, times = Api(site.cluster), []
    for _ in range(FAILOVERS):
        for ready, tag in ((0, OTHERS[0]), (ENDPOINTS, MEASURED)):
            began = time.monotonic()
            api.set_ready(CANARY, ready)
            wanted = {ADDRESS[tag]}
            wait_for(lambda w=wanted: site.replica.answer(host(CANARY)) == w, interval=0.001)
            times.append(1000 * (time.monotonic() - began))
    return times


def _change_cost(site: Site) -> float:
    before = site.cpu_seconds()
    Api(site.cluster).churn(site.names[SMALL // 2 : SMALL], CHANGES_PER_SECOND, SECONDS)
    return 1e6 * (site.cpu_seconds() - before) / (CHANGES_PER_SECOND * SECONDS)


def _query_cost(site: Site) -> float:
    replica = site.replica
    queries = (dns.message.make_query(name, "A") for name in site.hosts)
    path = write_queries(replica.folder / "queries", queries)
    server = Server("gslbdns", replica.process.pid, replica.endpoint()[1])
    return 1e6 / statistics.median(load(server, path).per_cpu_second for _ in range(3))


def _latency(site: Site, name: str, disturb: Callable[[Site], str]) -> Figure:
    with SteadyLoad(site.replica.endpoint()[1], site.hosts, rate=10_000) as steady:
        note = disturb(site)
    result = steady.result
    note = f"{result.rate:,.0f} queries/s, {result.lost + result.failed} lost; {note}"
    return Figure(name, result.p99, "ms", None, 5, note)


def _churn(site: Site) -> str:
    rate = Api(site.cluster).churn(site.names[SMALL:], CHANGES_PER_SECOND, SECONDS)
    return f"{rate:.0f} changes/s"


def _scrape(site: Site) -> str:
    began, scrapes = time.monotonic(), 0
    while time.monotonic() - began < SECONDS:
        size, scrapes = len(site.replica.http("/metrics")[1]), scrapes + 1
    return f"{scrapes} of {size / 1e6:.0f} MB"


def _relist(site: Site) -> str:
    """A new API server has no history to resume a watch from."""
    cluster, began = site.cluster, time.monotonic()
    cluster.compact()
    cluster.stop()
    cluster.start(wait=False)
    site.stand_back()
    cluster.start()

    def relisted() -> bool:
        metrics = cluster.client.request("GET", "/metrics")
        lists = re.findall(r'request_total\{.*resource="gslbs".*verb="LIST".*\} (\d+)', metrics)
        return sum(map(int, lists)) > 1 and not site.replica.system("info").get("stale")

    wait_for(relisted, "a relist", timeout=300, interval=1)
    return f"{time.monotonic() - began:.0f} s"


def _lose_primary(site: Site) -> float:
    """Until every host has been seen to answer the standby, the asking included."""
    replica, standby = site.replica, socket.inet_aton(ADDRESS[MEASURED])
    unmoved = [dns.message.make_query(name, "A").to_wire() for name in sorted(site.hosts)]
    unmoved.reverse()
    assert replica.answer(site.hosts[0]) == {ADDRESS[PRIMARY]}

    def all_moved() -> bool:
        while unmoved and client.send(unmoved[-1]) and client.recv(512).endswith(standby):
            unmoved.pop()
        return not unmoved

    client = socket.socket(type=socket.SOCK_DGRAM)
    with client, replica.process.log.open() as log, site.primary_lost():
        log.seek(0, os.SEEK_END)
        began = time.monotonic()
        client.settimeout(5)
        client.connect(replica.endpoint())
        wait_for(lambda: f"the cluster {PRIMARY} is lost" in log.read(), interval=0.02)
        # A replica that is too busy to notice in time has that counted against it.
        detected = min(time.monotonic(), began + LOST)
        wait_for(all_moved, interval=0.02, timeout=120)
        return time.monotonic() - detected
