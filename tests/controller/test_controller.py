"""A real replica, kube-apiserver and kube-controller-manager, with none of k8gb's CRDs."""

from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.controller.plane import CRDS, HOME, conditions, embedding, ingress_of
from tests.lab import objects
from tests.lab.kubeclient import load_manifests, reference
from tests.lab.programs import ROOT
from tests.lab.replica import ZONE
from tests.lab.waiting import wait_for
from tests.persistence.stored import StoredConfigMaps

HERE, THERE = "127.0.1.1", "127.0.2.1"
SETTINGS = {"leaseSeconds": 3, "resolvers": {"image": "registry.example/gslbdns:1"}}


@pytest.fixture(scope="module")
def plane(bare_plane):
    bare_plane.start(CRDS, roles=("reader", "controller", "resolvers"))
    bare_plane.cluster.start_controller_manager()
    return bare_plane


@pytest.fixture(scope="module", autouse=True)
def replica(plane):
    with plane.replica(controller=SETTINGS, nameserver={"addresses": ["127.0.0.53"]}) as replica:
        yield replica


def test_status_follows_a_pod_and_kubectl_prints_it(plane, app):
    gslb, ingress, *_ = objects.application("web", app.host, [HERE], app.namespace)
    plane.apply(gslb, ingress, objects.service("web", app.namespace, selector={"app": "web"}))
    pod = plane.cluster.pods.create("web", app.namespace, {"app": "web"})
    kubectl = plane.cluster.kubectl
    kubectl("wait", "-n", app.namespace, "gslb/web", "--for=condition=Ready", "--timeout=60s")
    row = kubectl("get", "gslb", "-n", app.namespace, "--no-headers").stdout.split()
    assert row[:6] == ["web", app.host, "roundRobin", "eu", "True", "Serving"]
    up = plane.until_reason(gslb, "Serving")
    assert {name: value for name, value in up.items() if name != "conditions"} == {
        "geoTag": "eu",
        "hosts": app.host,
        "serviceHealth": {app.host: "Healthy"},
        "healthyRecords": {app.host: [HERE]},
        "loadBalancer": {"exposedIps": [HERE]},
        "servers": [{"host": app.host, "services": [{"name": "web", "namespace": app.namespace}]}],
        "observedGeneration": 1,
        "resolver": "default",
        "serving": "eu",
    }

    plane.cluster.pods.set_ready(pod, False)
    down = plane.until_reason(gslb, "NoHealthySite")
    assert (down["serviceHealth"], down["healthyRecords"]) == ({app.host: "Unhealthy"}, {})
    assert down["serving"] == "eu (failed open)"
    assert conditions(down)["Accepted"] == conditions(up)["Accepted"]
    plane.until_event(gslb, "AllSitesDown")
    plane.cluster.pods.set_ready(pod, True)
    plane.until_event(gslb, "Recovered")


def test_conditions_lead_a_user_from_each_mistake_to_the_next(plane, app):
    gslb, ingress, service, endpoints = objects.application("web", app.host, [], app.namespace)
    plane.apply(gslb)
    plane.until_reason(gslb, "ReferenceNotFound")
    plane.apply(objects.ingress("web", "web.elsewhere.example", [], app.namespace))
    assert "add its zone" in str(plane.until_reason(gslb, "HostOutsideZones"))
    plane.apply(ingress, service)
    plane.until_reason(gslb, "NoAddress")
    plane.client.delete(service)
    plane.give_address(ingress, HERE)
    assert plane.until_reason(gslb, "BackendNotFound")["serviceHealth"] == {app.host: "NotFound"}
    plane.apply(service, endpoints)
    plane.until_reason(gslb, "Serving")
    rival = embedding("zz", app.host, app.namespace)
    plane.apply(rival)
    assert plane.until_reason(rival, "HostClaimedElsewhere")["healthyRecords"] == {}


def test_a_missing_geoip_database_degrades_a_gslb_that_stays_ready(plane, app):
    strategy = {"type": "geoip"}
    gslb, *_ = plane.apply(
        *objects.application("web", app.host, [HERE], app.namespace, strategy=strategy)
    )
    status = plane.until_reason(gslb, "Serving")
    degraded = conditions(status)["Degraded"]
    assert (degraded["status"], degraded["reason"]) == ("True", "GeoIPUnavailable")


def test_failing_over_and_back_are_events(plane, app):
    fields = {
        "strategy": {"type": "failover", "primaryGeoTag": "eu"},
        "targets": [{"name": "colo", "addresses": [THERE]}],
    }
    gslb, *rest = objects.application("web", app.host, [HERE], app.namespace, **fields)
    plane.apply(*rest, gslb)
    plane.until(gslb, lambda found: found["status"]["serving"] == "eu")
    plane.apply(objects.endpoint_slice("web", 0, 1, app.namespace))
    event = plane.until_event(gslb, "FailedOver")
    assert event["message"] == f"{app.host} moved from eu to colo: eu is NotReady"
    plane.until(gslb, lambda found: found["status"]["healthyRecords"] == {app.host: [THERE]})
    plane.apply(objects.endpoint_slice("web", 1, 0, app.namespace))
    assert plane.until_event(gslb, "FailedBack")["type"] == "Normal"


def test_an_embedded_ingress_is_made_repaired_changed_and_collected(plane, app, replica):
    gslb = embedding("web", app.host, app.namespace)
    gslb["spec"]["ingress"] |= {"backend": objects.backend("web"), "tls": [{"secretName": "s"}]}
    plane.apply(gslb)
    made = plane.until(ingress_of(gslb))
    assert made["spec"]["defaultBackend"] == objects.backend("web")
    assert made["metadata"]["labels"]["app.k8gb.io/managed-by"] == "gslb"
    plane.give_address(made, HERE)
    replica.expect(app.host, {HERE})

    drift = {"rules": [objects.rule("other.example", "other")]}
    plane.client.patch(made, {"spec": drift, "metadata": {"annotations": {"mine": "kept"}}})
    repaired = plane.until(made, lambda found: found["spec"] == made["spec"])
    assert repaired["metadata"]["annotations"]["mine"] == "kept"
    del gslb["spec"]["ingress"]["tls"]
    plane.apply(gslb)
    plane.until(made, lambda found: "tls" not in found["spec"])
    plane.client.delete(made)
    plane.until(made, lambda found: found["metadata"]["uid"] != made["metadata"]["uid"])
    plane.client.delete(gslb)
    plane.until_gone(made)


def test_a_user_s_ingress_is_never_taken_over(plane, app):
    theirs, gslb = plane.apply(
        objects.ingress("web", "theirs.example", [HERE], app.namespace),
        embedding("web", app.host, app.namespace),
    )
    plane.until_reason(gslb, "IngressNotOwned")
    plane.client.patch(gslb, {"spec": {"ingress": None, **objects.gslb("other")["spec"]}})
    plane.until_reason(gslb, "ReferenceNotFound")
    assert plane.client.get(theirs) == theirs


def test_an_ingress_stays_while_its_gslb_refers_to_it_and_then_goes(plane, app):
    gslb = embedding("web", app.host, app.namespace)
    plane.apply(gslb)
    made = plane.until(ingress_of(gslb))
    plane.apply(objects.gslb("web", app.namespace))
    plane.until(gslb, lambda found: found["status"]["observedGeneration"] == 2)
    assert plane.client.get(made) == made
    plane.client.patch(gslb, {"spec": {"resourceRef": {"name": "other"}}})
    plane.until_gone(made)


def test_an_ingress_that_the_api_refuses_is_a_condition(plane, app):
    gslb = embedding("web", app.host, app.namespace)
    gslb["spec"]["ingress"]["rules"][0]["http"]["paths"][0]["path"] = "no-slash"
    plane.apply(gslb)
    assert "absolute path" in str(plane.until_reason(gslb, "IngressRefused"))
    plane.apply(embedding("web", app.host, app.namespace))
    plane.until(ingress_of(gslb))


def test_an_ingress_opts_in_and_out(plane, app, replica):
    gslb, ingress, *backend = objects.application("web", app.host, [HERE], app.namespace)
    ingress["spec"]["rules"].append(objects.rule("web.elsewhere.example", "web"))
    ingress["metadata"]["labels"] = {"gslb": "true"}
    plane.apply(*backend, ingress)
    assert plane.until_reason(gslb, "Serving")["hosts"] == app.host
    assert plane.client.get(gslb)["spec"]["strategy"]["type"] == "roundRobin"

    def annotate(**values):
        annotations = {f"k8gb.io/{name.replace('_', '-')}": v for name, v in values.items()}
        plane.client.patch(ingress, {"metadata": {"annotations": annotations}})

    annotate(strategy="failover", primary_geotag="eu")
    plane.until(gslb, lambda found: found["spec"]["strategy"]["primaryGeoTag"] == "eu")
    annotate(strategy="failovr")
    assert "failovr" in str(plane.until_reason(gslb, "InvalidSpec"))
    assert plane.client.get(gslb)["spec"]["strategy"]["type"] == "failover"
    assert replica.answer(app.host) == {HERE}
    annotate(strategy=None, primary_geotag=None)
    plane.until(gslb, lambda found: "primaryGeoTag" not in found["spec"]["strategy"])
    plane.client.patch(ingress, {"metadata": {"labels": {"gslb": None}}})
    plane.until_gone(gslb)
    replica.expect(app.host, "NXDOMAIN")


def test_a_user_s_gslb_outranks_the_mark_and_outlives_it(plane, app):
    strategy = {"type": "failover", "primaryGeoTag": "eu"}
    gslb, ingress, *_ = plane.apply(
        *objects.application("web", app.host, [HERE], app.namespace, strategy=strategy)
    )
    for mark, address in (("true", THERE), (None, HERE)):
        plane.client.patch(ingress, {"metadata": {"labels": {"gslb": mark}}})
        plane.give_address(ingress, address)
        plane.until(gslb, lambda it, a=address: it["status"]["healthyRecords"][app.host] == [a])
    assert plane.client.get(gslb)["spec"] == gslb["spec"]


def test_a_gslb_applied_just_after_its_marked_ingress_is_the_user_s(plane, app, tmp_path):
    strategy = {"type": "failover", "primaryGeoTag": "eu"}
    gslb, ingress, *backend = objects.application(
        "web", app.host, [HERE], app.namespace, strategy=strategy
    )
    ingress["metadata"]["labels"] = {"gslb": "true"}
    plane.apply(*backend, ingress)
    made = plane.until(gslb)
    (tmp_path / "gslb.yaml").write_text(yaml.safe_dump(gslb))
    plane.cluster.kubectl("apply", "-f", tmp_path / "gslb.yaml")
    plane.until_reason(gslb, "Serving")
    plane.client.patch(ingress, {"metadata": {"labels": {"gslb": None}}})
    plane.give_address(ingress, THERE)
    kept = plane.until(gslb, lambda it: it["status"]["healthyRecords"][app.host] == [THERE])
    assert kept["metadata"]["uid"] == made["metadata"]["uid"]
    assert kept["spec"]["strategy"]["type"] == "failover"


def test_an_orphaned_ingress_outlives_a_later_gslb_of_its_name(plane, app):
    [gslb] = plane.apply(embedding("web", app.host, app.namespace))
    made = plane.until(ingress_of(gslb))
    plane.client.patch(gslb, {"spec": {"ingress": None, **objects.gslb("web")["spec"]}})
    plane.until(gslb, lambda found: found["status"]["observedGeneration"] == 2)
    plane.cluster.kubectl("delete", "gslb/web", "-n", app.namespace, "--cascade=orphan")
    [gslb] = plane.apply(objects.gslb("other", app.namespace, metadata={"name": "web"}))
    plane.until_reason(gslb, "ReferenceNotFound")
    assert ("ingresses", "web") not in plane.writes_during_renewals(1)
    assert plane.client.get(made)["metadata"]["uid"] == made["metadata"]["uid"]


def test_a_drain_shows_its_state_and_an_expired_lift_is_deleted(plane, app):
    [drain] = plane.apply(objects.drain("out", app.namespace, site="eu"))
    status = plane.until(drain, lambda found: found["status"]["state"] == "Active")["status"]
    later = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    [lift] = plane.apply(objects.drain("in", app.namespace, lift=[status["id"]], expires=later))
    plane.until(drain, lambda found: found["status"]["state"] == "Lifted")
    plane.client.patch(lift, {"spec": {"expires": "2020-01-01T00:00:00Z"}})
    plane.until_gone(lift)


def test_the_installation_and_its_replica_are_shown(plane, replica):
    resolver = reference(objects.OURS, "GslbResolver", "default", HOME)
    status = plane.until_reason(resolver, "Serving")
    assert (status["zones"], status["addresses"]) == ([ZONE], ["127.0.0.53"])
    assert status["readyReplicas"] == 1
    wait_for(
        lambda: (
            [(i["leader"], i["info"]) for i in plane.infos()] == [(True, replica.system("info"))]
        )
    )


def test_a_declared_resolver_starts_with_its_first_gslb_and_takes_its_status(plane, app, replica):
    [resolver] = plane.apply(*load_manifests(ROOT / "config" / "samples" / "gslbresolver.yaml"))
    name, host = "gslbdns-resolver-internal", "web.internal.example.com"
    deployment = reference("apps/v1", "Deployment", name, HOME)
    plane.until_reason(resolver, "NoGslb")
    assert plane.client.get(deployment) is None
    gslb, *_ = plane.apply(*objects.application("web", host, [HERE], app.namespace))
    assert plane.until_reason(gslb, "ResolverNotReady")["resolver"] == "internal"
    [container] = plane.until(deployment)["spec"]["template"]["spec"]["containers"]
    assert container["image"] == SETTINGS["resolvers"]["image"]
    service = reference("v1", "Service", name, HOME)
    plane.give_address(service, THERE)

    # There is no kubelet, so the test runs the pod's program, on loopback.
    config = yaml.safe_load(
        plane.until(reference("v1", "ConfigMap", name, HOME))["data"]["config.yaml"]
    )
    del config["listen"]
    with plane.replica(**config) as declared:
        declared.expect(host, {HERE})
        assert replica.answer(host) == "REFUSED"
        assert plane.until_reason(gslb, "Serving")["resolver"] == "internal"
        plane.until(resolver, lambda found: found["status"]["addresses"] == [THERE])
        plane.until_reason(resolver, "Serving")
        config_maps = StoredConfigMaps(plane.client, HOME, "internal")
        config_maps.until_hosts("eu", host)
        # The installed resolver gives up the Gslb's status a moment after it reports the other.
        plane.writes_during_renewals(3)
        plane.until_reason(gslb, "Serving")
        assert plane.writes_during_renewals(4) == []
    plane.client.delete(resolver)
    plane.until_gone(config_maps.objects["hosts"])
    plane.until_gone(deployment)
    plane.until_gone(service)
    assert plane.until_reason(gslb, "HostOutsideZones")["resolver"] == "default"
