"""Dead leaders, a lost API server, and permissions and CRDs that are missing."""

import contextlib

import pytest

from tests.controller.plane import CRDS, HOME, embedding, ingress_of
from tests.lab import objects
from tests.lab.kubeclient import load_manifests, reference
from tests.lab.proxy import Proxy
from tests.lab.replica import Fleet
from tests.lab.waiting import wait_for
from tests.persistence.stored import StoredConfigMaps

HERE, THERE = "127.0.1.1", "127.0.2.1"
QUICK = {"leaseSeconds": 3, "heartbeatSeconds": 1}
LATE_CRD = CRDS / "clusterinformation.gslbdns.io_resolverinfos.yaml"


@pytest.fixture(scope="module")
def plane(bare_plane):
    bare_plane.start(*(path for path in CRDS.glob("*.yaml") if path != LATE_CRD))
    return bare_plane


@pytest.fixture
def complete(plane):
    plane.client.install_crds(LATE_CRD)


def faults(replica):
    return str(replica.faults())


def test_what_is_missing_is_named_once_and_never_touches_the_answers(plane, app):
    plane.client.delete(*load_manifests(LATE_CRD))
    plane.until_gone(*load_manifests(LATE_CRD))
    plane.grant("controller", without="gslbs/status")
    gslbs = [
        plane.apply(*objects.application(name, f"{name}.{app.host}", [HERE], app.namespace))[0]
        for name in ("a", "b")
    ]
    with plane.replica(controller=QUICK) as replica:
        replica.wait_until(lambda: "CRD is not installed" in faults(replica))
        plane.client.install_crds(LATE_CRD)
        [fault] = wait_for(lambda: [f for i in plane.infos() for f in i["info"]["faults"]])
        assert "gslbs/status" in fault["remedy"]
        assert replica.answer(f"a.{app.host}") == {HERE}
        plane.grant("controller")
        for gslb in gslbs:
            plane.until_reason(gslb, "Serving")
        replica.wait_until(lambda: faults(replica) == "[]")
        lines = replica.log().splitlines()
    assert sum("gslbs/status" in line for line in lines) == 1
    assert sum("CRD is not installed" in line for line in lines) == 1
    assert plane.infos() == []
    assert plane.leader() == ""


def test_a_replica_that_may_not_read_says_so_and_writes_nothing_else(plane, complete):
    plane.grant("reader", without="endpointslices")
    since, replica = len(plane.writes()), plane.replica(controller=QUICK)
    with contextlib.ExitStack() as stack:
        stack.callback(plane.grant, "reader")
        stack.callback(replica.stop)
        replica.start(ready=False)
        [info] = wait_for(lambda: [i["info"] for i in plane.infos() if i["info"]["faults"]])
        assert "endpointslices" in str(info["faults"])
        assert not info["synced"]
        replica.wait_until(lambda: "endpointslices" in replica.log())
        assert {kind for kind, _ in plane.writes()[since:]} == {"resolverinfos"}


def test_killing_the_leader_loses_no_query_and_rewrites_nothing(plane, complete, app):
    gslb = embedding("web", app.host, app.namespace)
    opted = objects.ingress("opted", f"o.{app.host}", [HERE], app.namespace, services=["web"])
    opted["metadata"]["labels"] = {"gslb": "true"}
    plane.apply(gslb, opted, objects.service("web", app.namespace))
    plane.apply(objects.endpoint_slice("web", namespace=app.namespace))
    resolver = reference(objects.OURS, "GslbResolver", "default", HOME)
    with plane.replica(controller=QUICK) as first:
        plane.give_address(ingress_of(gslb), HERE)
        with plane.replica(controller=QUICK) as second:
            for each in (gslb, objects.gslb("opted", app.namespace)):
                plane.until_reason(each, "Serving")
            plane.until(resolver, lambda found: found["status"]["readyReplicas"] == 2)
            StoredConfigMaps(plane.client, HOME).until_hosts("eu", app.host, f"o.{app.host}")
            assert plane.writes_during_renewals(3) == []
            assert plane.leader() == first.folder.name

            since = len(plane.writes())
            first.kill()

            def has_taken_over():
                assert second.answer(app.host) == {HERE}
                return [info["info"]["replica"] for info in plane.infos()] == [second.folder.name]

            wait_for(has_taken_over, "the dead replica's ResolverInfo to be collected")
            plane.until(resolver, lambda found: found["status"]["readyReplicas"] == 1)
            assert set(plane.writes_during_renewals(2, since)) == {("gslbresolvers", "default")}
            plane.apply(objects.endpoint_slice("web", 0, 1, app.namespace))
            plane.until_reason(gslb, "NoHealthySite")


@pytest.fixture
def link(plane, monkeypatch):
    """The replicas' way to the API server."""
    user = {"token": plane.cluster.service_account_token("gslbdns", HOME)}
    with Proxy(plane.cluster.port) as proxy:
        kubeconfig = plane.cluster.write_kubeconfig(user, server=f"https://{proxy.address}")
        monkeypatch.setattr(plane, "kubeconfig", kubeconfig)
        yield proxy


def test_answers_outlast_the_api_server_and_a_deletion_in_the_gap_is_noticed(
    plane, complete, app, link
):
    kept, *_ = plane.apply(*objects.application("kept", app.host, [HERE], app.namespace))
    gone, *_ = plane.apply(*objects.application("gone", f"x.{app.host}", [HERE], app.namespace))
    with plane.replica(controller=QUICK) as replica:
        plane.until_reason(kept, "Serving")
        plane.cluster.compact()
        plane.cluster.stop()

        def is_stale():
            assert replica.answer(app.host) == {HERE}
            return replica.system("info")["stale"]

        wait_for(is_stale)
        link.cut()
        plane.cluster.start()
        plane.client.delete(gone)
        plane.cluster.compact()
        link.mend()

        def has_noticed():
            assert replica.answer(app.host) == {HERE}
            return replica.answer(f"x.{app.host}") == "NXDOMAIN"

        wait_for(has_noticed)
        plane.give_address(ingress_of(kept), THERE)
        plane.until(kept, lambda found: found["status"]["healthyRecords"] == {app.host: [THERE]})


def test_status_shows_the_fleet_and_where_it_disagrees(plane, complete, app, tmp_path):
    gslb, *_ = plane.apply(*objects.application("web", app.host, [HERE], app.namespace))
    eu = {"source": {"kubernetes": {"kubeconfig": str(plane.kubeconfig)}}, "controller": QUICK}
    fleet = Fleet(tmp_path, ("eu", "us"), each={"eu": eu})
    strategy = {"type": "roundRobin", "dnsTtlSeconds": 5}
    fleet["us"].write("web", *objects.application("web", app.host, [THERE], strategy=strategy))
    with fleet:
        status = plane.until_reason(gslb, "ClustersDisagree", "Degraded")
        assert (status["serving"], status["healthyRecords"]) == ("eu,us", {app.host: [HERE, THERE]})
        resolver = reference(objects.OURS, "GslbResolver", "default", HOME)
        plane.until(
            resolver, lambda it: it["status"]["peers"] == [{"cluster": "us", "heard": True}]
        )
