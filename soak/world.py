"""Three API servers, six replicas and their ingresses, on which the steps are carried out."""

import base64
import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from soak.disk import keep_mounts_private
from soak.model import Model
from soak.objects import Objects
from soak.pods import Pods
from soak.script import EXCLUSIVE, HOSTS, REPLICAS, SITES, SURVIVOR, ZONE, Step, replicas_of
from tests.lab.ingress import Ingresses
from tests.lab.kubeclient import reference
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.replica import LOOPBACK, Replica, gslbdns
from tests.lab.waiting import wait_for


class World(ExitStack):
    def __init__(self, folder: Path, seed: int) -> None:
        super().__init__()
        self._folder, self._chance = folder, random.Random(seed)
        self._freezers = {site: ExitStack() for site in SITES}

    def start(self) -> None:
        keep_mounts_private()
        self.enter_context(private_network())
        self._ingresses = self.enter_context(Ingresses())
        self._clusters = {site: Cluster(self._folder / "api", site) for site in SITES}
        self._objects = {site: Objects(cluster) for site, cluster in self._clusters.items()}
        for cluster in self._clusters.values():
            self.callback(cluster.close)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Cluster.start, self._clusters.values()))
            list(pool.map(Objects.deploy, self._objects.values()))
        keys = self._folder / "keys"
        gslbdns("dnssec", "init", "--out", keys, ZONE)
        config = {
            site: {
                "source": {"kubernetes": {"kubeconfig": str(cluster.kubeconfig)}},
                "zones": [{"name": ZONE, "dnssec": {"keys": str(keys)}}],
                "probes": {"allow": LOOPBACK},
            }
            for site, cluster in self._clusters.items()
        }
        self.pods = self.enter_context(Pods(self._folder, config))
        self.pods.create()
        for freezer in self._freezers.values():
            self.enter_context(freezer)
        self.pods.start(set(REPLICAS))
        for cluster in self._clusters.values():
            wait_for(lambda c=cluster: _has_stored_hosts(c), "the hosts ConfigMap", timeout=120)
        for replica in (self.pods[name].replica for name in REPLICAS):
            replica.wait_until(lambda r=replica: _is_whole(r), "all sites and the first election")
        self.keys = self.pods[SURVIVOR].replica.ask(ZONE, "DNSKEY").answer[0]

    @property
    def survivors_api_port(self) -> int:
        return self._clusters[REPLICAS[SURVIVOR]].port

    def carry_out(self, step: Step, model: Model) -> None:
        """The model has taken the step already, and says which pods and routes work now."""
        self._set_ingresses(model)
        self._change_api(step, model)
        self._change_pods(step, model)
        # After every step, since a save that was under way has freed the old file's blocks.
        for name in replicas_of(*model.full):
            self.pods[name].disk.fill()

    def _change_api(self, step: Step, model: Model) -> None:
        site = step.site
        match step.action:
            case "flip-pods":
                self._objects[site].set_pods(step.hosts, model.unready[site])
            case "stop-api":
                self._clusters[site].stop()
            case "start-api":
                self._clusters[site].start()
            case "drain" if step.drain:
                self._objects[site].make_drain(step.drain)
            case "undrain" if step.drain and step.drain.maker == site:
                self._objects[site].delete_drain(step.drain)
            case "undrain" if step.drain:
                replica = self.pods[min(step.replicas - model.dead)].replica
                ids = {each["reason"]: each["id"] for each in replica.system("drains")["drains"]}
                self._objects[site].lift_drain(step.drain, ids[str(step.drain)])

    def _change_pods(self, step: Step, model: Model) -> None:
        site, pods = step.site, self.pods
        match step.action:
            case "kill" | "kill-replica" | "lose" | "lose-behind-balancer":
                pods.kill(step.replicas)
            case "start" | "start-replica":
                pods.start(step.replicas)
            case "replace":
                pods.replace(step.replica, disk_full=site in model.full)
            case "freeze":
                for name in step.replicas - model.dead:
                    self._freezers[site].enter_context(pods[name].replica.frozen())
            case "thaw":
                self._freezers[site].close()
            case "cut":
                pods.cut(site, step.peer)
            case "mend":
                pods.mend(site, step.peer)
            case "free-disk":
                for name in step.replicas:
                    pods[name].disk.free()
            case "corrupt":
                for name in sorted(step.replicas):
                    pods[name].disk.corrupt(self._chance)

    def _set_ingresses(self, model: Model) -> None:
        dark = {SITES[site]: reply for site, reply in model.dark.items()}
        self._ingresses.silent = {each for each, reply in dark.items() if reply == "timeout"}
        self._ingresses.unrouted = {each: int(r) for each, r in dark.items() if r != "timeout"}
        self._ingresses.failing = {
            (address, host.name)
            for site, address in SITES.items()
            for host in model.unready[site] | model.unrouted[site]
        }


def _has_stored_hosts(cluster: Cluster) -> bool:
    stored = cluster.client.get(reference("v1", "ConfigMap", "gslbdns-hosts-default", "gslbdns"))
    files = (stored or {}).get("binaryData", {}).values()
    text = b"".join(gzip.decompress(base64.b64decode(file)) for file in files).decode()
    return all(word in text for word in (*SITES.values(), *(host.label for host in HOSTS)))


def _is_whole(replica: Replica) -> bool:
    rows = replica.system("hosts")["items"]
    healthy = sum(site["health"] == "Healthy" for row in rows for site in row["sites"])
    elected = all(replica.answer(host.name) != "SERVFAIL" for host in EXCLUSIVE)
    return elected and healthy == len(HOSTS) * len(SITES)
