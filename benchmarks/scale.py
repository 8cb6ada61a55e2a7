"""One replica in a full mesh of ten clusters, with 10,000 hosts and then 1,000.

Every cluster runs every host, with ten endpoints each. The replica follows a real API server, with
its controller and saved state on. The nine peers are real engines and links in two processes, and
each of the ten dials every other. CoreDNS's `kubernetes` plugin follows the same API server.

Detection is taken to be `lostAfterSeconds` after the primary's last heartbeat, so a replica that
notices late has that counted against it. The time to ask for every host is counted too.
"""

import gzip
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator

import dns.message

from benchmarks.baselines.dnsperf import load, write_queries
from benchmarks.baselines.latency import SteadyLoad
from benchmarks.baselines.servers import Server
from benchmarks.figures import Figure
from benchmarks.large.asking import Asker
from benchmarks.large.layout import (
    ADDRESS,
    CANARY,
    CHANGES_PER_SECOND,
    ENDPOINTS,
    MEASURED,
    OTHERS,
    PRIMARY,
    QUERIES_PER_SECOND,
    QUICK,
    TAGS,
    host,
)
from benchmarks.large.scraping import scrape
from benchmarks.large.site import Site, large_site
from benchmarks.large.usage import await_calm, cpu_seconds, peak_megabytes, percent_of_a_core
from benchmarks.options import HOSTS
from tests.lab.coredns import CoreDns
from tests.lab.objects import OURS
from tests.lab.waiting import wait_for

SMALL, LARGE = 1_000, 10_000
FAILOVERS = 30
SECONDS = 10
GROWTH = {"start": 10, "memory": 10, "a query": 1.5, "a change": 1.5}


def run() -> Iterator[Figure]:
    large, small = {}, {}
    with large_site(HOSTS or LARGE) as site:
        yield from _measure(site, large, in_full=True)
    if HOSTS:
        return
    with large_site(SMALL) as site:
        yield from _measure(site, small, in_full=False)
    for what, limit in GROWTH.items():
        ratio = large[what] / small[what]
        yield Figure(f"Cost of {what}, 10,000 hosts over 1,000", ratio, "x", None, limit)


def _measure(site: Site, costs: dict[str, float], *, in_full: bool) -> Iterator[Figure]:
    size, replica = f"{site.count:,} hosts", site.replica
    peer_start, peer_memory = _coredns(site)
    ready, costs["start"], right = site.start()
    yield Figure(f"{size}: first answer wrong", not right, "", None, 0)
    yield Figure(f"{size}: ready", ready, "s", None, 20, f"CoreDNS {peer_start:.1f} s")
    listing = f"the API server takes {_listing(site):.1f} s to list the Gslbs to any client"
    yield Figure(f"{size}: own objects read too", costs["start"], "s", beside=listing)
    await_calm(replica, patience=60)
    yield Figure(f"{size}: idle", *percent_of_a_core([replica], SECONDS), "% of a core")
    costs["a change"], rate = _change_cost(site)
    note = f"at {rate:.0f} a second, the idle cost included"
    yield Figure(f"{size}: an endpoint change", costs["a change"], "CPU ms", None, 1, note)
    times = _failovers(site)
    median = f"median {statistics.median(times):.0f} ms"
    yield Figure(f"{size}: one host's failover, worst", max(times), "ms", None, 500, median)
    costs["a query"] = _query_cost(site)
    yield Figure(f"{size}: a query", costs["a query"], "CPU µs")
    yield _scrape_time(site, f"{size}: a scrape")
    site.stand_back()
    if in_full:
        yield _latency(site, f"{size}: p99 during scrapes", _scrapes)
        yield _latency(site, f"{size}: p99 during a relist", _relist)
    yield from _losses(site, size, in_full=in_full)
    costs["memory"] = sum(peak_megabytes(process.pid) for process in replica.processes())
    beside = f"CoreDNS {peer_memory:.0f} MB"
    yield Figure(f"{size}: peak memory", costs["memory"], "MB", None, 400, beside)


def _losses(site: Site, size: str, *, in_full: bool) -> Iterator[Figure]:
    await_calm(site.replica, patience=60)
    began = time.monotonic()
    asking = f"asking for every host takes {site.asker.await_all(ADDRESS[PRIMARY]) - began:.2f} s"
    moved = site.move_all() - site.lost_after
    yield Figure(f"{size}: all moved, after detection", moved, "s", None, 0.5, asking)
    if not in_full:
        return
    await_calm(site.replica)
    with site.primary_lost():
        # A few hosts only, so that the load finds the others never asked for since they moved.
        Asker(site.replica.endpoint(), site.hosts[:: site.count // 50]).await_all(ADDRESS[MEASURED])
        yield _latency(site, f"{size}: p99 during churn, straight after all have moved", _churn)
    site.quicken()
    name = f"{size}: all moved, from the primary's death at lostAfterSeconds: {QUICK}"
    yield Figure(name, site.move_all(), "s", None, 1.5)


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


def _failovers(site: Site) -> list[float]:
    times = []
    for _ in range(FAILOVERS):
        for ready, tag in ((0, OTHERS[0]), (ENDPOINTS, MEASURED)):
            began = time.monotonic()
            site.api.set_ready(CANARY, ready)
            wanted = {ADDRESS[tag]}
            wait_for(lambda w=wanted: site.replica.answer(host(CANARY)) == w, interval=0.001)
            times.append(1000 * (time.monotonic() - began))
    return times


def _change_cost(site: Site) -> tuple[float, float]:
    """Milliseconds for each, and how many there were a second."""
    before = cpu_seconds(site.replica)
    changes = site.api.churn(site.names, CHANGES_PER_SECOND, SECONDS)
    time.sleep(1)  # The work that the last changes have left waiting counts too.
    return 1000 * (cpu_seconds(site.replica) - before) / changes, changes / SECONDS


def _query_cost(site: Site) -> float:
    replica = site.replica
    queries = (dns.message.make_query(name, "A") for name in site.hosts)
    path = write_queries(replica.folder / "queries", queries)
    server = Server("gslbdns", replica.process.pid, replica.endpoint()[1])
    cost = 1e6 / statistics.median(load(server, path).per_cpu_second for _ in range(3))
    # The load has pinned it to one core.
    for thread in (thread for process in replica.processes() for thread in process.threads()):
        os.sched_setaffinity(thread.id, os.sched_getaffinity(0))
    return cost


def _scrape_time(site: Site, name: str) -> Figure:
    seconds, body = sorted(scrape(site.replica) for _ in range(3))[1]
    text = gzip.decompress(body)
    assert text.count(b"\ngslbdns_site_healthy{") == len(TAGS) * (site.count + 1)
    sizes = f"median of 3; {len(body) / 1e6:.1f} MB with gzip, of {len(text) / 1e6:.1f} MB"
    return Figure(name, seconds, "s", None, 1, sizes)


def _latency(site: Site, name: str, disturb: Callable[[Site], str]) -> Figure:
    with SteadyLoad(site.replica.endpoint()[1], site.hosts, QUERIES_PER_SECOND) as steady:
        note = disturb(site)
    result = steady.result
    note = f"{result.rate:,.0f} queries/s, {result.lost + result.failed} lost; {note}"
    return Figure(name, result.p99, "ms", None, 5, note)


def _churn(site: Site) -> str:
    return f"{site.api.churn(site.names, CHANGES_PER_SECOND, SECONDS) / SECONDS:.0f} changes/s"


def _scrapes(site: Site) -> str:
    began, scrapes = time.monotonic(), 0
    while time.monotonic() - began < SECONDS:
        scrape(site.replica)
        scrapes += 1
    return f"{scrapes} scrapes"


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
