"""k8gb's own CRDs and published manifests, through a real API server and a real replica."""

import json
import re
from collections import defaultdict

import pytest

from tests.controller.plane import CRDS, HOME, embedding, ingress_of
from tests.lab import objects
from tests.lab.corpus import corpus
from tests.lab.kubeclient import ApiError, load_manifests, reference
from tests.lab.replica import ZONE
from tests.lab.waiting import wait_for

HERE, GLUE = "127.0.1.1", "127.0.0.53"
NAMESPACES = ("k8gb", "istio-ingress", "test-gslb", "test-gslb-istio", "test-gslb-gatewayapi")
SURROUNDINGS = ("namespace_*", "gatewayapi_gateway.*", "init-ingress.*", "unhealthy-app.*")


def scenarios():
    """Files that belong together share the start of their names."""
    grouped = defaultdict(list)
    for folder in ("deploy", "terratest"):
        for path in sorted(corpus("k8gb", folder).glob("*.yaml")):
            if not any(map(path.match, (*SURROUNDINGS, "broken-*"))):
                name = re.sub(r"(-ref|-istio)-\w+$", r"\1", path.stem).rpartition("_cr_")[2]
                grouped[name].append(path)
    return [pytest.param(paths, id=name) for name, paths in grouped.items()]


@pytest.fixture(scope="module")
def plane(bare_plane):
    plane, crds = bare_plane, (corpus("k8gb", "crds"), corpus("gateway-crds"))
    plane.start(CRDS, *crds, roles=("reader", "controller", "external-dns"))
    plane.cluster.start_controller_manager()
    for namespace in NAMESPACES:
        plane.client.namespace(namespace)
    for path in (path for pattern in SURROUNDINGS for path in corpus("k8gb").rglob(pattern)):
        for obj in plane.apply(*load_manifests(path)):
            if obj["kind"] == "Gateway":
                plane.client.patch_status(obj, {"addresses": [{"value": HERE}]})
    labels = {"app": "istio-ingressgateway"}
    proxy = {"addresses": [HERE], "selector": labels, "metadata": {"labels": labels}}
    plane.apply(objects.service("istio", "istio-ingress", **proxy))
    plane.apply(objects.service("dns", HOME, addresses=[GLUE]))
    return plane


@pytest.fixture(scope="module", autouse=True)
def replica(plane):
    config = {
        "zones": [{"name": ZONE, "parent": "example.com"}],
        "nameserver": {"services": ["dns"]},
        "controller": {"leaseSeconds": 3},
    }
    with plane.replica(**config) as replica:
        yield replica


def backends_in(value):
    if isinstance(value, list):
        for item in value:
            yield from backends_in(item)
    elif isinstance(value, dict):
        yield from (each["name"] for each in value.get("backendRefs", ()))
        yield from (
            value[part][f]
            for part, f in (("service", "name"), ("destination", "host"))
            if part in value
        )
        yield from backends_in(list(value.values()))


@pytest.mark.parametrize("paths", scenarios())
def test_every_valid_manifest_applies_and_is_served(plane, replica, paths):
    manifests = [obj for path in paths for obj in load_manifests(path)]
    hosts = set(re.findall(rf"[\w.-]+\.{ZONE}", json.dumps(manifests)))
    assert hosts
    applied = plane.apply(*manifests)
    try:
        for obj in list(applied):
            namespace, backends = obj["metadata"]["namespace"], set(backends_in(obj["spec"]))
            plane.apply(*(objects.service(name, namespace) for name in backends))
            if obj["kind"] == "Service":
                backends.add(obj["metadata"]["name"])
            plane.apply(*(objects.endpoint_slice(name, namespace=namespace) for name in backends))
            if obj["kind"] in ("Ingress", "Service"):
                plane.give_address(obj, HERE)
            elif "ingress" in obj["spec"]:
                plane.give_address(ingress_of(obj), HERE)
                applied.append(ingress_of(obj))

        def healthy():
            groups = (objects.OURS, objects.K8GB, objects.K8GB_OLD)
            found = [gslb for group in groups for gslb in plane.client.list(group, "Gslb")]
            records = (gslb.get("status", {}).get("healthyRecords", {}) for gslb in found)
            return {host for each in records for host in each if each[host] == [HERE]}

        wait_for(lambda: healthy() >= hosts, f"{hosts} to be healthy")
        for host in hosts:
            replica.expect(host, {HERE})
    finally:
        for obj in applied:
            plane.client.delete(obj)
    for obj in applied:
        name, namespace = obj["metadata"]["name"], obj["metadata"]["namespace"]
        plane.client.delete(reference(objects.OURS, "Gslb", name, namespace))
    for host in hosts:
        replica.expect(host, "NXDOMAIN")
    for obj in applied:
        plane.until_gone(obj)


def broken(name, namespace, api_version=None):
    [obj] = load_manifests(corpus("k8gb", "terratest", f"broken-{name}.yaml"))
    obj["metadata"]["namespace"] = namespace
    return obj | {"apiVersion": api_version or obj["apiVersion"]}


@pytest.mark.parametrize("group", [objects.K8GB, objects.OURS])
def test_the_gslb_with_a_misspelt_field_is_refused(plane, app, group):
    with pytest.raises(ApiError, match="https"):
        plane.apply(broken("gslb", app.namespace, group))


def test_the_gslb_with_no_paths_is_refused_by_k8gb_s_crd_and_told_why_by_ours(plane, app):
    with pytest.raises(ApiError, match="http"):
        plane.apply(broken("gslb-no-http", app.namespace))
    [gslb] = plane.apply(broken("gslb-no-http", app.namespace, objects.OURS))
    plane.give_address(ingress_of(gslb), HERE)
    plane.until_reason(gslb, "NoBackend")


def test_the_ingress_with_wrong_annotations_is_told_why(plane, app):
    [ingress] = plane.apply(broken("ingress-annotation", app.namespace))
    assert "k8gb.io/primary-geotag" in plane.until_event(ingress, "InvalidSpec")["message"]
    assert plane.client.list(objects.OURS, "Gslb", app.namespace) == []


@pytest.mark.parametrize("group", [objects.K8GB, objects.K8GB_OLD])
def test_k8gb_s_groups_get_its_fields_and_events(plane, app, group):
    gslb, _, service, _ = plane.apply(
        *objects.application("web", app.host, [HERE], app.namespace, api_version=group)
    )
    plane.until(gslb, lambda found: found["status"]["healthyRecords"] == {app.host: [HERE]})
    plane.client.delete(service)
    assert "create it" in plane.until_event(gslb, "BackendNotFound")["message"]
    found = plane.until(gslb, lambda it: it["status"]["serviceHealth"] == {app.host: "NotFound"})
    assert found["status"]["healthyRecords"] == {}


def test_what_k8gb_left_in_a_status_is_removed(plane, app):
    gslb, *_ = plane.apply(
        *objects.application("web", app.host, [HERE], app.namespace, api_version=objects.K8GB)
    )
    records = plane.until(gslb, lambda it: it["status"]["healthyRecords"])["status"][
        "healthyRecords"
    ]
    plane.client.patch_status(gslb, {"healthyRecords": {"old.example": ["192.0.2.1"]}})
    plane.until(gslb, lambda found: found["status"]["healthyRecords"] == records)


def test_gslbs_of_one_name_share_one_ingress_and_ours_wins(plane, app):
    theirs = embedding("web", f"old-{app.host}", app.namespace, api_version=objects.K8GB)
    plane.apply(theirs)
    made = plane.until(ingress_of(theirs))
    [ours] = plane.apply(embedding("web", app.host, app.namespace))
    moved = plane.until(made, lambda found: found["spec"]["rules"][0]["host"] == app.host)
    assert moved["metadata"]["uid"] == made["metadata"]["uid"]
    assert [owner["uid"] for owner in moved["metadata"]["ownerReferences"]] == [
        ours["metadata"]["uid"]
    ]
    plane.until(theirs, lambda found: found["status"]["hosts"] == app.host)


def test_an_ingress_that_k8gb_made_is_used_and_left_alone(plane, app, replica):
    _, ingress, *backend = objects.application("web", app.host, [HERE], app.namespace)
    [theirs] = plane.apply(objects.gslb("web", app.namespace, api_version=objects.K8GB))
    owner = {"apiVersion": objects.K8GB, "kind": "Gslb", "name": "web", "controller": True}
    ingress["metadata"]["ownerReferences"] = [owner | {"uid": theirs["metadata"]["uid"]}]
    *_, ingress, ours = plane.apply(*backend, ingress, embedding("web", app.host, app.namespace))
    plane.until_reason(ours, "IngressFromK8gb", "Degraded")
    plane.until_reason(ours, "Serving")
    assert replica.answer(app.host) == {HERE}
    assert plane.client.get(ingress) == ingress


def delegation(zone):
    name = f"k8gb-ns-extdns-{zone.replace('.', '-')}"
    return reference("externaldns.k8s.io/v1alpha1", "DNSEndpoint", name, HOME)


def test_the_delegation_outlasts_a_lost_address_and_follows_a_new_one(plane):
    made, nameserver = plane.until(delegation(ZONE)), "gslb-ns-eu-cloud.example.com"
    assert made["metadata"]["labels"]["k8gb.io/dnstype"] == "extdns"
    assert made["spec"]["endpoints"] == [
        {"dnsName": ZONE, "recordType": "NS", "recordTTL": 30, "targets": [nameserver]},
        {"dnsName": nameserver, "recordType": "A", "recordTTL": 30, "targets": [GLUE]},
    ]
    plane.client.delete(objects.service("dns", HOME))
    assert ("dnsendpoints", made["metadata"]["name"]) not in plane.writes_during_renewals(3)
    plane.apply(objects.service("dns", HOME, addresses=["127.0.0.54"]))
    moved = plane.until(made, lambda it: it["spec"]["endpoints"][1]["targets"] == ["127.0.0.54"])
    assert moved["metadata"]["generation"] == 2


def test_a_zone_delegation_adds_a_zone(plane, app, replica):
    zone, host = "more.example.com", "web.more.example.com"
    plane.apply(*objects.application("web", host, [HERE], app.namespace))
    spec = {"loadBalancedZone": zone, "parentZone": "example.com", "dnsZoneNegTTL": 7}
    [added] = plane.apply(objects.resource(objects.K8GB, "ZoneDelegation", "more", "", spec=spec))
    replica.expect(host, {HERE})
    assert replica.ask(f"no.{zone}").authority[0].ttl == 7
    plane.until(delegation(zone))
    plane.client.delete(added)
    replica.expect(host, "REFUSED")
    wait_for(lambda: "no longer kept up" in str(replica.faults()))
    assert plane.client.get(delegation(zone))
