"""One real replica, with its API server and nine peers."""

import json
import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.large.layout import ADDRESS, MEASURED, OTHERS, PRIMARY, TAGS, host, names
from gslbdns.fleet.transport.authority import init_fleet
from tests.lab.kubernetes import Cluster
from tests.lab.objects import OURS
from tests.lab.ports import free_port
from tests.lab.processes import Process, run
from tests.lab.programs import ROOT
from tests.lab.replica import LOOPBACK, Replica
from tests.lab.waiting import wait_for


class Site:
    def __init__(self, folder: Path, cluster: Cluster, count: int) -> None:
        self.cluster, self.count = cluster, count
        self.names = names(count)
        self.hosts = [host(name) for name in self.names]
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

    @contextmanager
    def running(self) -> Iterator[None]:
        """Ends with the peers up, every status written, and the replica stopped."""
        with ExitStack() as stack:
            self._primary = stack.enter_context(self._report(PRIMARY))
            self._others = stack.enter_context(self._report(*OTHERS))
            stack.callback(self.replica.stop)
            self.replica.configure(controller={"writesPerSecond": 1000})
            self.start()
            self.replica.process.wait_until(self._has_statuses, "statuses", timeout=1800)
            self.replica.stop()
            self.replica.configure(controller={})
            yield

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
        return ready, synced, first == {ADDRESS[PRIMARY]}

    @contextmanager
    def primary_lost(self) -> Iterator[None]:
        """Its process is frozen, and packets to its ingress are dropped."""
        rule = f"ip daddr {ADDRESS[PRIMARY]} drop"
        chain = f"chain in {{ type filter hook input priority 0; {rule}; }}"
        run("nft", "-f", "-", input=f"table ip lost {{\n{chain}\n}}\n")
        self._primary.popen.send_signal(signal.SIGSTOP)
        self._others.popen.send_signal(signal.SIGUSR1)
        try:
            yield
        finally:
            run("nft", "delete", "table", "ip", "lost")
            self._primary.popen.send_signal(signal.SIGCONT)

    def await_calm(self) -> None:
        """Until the work of a start or a sweep has died down, but a minute at most."""
        main, quiet = self.replica.processes()[0], 0
        for _ in range(60):
            quiet = quiet + 1 if main.cpu_percent(1) < 15 else 0
            if quiet == 5:
                return

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.replica.processes())

    def peak_megabytes(self) -> float:
        return sum(peak_megabytes(process.pid) for process in self.replica.processes())

    def stand_back(self) -> None:
        """Lower the priority of the control plane, which would run on other machines."""
        for process in psutil.Process().children(recursive=True):
            apart = process.name() in ("etcd", "kube-apiserver")
            for thread in process.threads() if apart else ():
                os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))

    def _report(self, *tags: str) -> Process:
        ports = {tag: self._ports[tag] for tag in tags}
        order = json.dumps([ports, str(self._folder / "fleet"), self.count])
        command = [sys.executable, "-m", "benchmarks.large.reporters", order]
        return Process(command, self._folder / f"{tags[0]}.log", cwd=ROOT)

    def _has_statuses(self) -> bool:
        time.sleep(self.count / 500)
        gslbs = self.cluster.client.list(OURS, "Gslb", resourceVersion="0")
        serving = [gslb.get("status", {}).get("serving") for gslb in gslbs]
        return serving.count(PRIMARY) == self.count


def peak_megabytes(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6
