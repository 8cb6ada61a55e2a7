"""How soon 1,000 Gslbs have their status, at what write rate, and whether queries go on.

A replica starts against a real kube-apiserver that already holds the Gslbs. Writes are counted in
the server's audit log, while the replica is asked for the hosts in turn. Then a second one joins,
the first is killed and a Gslb is edited, and the second is asked until that status is current.
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

import dns.exception

from benchmarks.figures import Figure
from gslbdns.config.controller import ControllerConfig
from tests.controller.plane import CRDS, HOME, Plane
from tests.lab import objects
from tests.lab.kubeclient import reference
from tests.lab.replica import ZONE, Replica
from tests.lab.waiting import wait_for

GSLBS = 1000
ADDRESS = "127.0.1.1"
QUIET_RENEWALS = 6
"""The Lease is renewed every 2 s, so the first and the last of these are 10 s apart."""


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, Plane(Path(folder)) as plane:
        plane.start(CRDS)
        plane.apply(objects.service("web"), objects.endpoint_slice("web"))
        for number in range(GSLBS):
            ingress = objects.ingress(f"a{number}", _host(number), [ADDRESS], services=["web"])
            plane.apply(ingress, objects.gslb(f"a{number}"))
        began = time.monotonic()
        with plane.replica() as leader:
            asked = lost = 0
            while len({name for kind, name in plane.writes() if kind == "gslbs"}) < GSLBS:
                if time.monotonic() - began > 300:
                    raise TimeoutError(leader.log())
                asked, lost = asked + 50, lost + _losses(leader, range(asked, asked + 50))
            sent = len(plane.writes())
            wait_for(lambda: len(plane.audit("ResponseComplete")) >= sent, "the last write to end")
            took = time.monotonic() - began
            statuses = [gslb["status"] for gslb in plane.client.list(objects.OURS, "Gslb")]
            assert all(status["serving"] == "eu" for status in statuses)
            writes = [write for write in plane.audit() if write["objectRef"]["resource"] == "gslbs"]
            seconds = Counter(write["requestReceivedTimestamp"][:19] for write in writes)
            with plane.replica() as follower:
                resolver = reference(objects.OURS, "GslbResolver", "default", HOME)
                plane.until(resolver, lambda found: found["status"]["readyReplicas"] == 2)
                quiet = len(plane.writes_during_renewals(QUIET_RENEWALS))
                resumed, lost_meanwhile = _kill(plane, leader, follower)
    rate = ControllerConfig().writes_per_second
    return [
        Figure("From start until 1,000 Gslbs have their status", took, "s", at_most=60),
        Figure("Status writes for them", len(writes), "writes", at_most=GSLBS * 1.1),
        Figure(
            "Status writes in the busiest second",
            max(seconds.values()),
            "writes",
            at_most=rate * 1.3,
        ),
        Figure("Queries asked meanwhile", asked, "queries", at_least=1),
        Figure("Queries lost meanwhile", lost, "queries", at_most=0),
        Figure("Writes in 10 quiet seconds, heartbeats aside", quiet, "writes", at_most=0),
        Figure("From killing the leader until status resumes", resumed, "s", at_most=20),
        Figure("Queries that the other replica lost", lost_meanwhile, "queries", at_most=0),
    ]


def _kill(plane: Plane, leader: Replica, follower: Replica) -> tuple[float, int]:
    assert plane.leader() == leader.folder.name
    began, lost, gslb = time.monotonic(), 0, objects.gslb("a0")
    leader.kill()
    plane.client.patch(gslb, {"spec": {"strategy": {"dnsTtlSeconds": 5}}})
    while plane.client.get(gslb)["status"]["observedGeneration"] < 2:
        if time.monotonic() - began > 120:
            raise TimeoutError(follower.log())
        lost += _losses(follower, range(20))
    return time.monotonic() - began, lost


def _host(number: int) -> str:
    return f"a{number % GSLBS}.{ZONE}"


def _losses(replica: Replica, numbers: range) -> int:
    """Asks about 200 times a second, which leaves the processor to the API server."""
    lost = 0
    for number in numbers:
        try:
            lost += replica.answer(_host(number), timeout=1) != {ADDRESS}
        except dns.exception.Timeout:
            lost += 1
        time.sleep(0.005)
    return lost
