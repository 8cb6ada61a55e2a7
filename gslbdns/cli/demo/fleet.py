"""The demo's clusters together, and a stopwatch on their nameservers."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from gslbdns.cli.demo.cluster import Cluster, Part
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

_PATIENCE_SECONDS = 120
_VISITS_PER_SECOND = 10
_TRIES = 10


class Fleet:
    def __init__(self, clusters: dict[str, Cluster]) -> None:
        self.clusters = clusters

    def running(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters.values() if cluster.running]

    def shown(self) -> Cluster:
        """Whose status page and port the user is given: the one least likely to be killed."""
        return self.running()[-1]

    def importers(self) -> list[Cluster]:
        """In the exporter, the name is a local Service's, which its own CoreDNS would answer."""
        return [cluster for cluster in self.running() if cluster.tag != EXPORTER]

    def start(self) -> None:
        for cluster in self.clusters.values():
            cluster.become(frozenset())
        self._wait(self._settled)
        self._wait(lambda: all(c.ask(IMPORT, internal=True) for c in self.importers()))

    def change(self, tag: str, broken: frozenset[Part]) -> float:
        """Returns the seconds until every running nameserver's answers had followed."""
        began = time.monotonic()
        self.clusters[tag].become(broken)
        self._wait(self._settled)
        return time.monotonic() - began

    def visit(self, stop: threading.Event) -> None:
        """Play some resolvers, so that the status page has answers to chart."""
        for host in itertools.cycle([SHOP, API, SHOP, WWW, SHOP, API]):
            if stop.wait(1 / _VISITS_PER_SECOND):
                return
            for cluster in self.running():
                cluster.ask(host)

    def expected(self) -> dict[str, frozenset[str]]:
        """What `start` and `change` wait for every nameserver to answer."""
        running = self.running()
        healthy = [cluster for cluster in running if not cluster.broken]
        # With no healthy site, the nameservers fail open.
        addresses = [SITES[c.tag] for c in healthy or running if c.exposed]
        return {SHOP: frozenset(addresses[:1]), WWW: frozenset(addresses)}

    def answer(self, cluster: Cluster, name: str, *, internal: bool = False) -> frozenset[str]:
        """Asks again, as a resolver would, where a busy machine makes the reply late."""
        replies = (cluster.ask(name, internal=internal) for _ in range(_TRIES))
        return next((reply for reply in replies if reply is not None), frozenset())

    def _settled(self) -> bool:
        running, expected = self.running(), self.expected()
        return all(c.ask(host) == expected[host] for c in running for host in expected)

    def _wait(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            for cluster in self.clusters.values():
                cluster.check()
            if time.monotonic() > deadline:
                problem = f"the nameservers' answers were still wrong after {_PATIENCE_SECONDS} s"
                raise FaultError(
                    Fault("demo", problem, "unless this machine is stalled, report it")
                )
            time.sleep(0.005)


@contextmanager
def running_fleet() -> Iterator[Fleet]:
    with ExitStack() as stack:
        sandbox = stack.enter_context(closing(Sandbox()))
        init_fleet(sandbox.folder / "fleet", list(SITES))
        ports, probed = choose_ports(), has_site_addresses()
        clusters = {
            tag: stack.enter_context(closing(Cluster(tag, ports, sandbox, probed=probed)))
            for tag in SITES
        }
        fleet, stop = Fleet(clusters), threading.Event()
        fleet.start()
        threading.Thread(target=fleet.visit, args=[stop], daemon=True).start()
        stack.callback(stop.set)
        yield fleet
