"""k8gb's published manifests in three real clusters, asked for through a real Unbound."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import dns.rcode
import pytest

from tests.controller.plane import CRDS, Plane, ingress_of
from tests.lab.corpus import corpus
from tests.lab.dnsworld import Server, dns_world
from tests.lab.ingress import Ingresses
from tests.lab.kubeclient import load_manifests
from tests.lab.objects import application, service
from tests.lab.ports import free_port
from tests.lab.replica import LOOPBACK, ZONE, Fleet, Replica
from tests.lab.waiting import wait_for
from tests.scenarios.live_fleet import PROBE, SITES

NAMESERVERS = {"eu": "192.0.2.1", "us": "192.0.2.2", "ap": "192.0.2.3"}
NAMESPACE, BACKEND = "test-gslb", "frontend-podinfo"
MANIFESTS = ("namespace_ingress.yaml", "*_failover_ingress.yaml", "*_roundrobin_ingress.yaml")
FAILOVER, ROUND_ROBIN = f"failover.{ZONE}", f"roundrobin.{ZONE}"
EU, US, AP = SITES.values()


@dataclass
class PublishedFleet:
    planes: dict[str, Plane]
    pods: dict[str, list[dict]]
    fleet: Fleet
    ingresses: Ingresses
    unbound: Server

    def set_ready(self, tag, *readiness):
        for pod, ready in zip(self.pods[tag], readiness, strict=True):
            self.planes[tag].cluster.pods.set_ready(pod, ready)

    def expect(self, host, addresses):
        self.fleet.expect(host, addresses)
        wait_for(lambda: self.unbound.addresses(host) == addresses, f"Unbound to give {addresses}")


def published():
    paths = [path for name in MANIFESTS for path in corpus("k8gb", "deploy").glob(name)]
    assert len(paths) == len(MANIFESTS)
    return [obj for path in paths for obj in load_manifests(path)]


def deploy(plane):
    """Returns the application's two pods."""
    plane.start(CRDS, corpus("k8gb", "crds"))
    plane.cluster.start_controller_manager()
    plane.apply(*published(), service(BACKEND, NAMESPACE, selector={"app": BACKEND}))
    return [plane.cluster.pods.create(f"web-{n}", NAMESPACE, {"app": BACKEND}) for n in (1, 2)]


@pytest.fixture(scope="module")
def started_fleet(tmp_path_factory):
    gslbs = [obj for obj in published() if obj["kind"] == "Gslb"]
    with ExitStack() as stack:
        world = stack.enter_context(dns_world(tmp_path_factory.mktemp("world")))
        world.delegate(ZONE, {f"gslb-ns-{t}-{ZONE}": [a] for t, a in NAMESERVERS.items()})
        ingresses = stack.enter_context(Ingresses())
        planes = {tag: stack.enter_context(Plane(tmp_path_factory.mktemp(tag))) for tag in SITES}
        with ThreadPoolExecutor() as pool:
            pods = dict(zip(planes, pool.map(deploy, planes.values()), strict=True))
        each = {
            tag: {
                "source": {"kubernetes": {"kubeconfig": str(planes[tag].kubeconfig)}},
                "listen": {"dns": f"{address}:53"},
                "nameserver": {"addresses": [address]},
                "env": {"POD_NAME": "first"},
            }
            for tag, address in NAMESERVERS.items()
        }
        zones = [{"name": ZONE, "parent": "example.com"}]
        folder = tmp_path_factory.mktemp("fleet")
        fleet = Fleet(folder, tuple(SITES), each=each, zones=zones, probes={"allow": LOOPBACK})
        stack.enter_context(fleet)
        # gslbdns makes each Gslb's Ingress. Giving it an address is an ingress controller's part.
        for tag, plane in planes.items():
            for gslb in gslbs:
                plane.give_address(ingress_of(gslb), SITES[tag])
        unbound = world.unbound(settings=["cache-max-ttl: 1"])
        yield PublishedFleet(planes, pods, fleet, ingresses, unbound)


@pytest.fixture
def app_fleet(started_fleet):
    for tag in SITES:
        started_fleet.set_ready(tag, True, True)
    started_fleet.fleet.expect(ROUND_ROBIN, {EU, US, AP})
    started_fleet.fleet.expect(FAILOVER, {EU})
    return started_fleet


def test_when_the_primarys_pods_turn_unready_all_three_nameservers_change(app_fleet):
    app_fleet.expect(FAILOVER, {EU})
    app_fleet.expect(ROUND_ROBIN, {EU, US, AP})

    app_fleet.set_ready("eu", False, True)
    for replica in app_fleet.fleet:
        replica.wait_until(lambda r=replica: _endpoints(r, "eu") == 1, "one pod in eu")
        assert replica.answer(FAILOVER) == {EU}

    app_fleet.set_ready("eu", False, False)
    app_fleet.expect(FAILOVER, {US, AP})
    app_fleet.expect(ROUND_ROBIN, {US, AP})

    app_fleet.set_ready("eu", True, False)
    app_fleet.expect(FAILOVER, {EU})


def _endpoints(replica, tag):
    sites = replica.system(f"hosts/{FAILOVER}")["sites"]
    return {site["name"]: site["endpoints"] for site in sites}[tag]


def test_a_resolver_sees_the_parents_nameservers_and_only_true_absences(app_fleet):
    names = {str(record) for record in app_fleet.unbound.ask(ZONE, "NS").answer[0]}
    assert {name.lower() for name in names} == {f"gslb-ns-{tag}-{ZONE}." for tag in SITES}
    assert app_fleet.unbound.ask(f"absent.{ZONE}").rcode() == dns.rcode.NXDOMAIN
    # Its Service exists nowhere, so it fails open.
    app_fleet.expect(f"notfound.{ZONE}", {EU, US, AP})


def test_a_second_replica_carries_its_cluster_when_the_first_dies(app_fleet, tmp_path):
    fleet, first = app_fleet.fleet, app_fleet.fleet["eu"]
    listen = {"dns": f"127.0.0.1:{free_port()}", "http": f"127.0.0.1:{free_port()}"}
    config = first.config | {"listen": listen | {"fleet": f"127.0.0.1:{free_port()}"}}
    with Replica(tmp_path, env={"POD_NAME": "second"}, **config) as second:
        second.expect(FAILOVER, {EU})
        for tag in "us", "ap":
            fleet[tag].wait_until(lambda t=tag: _synced_replicas(fleet[t], "eu") == 2, "both")
        first.kill()
        try:
            # The ingress still answers, so only the second replica can bring this news.
            for ready, addresses in (False, {US, AP}), (True, {EU}):
                app_fleet.set_ready("eu", ready, ready)
                second.expect(FAILOVER, addresses)
                fleet.expect(FAILOVER, addresses)
        finally:
            first.start()
        app_fleet.set_ready("eu", False, False)
        second.expect(FAILOVER, {US, AP})
        fleet.expect(FAILOVER, {US, AP})


def _synced_replicas(replica, tag):
    return sum(each["synced"] for each in replica.peers()[tag]["replicas"])


def test_losing_the_api_server_is_not_losing_the_pods(app_fleet):
    fleet, probed = app_fleet.fleet, f"probed.{ZONE}"
    strategy = {"type": "failover", "primaryGeoTag": "eu"}
    for tag in "eu", "us":
        objects = application("probed", probed, [SITES[tag]], strategy=strategy, probe=PROBE)
        app_fleet.planes[tag].apply(*objects)
    fleet.expect(probed, {EU})

    app_fleet.planes["eu"].cluster.stop()
    try:
        for tag in "us", "ap":
            fleet[tag].wait_until(lambda t=tag: fleet[t].peers()["eu"]["stale"], "eu to be stale")
        assert fleet["eu"].metric("gslbdns_source_stale") == 1
        assert [replica.answer(FAILOVER) for replica in fleet] == [{EU}] * 3

        app_fleet.ingresses.failing.add((EU, probed))
        fleet.expect(probed, {US})

        fleet["eu"].kill()
        fleet["eu"].start()
        assert [replica.answer(FAILOVER) for replica in fleet] == [{EU}] * 3
    finally:
        app_fleet.planes["eu"].cluster.start()
    app_fleet.set_ready("eu", False, False)
    app_fleet.expect(FAILOVER, {US, AP})
