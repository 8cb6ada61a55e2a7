"""Starts the demo's clusters, and times how long their answers take to change."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from gslbdns.cli.demo.cluster import DemoCluster, Part
from gslbdns.cli.demo.layout import (
    API,
    EXPORTER,
    IMPORT,
    SHOP,
    SITES,
    WWW,
    choose_ports,
    has_site_addresses,
)
from gslbdns.cli.demo.sandbox import Sandbox
from gslbdns.fleet.transport.authority import init_fleet
from gslbdns.model.fault import Fault, FaultError

_WAIT_SECONDS = 120
_QUERIES_PER_SECOND = 10


class DemoFleet:
    def __init__(self, clusters: dict[str, DemoCluster]) -> None:
        self.clusters = clusters

    def running(self) -> list[DemoCluster]:
        return [cluster for cluster in self.clusters.values() if cluster.running]

    def featured(self) -> DemoCluster:
        """The cluster whose URL and port are printed: the last, which users rarely kill."""
        return self.running()[-1]

    def importers(self) -> list[DemoCluster]:
        """Excludes the exporter, where the Service is local and CoreDNS would answer for it."""
        return [cluster for cluster in self.running() if cluster.tag != EXPORTER]

    def start(self) -> None:
        for cluster in self.clusters.values():
            cluster.set_broken(frozenset())
        self._wait(self._converged)
        self._wait(lambda: all(c.query(IMPORT, internal=True) for c in self.importers()))

    def change(self, tag: str, broken: frozenset[Part]) -> float:
        """Returns the seconds until every running nameserver gave the expected answers."""
        began = time.monotonic()
        self.clusters[tag].set_broken(broken)
        self._wait(self._converged)
        return time.monotonic() - began

    def send_queries(self, stop: threading.Event) -> None:
        """Send background queries, so that the status page has answers to chart."""
        for host in itertools.cycle([SHOP, API, SHOP, WWW, SHOP, API]):
            if stop.wait(1 / _QUERIES_PER_SECOND):
                return
            for cluster in self.running():
                cluster.query(host)

    def expected(self) -> dict[str, frozenset[str]]:
        running = self.running()
        healthy = [cluster for cluster in running if not cluster.broken]
        # With no healthy site, the nameservers fail open.
        addresses = [SITES[c.tag] for c in healthy or running if c.has_ingresses]
        return {SHOP: frozenset(addresses[:1]), WWW: frozenset(addresses)}

    def _converged(self) -> bool:
        running, expected = self.running(), self.expected()
        return all(c.query(host) == expected[host] for c in running for host in expected)

    def _wait(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not condition():
            for cluster in self.clusters.values():
                cluster.check_running()
            if time.monotonic() > deadline:
                problem = f"the nameservers' answers were still wrong after {_WAIT_SECONDS} s"
                raise FaultError(
                    Fault("demo", problem, "unless this machine is stalled, report it")
                )
            time.sleep(0.005)


@contextmanager
def running_fleet() -> Iterator[DemoFleet]:
    with ExitStack() as stack:
        sandbox = stack.enter_context(closing(Sandbox()))
        init_fleet(sandbox.folder / "fleet", list(SITES))
        ports, probed = choose_ports(), has_site_addresses()
        clusters = {
            tag: stack.enter_context(closing(DemoCluster(tag, ports, sandbox, probed=probed)))
            for tag in SITES
        }
        fleet, stop = DemoFleet(clusters), threading.Event()
        fleet.start()
        threading.Thread(target=fleet.send_queries, args=[stop], daemon=True).start()
        stack.callback(stop.set)
        yield fleet
