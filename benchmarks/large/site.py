"""One real replica, with its API server and nine peers."""

import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.large.api import Api
from benchmarks.large.asking import Asker
from benchmarks.large.layout import (
    ADDRESS,
    CANARY,
    MEASURED,
    OTHERS,
    PRIMARY,
    QUICK,
    TAGS,
    host,
    names,
)
from benchmarks.large.usage import await_calm
from benchmarks.options import KEEP
from gslbdns.fleet.timing import LOST
from gslbdns.fleet.transport.authority import init_fleet
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.objects import OURS
from tests.lab.ports import free_port
from tests.lab.processes import Process, run
from tests.lab.programs import ROOT
from tests.lab.replica import LOOPBACK, Replica
from tests.lab.waiting import wait_for


@contextmanager
def large_site(count: int) -> Iterator["Site"]:
    """With the peers up, every status written, and the replica stopped."""
    kept = KEEP and KEEP / f"etcd-{count}"
    with tempfile.TemporaryDirectory() as name, private_network(), ExitStack() as stack:
        cluster = Cluster(Path(name))
        reused = kept and kept.exists() and shutil.copytree(kept, cluster.directory / "etcd")
        site = Site(Path(name) / "site", cluster, count)
        stack.enter_context(cluster)
        stack.enter_context(site.peers())
        stack.callback(site.replica.stop)
        if not reused:
            cluster.client.install_crds(ROOT / "config" / "crds")
            cluster.client.namespace("gslbdns")
            site.api.create([CANARY, *site.names])
        site.write_statuses()
        if kept and not reused:
            _copy_etcd(cluster, kept)
        yield site


class Site:
    def __init__(self, folder: Path, cluster: Cluster, count: int) -> None:
        self.cluster, self.count, self.api = cluster, count, Api(cluster)
        self.names = names(count)
        self.hosts = [host(name) for name in self.names]
        self.lost_after = LOST
        self._folder = folder
        self._ports = {tag: free_port() for tag in TAGS}
        init_fleet(folder / "fleet", list(TAGS))
        peers = {tag: f"127.0.0.1:{port}" for tag, port in self._ports.items()}
        self.replica = Replica(
            folder,
            MEASURED,
            source={"kubernetes": {"kubeconfig": str(cluster.kubeconfig)}},
            listen={"fleet": peers.pop(MEASURED)},
            fleet={"credentials": f"fleet/{MEASURED}", "peers": peers},
            probes={"allow": LOOPBACK},
            stateDirectory="state",
        )
        self.asker = Asker(self.replica.endpoint(), self.hosts)

    @contextmanager
    def peers(self) -> Iterator[None]:
        with self._report(PRIMARY) as self._primary, self._report(*OTHERS) as self._others:
            yield

    def write_statuses(self) -> None:
        self.replica.configure(controller={"writesPerSecond": 1000})
        self.start()
        await_calm(self.replica, patience=1800)
        self.replica.process.wait_until(self._has_statuses, "statuses", timeout=1800)
        self.replica.stop()
        self.replica.configure(controller={})

    def start(self) -> tuple[float, float, bool]:
        """Seconds until it is ready with every host, and until it has read its own cluster too;
        and whether its first answer was right."""
        began, replica = time.monotonic(), self.replica.start(ready=False)

        def reached(state: str) -> float:
            def holds() -> bool:
                info = replica.system("info")
                return info.get(state) and info["hosts"] > self.count

            wait_for(holds, state, timeout=900, interval=0.2, ignore=OSError)
            return time.monotonic() - began

        ready = reached("ready")
        first = replica.answer(self.hosts[-1])
        synced = reached("synced")
        wait_for(self._is_linked, "every peer's hosts, over a direct link")
        return ready, synced, first == {ADDRESS[PRIMARY]}

    def quicken(self) -> None:
        """Have every replica advertise `lostAfterSeconds` of QUICK."""
        reloads = self.replica.log().count("reloaded")
        for process in (self._primary, self._others):
            process.popen.send_signal(signal.SIGUSR2)
        self.replica.configure(fleet=self.replica.config["fleet"] | {"lostAfterSeconds": QUICK})
        wait_for(lambda: self.replica.log().count("reloaded") > reloads, interval=0.5)
        self.lost_after = QUICK
        await_calm(self.replica)

    @contextmanager
    def primary_lost(self) -> Iterator[float]:
        """Its process is frozen, and packets to its ingress are dropped.

        Gives the monotonic time of its death, which is that of its last heartbeat: the worst case.
        """

        def deaths() -> list[str]:
            return re.findall(r"last heartbeat at (\S+)\n", self._primary.output())

        self.asker.await_all(ADDRESS[PRIMARY])
        rule = f"ip daddr {ADDRESS[PRIMARY]} drop"
        chain = f"chain in {{ type filter hook input priority 0; {rule}; }}"
        run("nft", "-f", "-", input=f"table ip lost {{\n{chain}\n}}\n")
        earlier = len(deaths())
        self._primary.popen.send_signal(signal.SIGUSR1)
        try:
            yield float(*wait_for(lambda: deaths()[earlier:]))
        finally:
            run("nft", "delete", "table", "ip", "lost")
            self._primary.popen.send_signal(signal.SIGCONT)
        self.asker.await_all(ADDRESS[PRIMARY])
        wait_for(self._is_linked, "the primary's return")

    def move_all(self) -> float:
        """Seconds from the primary's death until every host has been seen to answer the standby."""
        with self.primary_lost() as died:
            time.sleep(max(died + self.lost_after - time.monotonic(), 0))
            return self.asker.await_all(ADDRESS[MEASURED]) - died

    def losses(self) -> int:
        """How often the replica has taken a peer for lost, or a peer the replica."""
        peers = self._primary.output() + self._others.output()
        own = re.findall(r"the cluster \S+ is lost", self.replica.log())
        return len(own) + peers.count(f"the cluster {MEASURED} is lost")

    def stand_back(self) -> None:
        """Lower the priority of the control plane, which would run on other machines."""
        for process in _children("etcd", "kube-apiserver"):
            for thread in process.threads():
                os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))

    def _report(self, *tags: str) -> Process:
        order = json.dumps([tags, self._ports, str(self._folder / "fleet"), self.count])
        command = [sys.executable, "-m", "benchmarks.large.reporters", order]
        return Process(command, self._folder / f"{tags[0]}.log", cwd=ROOT)

    def _is_linked(self) -> bool:
        peers = self.replica.peers().values()
        return all(peer.get("linked") and peer.get("hosts", 0) > self.count for peer in peers)

    def _has_statuses(self) -> bool:
        gslbs = self.cluster.client.list(OURS, "Gslb", resourceVersion="0")
        serving = [gslb.get("status", {}).get("serving") for gslb in gslbs]
        time.sleep((self.count - serving.count(PRIMARY)) / 500)
        return serving.count(PRIMARY) == self.count


def _children(*programs: str) -> list[psutil.Process]:
    return [each for each in psutil.Process().children(recursive=True) if each.name() in programs]


def _copy_etcd(cluster: Cluster, target: Path) -> None:
    """A frozen etcd's files are as after a crash, from which it recovers."""
    [etcd] = _children("etcd")
    etcd.suspend()
    try:
        shutil.copytree(cluster.directory / "etcd", target)
    finally:
        etcd.resume()
