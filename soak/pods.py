"""Two replicas in each cluster, linked as the chart links them, and the links between clusters."""

import random
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count, permutations
from pathlib import Path
from typing import Any, NamedTuple

from gslbdns.fleet.transport.authority import init_fleet
from soak.disk import Disk
from soak.script import REPLICAS, SITES, replicas_of
from tests.lab.ports import free_port
from tests.lab.proxy import Proxy
from tests.lab.replica import Replica


class Pod(NamedTuple):
    replica: Replica
    disk: Disk
    fleet_port: int
    cleanup: ExitStack


class ServiceProxy(Proxy):
    """Sends each connection to one of a cluster's pods, as its fleet Service does."""

    def __init__(self, pods: "Pods", site: str) -> None:
        self._pods, self._site = pods, site
        super().__init__(0)

    @property
    def target_port(self) -> int:
        pods = [self._pods[name] for name in replicas_of(self._site)]
        running = [pod for pod in pods if pod.replica.process and pod.replica.process.running]
        return random.choice(running or pods).fleet_port

    @target_port.setter
    def target_port(self, _: int) -> None:
        """`Proxy` sets a fixed port, which has no use here."""


class Pods(ExitStack):
    """`config` holds each cluster's own keys of the config file."""

    def __init__(self, folder: Path, config: Mapping[str, Mapping[str, Any]]) -> None:
        super().__init__()
        self.nameservers: dict[str, tuple[str, int]] = {}
        """By replica: where its queries go now."""
        self._folder, self._config, self._numbers = folder, config, count()
        self._pods: dict[str, Pod] = {}
        # These stand for the headless Service. The third is for the new pod of a rollout.
        self._fleet_ports = {site: [free_port() for _ in range(3)] for site in SITES}
        self._links = {pair: ServiceProxy(self, pair[1]) for pair in permutations(SITES, 2)}

    def __getitem__(self, name: str) -> Pod:
        return self._pods[name]

    def create(self) -> None:
        init_fleet(self._folder / "fleet", list(SITES))
        for link in self._links.values():
            self.enter_context(link)
        for name in REPLICAS:
            self._put_in_service(name, self._new_pod(name))

    def start(self, names: set[str]) -> None:
        replicas = [self[name].replica.start(ready=False) for name in sorted(names)]
        for replica in replicas:
            replica.wait_until(lambda replica=replica: replica.http("/healthz"))

    def kill(self, names: set[str]) -> None:
        for name in names:
            self[name].replica.kill()

    def replace(self, name: str, *, disk_full: bool) -> None:
        """As a rollout does: the old pod gets SIGTERM once the new one is ready."""
        old, new = self[name], self._new_pod(name)
        if disk_full:
            new.disk.fill()
        new.replica.start()
        self._put_in_service(name, new)
        if status := old.replica.stop():
            raise RuntimeError(f"{name} exited {status} on SIGTERM:\n{old.replica.process.tail()}")
        old.cleanup.close()

    def cut(self, one: str, other: str) -> None:
        for pair in (one, other), (other, one):
            self._links[pair].cut()

    def mend(self, one: str, other: str) -> None:
        for pair in (one, other), (other, one):
            self._links[pair].mend()

    def _put_in_service(self, name: str, pod: Pod) -> None:
        self._pods[name], self.nameservers[name] = pod, pod.replica.endpoint()

    def _new_pod(self, name: str) -> Pod:
        site, pod_name = REPLICAS[name], f"{name}-{next(self._numbers)}"
        folder, taken = self._folder / pod_name, {pod.fleet_port for pod in self._pods.values()}
        port = next(port for port in self._fleet_ports[site] if port not in taken)
        replica = Replica(
            folder,
            site,
            env={"POD_NAME": pod_name},
            listen={"fleet": f"127.0.0.1:{port}"},
            fleet={
                "credentials": str(self._folder / "fleet" / site),
                "peers": {b: link.address for (a, b), link in self._links.items() if a == site},
                "siblings": [f"127.0.0.1:{each}" for each in self._fleet_ports[site]],
            },
            stateDirectory="state",
            shutdownSeconds=1,
            **self._config[site],
        )
        cleanup = self.enter_context(ExitStack())
        disk = cleanup.enter_context(Disk(folder / "state"))
        cleanup.callback(replica.stop)
        return Pod(replica, disk, port, cleanup)
