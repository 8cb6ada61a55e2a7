"""us has an API server and a controller, and each of its pods starts with no saved state."""

import shutil

import pytest

from gslbdns.model.keys import ClaimKey, parse_key
from tests.controller.plane import CRDS, HOME, Plane
from tests.lab import objects
from tests.lab.replica import ZONE, Fleet
from tests.persistence.stored import StoredConfigMaps

EU, US, WILDCARD = "127.0.1.1", "127.0.2.1", "127.0.2.2"
MANUAL, DRAINED, ABANDONED = (f"{name}.{ZONE}" for name in ("manual", "drained", "abandoned"))
EU_ONLY, EU_TEXT = f"eu-only.apps.{ZONE}", f"text.apps.{ZONE}"
FAILOVER = {"type": "failover", "primaryGeoTag": "eu"}
STRATEGIES = {
    MANUAL: FAILOVER | {"failback": {"mode": "Manual"}},
    DRAINED: FAILOVER,
    ABANDONED: FAILOVER,
}


def applications(address):
    return [
        obj
        for host, strategy in STRATEGIES.items()
        for obj in objects.application(host.partition(".")[0], host, [address], strategy=strategy)
    ]


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with Plane(tmp_path_factory.mktemp("plane")) as plane:
        plane.start(CRDS)
        plane.apply(*applications(US), *objects.application("any", f"*.apps.{ZONE}", [WILDCARD]))
        yield plane


@pytest.fixture(scope="module")
def config_maps(plane):
    return StoredConfigMaps(plane.client, HOME)


@pytest.fixture(scope="module")
def fleet(plane, tmp_path_factory):
    source = {"kubernetes": {"kubeconfig": str(plane.kubeconfig)}}
    us = {"source": source, "controller": {"leaseSeconds": 3}}
    folder = tmp_path_factory.mktemp("fleet")
    fleet = Fleet(folder, ("eu", "us"), each={"us": us}, stateDirectory="state")
    fleet["eu"].write("applications", *applications(EU))
    fleet["eu"].write("own", *objects.application("eu-only", EU_ONLY, [EU]))
    fleet["eu"].write("text", objects.dns_endpoint("text", (EU_TEXT, "TXT", "hello")))
    with fleet:
        yield fleet


def delete_pod(replica):
    replica.kill()
    shutil.rmtree(replica.folder / "state", ignore_errors=True)


def start(*replicas):
    for replica in replicas:
        replica.start(ready=False)
    for replica in replicas:
        replica.wait_ready()


def is_healthy(replica, host, site):
    [row] = [row for row in replica.system("hosts")["items"] if row["host"] == host]
    return any(each["name"] == site and each["health"] == "Healthy" for each in row["sites"])


def test_a_drain_lifted_from_another_cluster_stays_lifted(plane, fleet, config_maps):
    eu, us = fleet
    [drain] = plane.apply(objects.drain("patching", site="eu", host=DRAINED))
    fleet.expect(DRAINED, {US})
    drain_id = plane.until(drain, lambda found: found["status"]["id"])["status"]["id"]
    eu.write("lift", objects.drain("lift", lift=[drain_id]))
    fleet.expect(DRAINED, {EU})
    config_maps.until_state("us", parse_key(f"drain/us/{HOME}/patching"), "lifted")

    delete_pod(eu)
    delete_pod(us)
    eu.remove("lift")
    start(eu, us)
    for replica in fleet:
        replica.wait_until(lambda r=replica: r.metric("gslbdns_complete"), "both reports")
    fleet.expect(DRAINED, {EU})
    assert [replica.system("drains")["drains"] for replica in fleet] == [[], []]


class TestTheSurvivorsPodIsReplacedWhileThePrimaryIsDead:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def outage(cls, fleet, config_maps):
        eu, us = fleet
        fleet.expect(MANUAL, {EU})
        eu.write("drain", objects.drain("rewiring", site="us", host=ABANDONED))
        config_maps.until_state("us", parse_key(f"drain/eu/{HOME}/rewiring"), "active")
        config_maps.until_hosts("eu", EU_ONLY)
        delete_pod(eu)
        us.expect(MANUAL, {US})
        config_maps.until_state("us", parse_key(f"hold/{MANUAL}/eu"), "provisional")
        delete_pod(us)
        start(us)

    def test_no_wildcard_answers_for_the_dead_clusters_names(self, fleet):
        us = fleet["us"]
        assert us.answer(EU_ONLY) == "SERVFAIL"
        assert (us.answer(EU_TEXT, "TXT"), us.answer(EU_TEXT)) == ({'"hello"'}, set())
        us.expect(f"other.apps.{ZONE}", {WILDCARD})

    def test_a_drain_that_the_dead_cluster_made_stands(self, fleet):
        us = fleet["us"]
        us.wait_until(lambda: is_healthy(us, ABANDONED, "us"))
        assert us.answer(ABANDONED) == "SERVFAIL"

    def test_the_new_pod_keeps_the_dead_clusters_hosts_stored(self, plane, config_maps):
        plane.apply(*objects.application("new", f"new.{ZONE}", [US]))
        config_maps.until_hosts("us", f"new.{ZONE}")
        assert config_maps.entries("eu")[ClaimKey(EU_ONLY)].site.addresses == (EU,)

    def test_manual_failback_waits_when_the_primary_returns(self, fleet):
        start(fleet["eu"])
        for replica in fleet:
            replica.wait_until(lambda r=replica: is_healthy(r, MANUAL, "eu"))
            replica.expect(DRAINED, {EU})
            assert replica.answer(MANUAL) == {US}


def test_a_peer_that_leaves_the_config_leaves_the_config_map(fleet, config_maps):
    us = fleet["us"]
    config_maps.until_hosts("eu", EU_ONLY)
    us.configure(fleet=us.config["fleet"] | {"peers": {}})
    us.wait_until(lambda: not config_maps.entries("eu"), "eu's hosts to go")
    assert ClaimKey(MANUAL) in config_maps.entries("us")
