"""Multi-cluster services: how fast a change travels, memory at size, and the cost of a miss."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import dns.message

from benchmarks.baselines.dnsperf import load, write_queries
from benchmarks.baselines.servers import Server
from benchmarks.figures import Figure
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.replica import Fleet, Replica
from tests.lab.waiting import wait_for
from tests.multicluster import builders as b
from tests.multicluster import members

IMPORTS, ENDPOINTS, CHANGES = 5000, 10, 30
INTERNAL = {"listener": "clusterDns"}
EXPORTING = {"clusterLocal": True, "export": True}


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name, private_network():
        folder = Path(name)
        figures = [*_karmada(folder / "karmada"), *_changes(folder)]
        with Cluster(folder, "us") as cluster:
            members.prepare(cluster).client.namespace(b.NS)
            return [*figures, *_hubless(folder / "hubless", cluster)]


def _karmada(folder: Path) -> Iterator[Figure]:
    def objects(name: str, n: int) -> list[dict]:
        marked = {"karmada.io/managed": "true"}
        return [
            b.service_import(name),
            b.service(f"derived-{name}", _cluster_ip(n), labels=marked, selector=None),
            b.karmada_slice("eu", *_pods(n), of=name),
        ]

    replica = Replica(folder, multicluster={"clusterLocal": True})
    _fill(replica, objects)
    with replica:
        replica.expect(_name(IMPORTS - 1), {_cluster_ip(IMPORTS - 1)}, **INTERNAL)
        yield _miss_against_hit(replica)
        yield _memory("Karmada's", replica)


def _hubless(folder: Path, cluster: Cluster) -> Iterator[Figure]:
    """The dearest case: every endpoint has names and SRV records, and is written to the API."""
    writing = {"source": members.source(cluster, "export"), "controller": {"writesPerSecond": 1000}}
    nowhere = {"networks": ["10.0.0.0/8"]}  # the private network has no route there
    fleet = Fleet(
        folder, ("eu", "us"), each={"us": writing}, multicluster=EXPORTING, probes=nowhere
    )
    eu, us = fleet
    _fill(
        eu,
        lambda name, n: [
            b.service(name, "None"),
            b.local_slice(*_pods(n), of=name),
            b.service_export(name),
        ],
    )

    def written() -> int:
        page = cluster.client.request("GET", "/apis/discovery.k8s.io/v1/endpointslices", limit="1")
        return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)

    with fleet:
        wait_for(lambda: written() >= IMPORTS, "the slices", timeout=900, interval=2)
        for n in range(IMPORTS):
            us.expect(_name(n), set(_pods(n)), **INTERNAL)
        yield _memory("headless, without a hub", us)
        began = time.monotonic()
        eu.kill()
        wait_for(lambda: us.metric("gslbdns_import_endpoints") == 0, interval=0.5)
        for n in range(0, IMPORTS, 100):
            us.expect(_name(n), "NXDOMAIN", **INTERNAL)
        name = f"a dead cluster's {IMPORTS * ENDPOINTS:,} endpoints leave the answers"
        yield Figure(name, time.monotonic() - began, "s", at_most=10)


def _changes(folder: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        one, two = (stack.enter_context(Cluster(folder, name)) for name in ("member1", "member2"))
        each = {}
        for cluster in (one, two):
            members.prepare(cluster).client.namespace(b.NS)
            each[cluster.name] = {"source": members.source(cluster, "export")}
        fleet = stack.enter_context(Fleet(folder, tuple(each), each=each, multicluster=EXPORTING))
        members.apply(one, b.service(ip="None"), b.service_export())

        def in_dns(pod: str) -> bool:
            return fleet["member2"].answer(b.FOO, **INTERNAL) == {pod}

        def in_api(pod: str) -> bool:
            found = members.ours(two, b.NS)
            return [e["addresses"] for each in found for e in each["endpoints"] or ()] == [[pod]]

        for network, (where, shows) in enumerate({"DNS": in_dns, "API": in_api}.items()):
            times = []
            for n in range(CHANGES + 1):
                pod, began = f"10.1.{network}.{n + 1}", time.monotonic()
                members.apply(one, b.local_slice(pod))
                wait_for(lambda pod=pod, shows=shows: shows(pod), interval=0.002)
                times.append(1000 * (time.monotonic() - began))
            del times[0]  # it waits for the leader too
            name = f"an endpoint change reaches another cluster's {where}, worst of {CHANGES}"
            beside = f"median {statistics.median(times):.0f} ms"
            yield Figure(name, max(times), "ms", at_most=500, beside=beside)


def _miss_against_hit(replica: Replica) -> Figure:
    server = Server("gslbdns", replica.process.pid, replica.endpoint("clusterDns")[1])
    names = {
        "NOERROR": [_name(n) for n in range(IMPORTS)],
        "NXDOMAIN": [f"host-{n}.example.org.{b.NS}.svc.cluster.local" for n in range(IMPORTS)],
    }
    rates: dict[str, list[float]] = {rcode: [] for rcode in names}
    for _ in range(3):
        for rcode in names:
            queries = (dns.message.make_query(name, "A") for name in names[rcode])
            result = load(server, write_queries(replica.folder / "queries", queries), 2)
            assert set(result.rcodes) == {rcode}, result
            rates[rcode].append(result.per_cpu_second)
    hit, miss = (statistics.median(found) for found in rates.values())
    beside = f"{miss:,.0f} misses and {hit:,.0f} hits per CPU-second"
    return Figure("a search-path miss", miss / hit, "x a hit", at_least=0.9, beside=beside)


def _memory(kind: str, replica: Replica) -> Figure:
    assert replica.metric("gslbdns_import_endpoints") == IMPORTS * ENDPOINTS
    resident = sum(process.memory_info().rss for process in replica.processes())
    name = f"{IMPORTS:,} imports with {IMPORTS * ENDPOINTS:,} endpoints, {kind}"
    return Figure(name, resident / 1e6, "MB", at_most=400, beside="all processes")


def _fill(replica: Replica, objects: Callable[[str, int], list[dict]]) -> None:
    for first in range(0, IMPORTS, 100):
        found = (obj for n in range(first, first + 100) for obj in objects(f"app-{n}", n))
        replica.write(f"apps-{first}", *found)


def _name(n: int) -> str:
    return f"app-{n}.{b.NS}.svc.cluster.local"


def _cluster_ip(n: int) -> str:
    return f"10.96.{n // 250}.{n % 250 + 1}"


def _pods(n: int) -> list[str]:
    return [f"10.{pod + 1}.{n // 250}.{n % 250 + 1}" for pod in range(ENDPOINTS)]
