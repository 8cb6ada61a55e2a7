"""What an idle replica costs in a full mesh of ten clusters, each with the same 1,000 hosts.

All ten are real `gslbdns serve` processes, and each dials every other. The measured one follows a
real API server, with its controller and saved state on. The other nine read directories.
"""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.large.api import Api
from benchmarks.large.layout import ADDRESS, MEASURED, PRIMARY, TAGS, application, host, names
from benchmarks.large.usage import await_calm, percent_of_a_core
from benchmarks.options import HOSTS
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.objects import OURS
from tests.lab.programs import ROOT
from tests.lab.replica import LOOPBACK, Fleet
from tests.lab.waiting import wait_for

SECONDS = 30


def run() -> Iterator[Figure]:
    apps = names(HOSTS or 1000)
    with tempfile.TemporaryDirectory() as name, private_network(), Cluster(Path(name)) as cluster:
        cluster.client.install_crds(ROOT / "config" / "crds")
        cluster.client.namespace("gslbdns")
        Api(cluster).create(apps)
        own = {
            "source": {"kubernetes": {"kubeconfig": str(cluster.kubeconfig)}},
            "controller": {"writesPerSecond": 1000},
        }
        settings = {"probes": {"allow": LOOPBACK}, "stateDirectory": "state"}
        fleet = Fleet(Path(name), TAGS, each={MEASURED: own}, **settings)
        others = [replica for replica in fleet if replica.cluster != MEASURED]
        for replica in others:
            replica.write("apps", *(o for app in apps for o in application(app, replica.cluster)))

        def is_settled() -> bool:
            peers = [peer for replica in fleet for peer in replica.peers().values()]
            statuses = [gslb.get("status", {}) for gslb in cluster.client.list(OURS, "Gslb")]
            linked = all(peer.get("linked") and peer.get("hosts") == len(apps) for peer in peers)
            return linked and all(status.get("serving") == PRIMARY for status in statuses)

        with fleet:
            wait_for(is_settled, timeout=300, interval=2)
            fleet.expect(host(apps[-1]), {ADDRESS[PRIMARY]})
            await_calm(fleet[MEASURED])
            measured, *rest = percent_of_a_core([fleet[MEASURED], *others], SECONDS)
            assert is_settled()
        beside = f"those that read directories: {statistics.median(rest):.1f}"
        yield Figure(f"{len(apps):,} hosts: idle", measured, "% of a core", None, 2, beside)
