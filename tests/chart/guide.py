"""Three empty clusters, a parent zone, and a shell in which to follow the guides."""

import os
import re
import shutil
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.chart.helm import CHART
from tests.chart.node import IMAGES, Node
from tests.lab.dnsworld import dns_world
from tests.lab.ingress import Ingresses
from tests.lab.kubernetes import Cluster
from tests.lab.objects import application
from tests.lab.processes import run
from tests.lab.programs import ROOT, search_path

HOST = "web.cloud.example.com"
DNS = {"eu": "192.0.2.1", "us": "192.0.2.2", "za": "192.0.2.3"}
FLEET = {"eu": "192.0.2.11", "us": "192.0.2.12", "za": "192.0.2.13"}
SITE = {"eu": "203.0.113.1", "us": "203.0.113.2", "za": "203.0.113.3"}
QUICKER = {"minReadySeconds": 0, "shutdownSeconds": 3}


def blocks(name):
    page = (ROOT / f"docs/guides/{name}.md").read_text()
    return re.findall(r"```sh\n(.*?)```", page, re.DOTALL)


class Guide:
    def __init__(self, folder, world, nodes):
        self.world, self.nodes = world, nodes
        self._folder = folder
        self._env = {
            "KUBECONFIG": str(_merged_kubeconfig(folder, nodes)),
            "HOME": str(folder),
            "REGISTRY": "registry.example.com",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{search_path()}",
        }
        values = shutil.copytree(CHART, folder / "charts/gslbdns") / "values.yaml"
        values.write_text(yaml.safe_dump(yaml.safe_load(values.read_text()) | QUICKER))

    def run(self, block):
        return run("bash", "-euc", block, cwd=self._folder, env=self._env, timeout=600).stdout

    def delegate(self, printed):
        """Do the part of the team that runs the parent zone."""
        lines = re.findall(r"(?m)^(\S+ \d+) IN (.*)$", printed)
        self.world.parent.update("example.com", add=[" ".join(line) for line in lines])


@contextmanager
def empty_clusters(folder, *, images=IMAGES, signed=False):
    """Each has the Ingress `web`, with healthy pods behind it. `signed` signs the parent zone."""
    with dns_world(folder / "dns", signed=signed) as world, Ingresses(), ExitStack() as stack:
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")  # This network's own.
        world.network.add(*DNS.values(), *FLEET.values(), *SITE.values())
        clusters = [Cluster(folder, tag, flags=["--bind-address=0.0.0.0"]) for tag in DNS]
        for cluster in clusters:
            stack.callback(cluster.close)
            cluster.start(wait=False)
        nodes = {}
        for tag, cluster in zip(DNS, clusters, strict=True):
            cluster.start()
            cluster.start_controller_manager()
            for obj in application("web", HOST, [SITE[tag]])[1:]:
                cluster.client.apply(obj)
            addresses = {"gslbdns-dns": DNS[tag], "gslbdns-fleet": FLEET[tag]}
            nodes[tag] = stack.enter_context(Node(cluster, addresses, images))
        yield Guide(folder, world, nodes)


def _merged_kubeconfig(folder, nodes):
    merged = {"apiVersion": "v1", "kind": "Config", "clusters": [], "contexts": [], "users": []}
    for tag, node in nodes.items():
        config = yaml.safe_load(node.cluster.kubeconfig.read_text())
        config["users"][0]["name"] = config["contexts"][0]["context"]["user"] = tag
        for key in ("clusters", "contexts", "users"):
            merged[key] += config[key]
    path = folder / "kubeconfig"
    path.write_text(yaml.safe_dump(merged))
    return path
