"""How soon every nameserver's answer changes, in three clusters with 1,000 hosts each.

Each replica follows a real API server, and writes status to it. A trial writes one host's
EndpointSlice in the primary, and is timed from just before that request until the last of the
three nameservers has changed; all are asked about once a millisecond. CoreDNS's kubernetes plugin
watches the primary's API, and is timed on the same write. For the dead ingress, gdnsd's HTTP
monitor needs the same two failures in a row, at its shortest interval, which is 2 s.

It runs in a network namespace of its own, which takes root or `unshare -rn`.
"""

import random
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import options
from benchmarks.baselines.latency import question
from benchmarks.baselines.watchers import coredns_watching, gdnsd_monitoring
from benchmarks.figures import Figure
from tests.lab.ingress import Ingresses
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.objects import application, endpoint_slice, service
from tests.lab.programs import ROOT
from tests.lab.replica import LOOPBACK, ZONE, Fleet, Replica
from tests.lab.waiting import wait_for

HOSTS = options.HOSTS or 1000
WRITES = 100
INGRESS_FAILURES = 5
SITES = {"eu": "127.0.1.1", "us": "127.0.2.1", "ap": "127.0.3.1"}
STRATEGY = {"type": "failover", "tiers": [[tag] for tag in SITES]}
POD = "10.1.0.1"

Check = Callable[[], bool]


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        stack.enter_context(private_network())
        ingresses = stack.enter_context(Ingresses())
        clusters = {tag: Cluster(folder / "api", tag) for tag in SITES}
        for cluster in clusters.values():
            stack.callback(cluster.close)
        with ThreadPoolExecutor() as pool:
            list(pool.map(_deploy, clusters.values()))
        each = {
            tag: {"source": {"kubernetes": {"kubeconfig": str(cluster.kubeconfig)}}}
            for tag, cluster in clusters.items()
        }
        fleet = Fleet(folder, tuple(SITES), each=each, probes={"allow": LOOPBACK})
        stack.enter_context(fleet)
        for cluster in clusters.values():
            wait_for(partial(_is_quiet, cluster), interval=1, timeout=300)
        yield from _pod_failures(fleet, clusters["eu"], folder)
        yield _memory(fleet)
        yield _ingress_failures(fleet, ingresses, folder)
        yield _cluster_loss(fleet, ingresses)


def _deploy(cluster: Cluster) -> None:
    cluster.start()
    cluster.client.install_crds(ROOT / "config" / "crds")
    cluster.client.namespace("gslbdns")
    for number in range(HOSTS):
        name, spec = f"a{number}", {} if number else {"probe": {"intervalSeconds": 1}}
        gslb, ingress, _, pods = application(
            name, _host(number), [SITES[cluster.name]], strategy=STRATEGY, **spec
        )
        # Headless, so that CoreDNS's answer follows the pods too.
        headless = service(name, clusterIP="None") | {"status": None}
        for obj in gslb, ingress, headless, pods:
            cluster.client.apply(obj)


def _is_quiet(cluster: Cluster) -> bool:
    """The first status of every Gslb is written."""
    gslbs = cluster.client.list("core.gslbdns.io/v1alpha1", "Gslb")
    return all(gslb.get("status", {}).get("serving") == "eu" for gslb in gslbs)


def _pod_failures(fleet: Fleet, primary: Cluster, folder: Path) -> list[Figure]:
    chance, ours, theirs = random.Random(1), [], []
    with coredns_watching(folder / "coredns", primary) as coredns:
        for number in chance.choices(range(1, HOSTS), k=WRITES):
            own_name = f"a{number}.default.svc.cluster.local"
            has_pod = partial(_gives, coredns.port, own_name, POD)
            _time(lambda: None, [_all_give(fleet, _host(number), "eu"), has_pod])
            time.sleep(chance.uniform(0.02, 0.1))
            fail = partial(primary.client.apply, endpoint_slice(f"a{number}", 0, 1))
            checks = [_all_give(fleet, _host(number), "us"), lambda has=has_pod: not has()]
            for times, took in zip((ours, theirs), _time(fail, checks), strict=True):
                times.append(1000 * took)
            primary.client.apply(endpoint_slice(f"a{number}"))
    ratio = statistics.median(ours) / statistics.median(theirs)
    figures = [
        Figure(
            f"From an API write until all three nameservers change, {name}",
            pick(ours),
            "ms",
            at_most=limit,
            beside=f"{coredns.name}, in the same cluster: {pick(theirs):.1f} ms",
        )
        for name, pick, limit in (
            ("median", statistics.median, 100),
            (f"worst of {WRITES}", max, 500),
        )
    ]
    return [*figures, Figure("The median, over CoreDNS's", ratio, "x", at_most=2)]


def _memory(fleet: Fleet) -> Figure:
    sizes = max(([p.memory_info().rss / 1e6 for p in r.processes()] for r in fleet), key=sum)
    parts = " + ".join(f"{size:.0f}" for size in sizes)
    name = "Resident memory of the largest replica's processes"
    return Figure(name, sum(sizes), "MB", at_most=200, beside=parts)


def _ingress_failures(fleet: Fleet, ingresses: Ingresses, folder: Path) -> Figure:
    host, chance, trials = _host(0), random.Random(1), []
    with gdnsd_monitoring(folder / "gdnsd", {host: (SITES["eu"], SITES["us"])}, 2) as gdnsd:

        def both_give(site: str) -> list[Check]:
            return [_all_give(fleet, host, site), partial(_gives, gdnsd.port, host, SITES[site])]

        for trial in range(INGRESS_FAILURES):
            ingresses.silent.clear()
            _time(ingresses.failing.clear, both_give("eu"))
            time.sleep(chance.random())
            # One that hangs is the slower to detect: its last probe must time out.
            refuse = partial(ingresses.failing.add, (SITES["eu"], host))
            hang = partial(ingresses.silent.add, SITES["eu"])
            trials.append(_time(refuse if trial % 2 else hang, both_give("us")))
    ingresses.silent.clear()
    ingresses.failing.clear()
    ours, theirs = map(max, zip(*trials, strict=True))
    name = f"Until a dead ingress is out, probed every second, worst of {INGRESS_FAILURES}"
    return Figure(name, ours, "s", at_most=3, beside=f"gdnsd, every 2 s: {theirs:.2f} s")


def _cluster_loss(fleet: Fleet, ingresses: Ingresses) -> Figure:
    def lose() -> None:
        ingresses.silent.add(SITES["eu"])
        fleet["eu"].kill()

    survivors = [fleet["us"], fleet["ap"]]
    pending = [_all_give(survivors, _host(number), "us") for number in range(1, HOSTS)]
    assert not any(check() for check in pending)

    def all_have_moved() -> bool:
        while pending and pending[-1]():
            pending.pop()
        return not pending

    [took] = _time(lose, [all_have_moved])
    remark = "its balancer still accepts connections"
    return Figure("From losing the primary until every host has moved", took, "s", None, 5, remark)


def _time(act: Callable[[], object], checks: Sequence[Check]) -> list[float]:
    """How long after the start of `act` each check first holds."""
    began, took = time.monotonic(), {}
    act()

    def all_hold() -> bool:
        for index, check in enumerate(checks):
            if index not in took and check():
                took[index] = time.monotonic() - began
        return len(took) == len(checks)

    wait_for(all_hold, interval=0.001, timeout=60)
    return [took[index] for index in range(len(checks))]


def _all_give(replicas: Iterable[Replica], host: str, site: str) -> Check:
    ports = [replica.endpoint()[1] for replica in replicas]
    return lambda: all(_gives(port, host, SITES[site]) for port in ports)


def _gives(port: int, name: str, address: str) -> bool:
    """Whether that is the one address in the answer. A full parse would blur the timing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
        client.settimeout(10)
        client.sendto(b"\0\0" + question(name), ("127.0.0.1", port))
        reply = client.recv(512)
    return reply[6:8] == b"\0\1" and b"\0\4" + socket.inet_aton(address) in reply


def _host(number: int) -> str:
    return f"a{number}.{ZONE}"
