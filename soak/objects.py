"""The objects in each cluster's API, and the steps that change them."""

from itertools import count

from soak.script import EXCLUSIVE_TTL, HOSTS, SITES, ZONE, Drain, Host
from tests.lab.kubeclient import Object
from tests.lab.kubernetes import Cluster
from tests.lab.objects import application, drain, endpoint_slice
from tests.lab.programs import ROOT


class Objects:
    def __init__(self, cluster: Cluster) -> None:
        self._client, self._site = cluster.client, cluster.name
        self._passing: list[Object] = []
        self._numbers = count()

    def deploy(self) -> None:
        self._client.install_crds(ROOT / "config" / "crds")
        self._client.namespace("gslbdns")
        for host in HOSTS:
            spec = {"strategy": _strategy(host)} | (
                {"probe": {"intervalSeconds": 1}} if host.probed else {}
            )
            for obj in application(host.label, host.name, [SITES[self._site]], **spec):
                self._client.apply(obj)

    def set_pods(self, hosts: frozenset[Host], unready: frozenset[Host]) -> None:
        # Names come and go too, so that whatever is kept for a name that has gone shows as growth.
        for obj in self._passing:
            self._client.delete(obj)
        name = f"passing-{self._site}-{next(self._numbers)}"
        self._passing = application(name, f"{name}.{ZONE}", [SITES[self._site]], probe={})
        for obj in self._passing:
            self._client.apply(obj)
        for host in hosts:
            down = int(host in unready)
            self._client.apply(endpoint_slice(host.label, 1 - down, down))

    def make_drain(self, which: Drain) -> None:
        self._client.apply(_drain(which))

    def delete_drain(self, which: Drain) -> None:
        self._client.delete(_drain(which))

    def lift_drain(self, which: Drain, drain_id: str) -> None:
        self._client.apply(drain(f"lift-{which.number}", lift=[drain_id]))


def _drain(which: Drain) -> Object:
    spec = {"site": which.site, "lastResort": which.last_resort, "reason": str(which)}
    return drain(f"drain-{which.number}", **spec)


def _strategy(host: Host) -> Object:
    failover = {"type": "failover", "tiers": [[site] for site in host.order]}
    exclusive = {"exclusive": {"promotion": "Majority"}, "dnsTtlSeconds": EXCLUSIVE_TTL}
    return {
        "failover": failover,
        "exclusive": failover | exclusive,
        "all": {"type": "roundRobin"},
        "weighted": {"type": "roundRobin", "weight": dict(zip(host.order, (2, 1, 0), strict=True))},
    }[host.strategy]
