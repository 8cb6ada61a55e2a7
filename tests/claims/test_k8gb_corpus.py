"""k8gb's published manifests, given what a cluster would add to them."""

import pytest

from tests.claims.world import ADDRESSES, World, edited
from tests.lab.corpus import corpus
from tests.lab.kubeclient import load_manifests
from tests.lab.objects import endpoint_slice, ingress, load_balancer, service

RUNNING = ("frontend-podinfo", "multiservice-blue", "multiservice-green", "legacy-service-demo")


def as_in_a_cluster(objects):
    pods = {"app": "istio-ingressgateway"}
    yield service("gateway", "istio-ingress", addresses=ADDRESSES, selector=pods)
    for obj in objects:
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace", "default")
        for each in RUNNING:
            yield from (service(each, namespace), endpoint_slice(each, namespace=namespace))
        yield service("unhealthy-app", namespace)
        if obj["kind"] == "Gslb" and "ingress" in obj["spec"]:
            yield ingress(name, "", ADDRESSES, namespace)
    for obj in objects:
        status = load_balancer(ADDRESSES) | {"addresses": [{"value": ADDRESSES[0]}]}
        namespace = obj["metadata"].get("namespace", "default")
        yield edited(obj, "metadata.namespace", namespace) | {"status": status}


def scenarios():
    """Each file that has a Gslb or opts in, with the files that it leans on."""
    deploy, terratest = corpus("k8gb", "deploy"), corpus("k8gb", "terratest")
    for path in sorted(deploy.glob("*gslb*")):
        yield path, [deploy / "gatewayapi_gateway.yaml"]
    for path in sorted(terratest.glob("*.yaml")):
        if not path.name.startswith("broken") and "k8gb.io/" in path.read_text():
            stem = path.name.removesuffix("gslb.yaml")
            yield path, sorted(set(terratest.glob(f"{stem}*")) - {path})


def test_every_valid_manifest_is_served():
    served = 0
    for path, companions in scenarios():
        world = World(*as_in_a_cluster([o for p in (*companions, path) for o in load_manifests(p)]))
        assert (world.faults, bool(world.hosts)) == ("", True), path
        for host in world.hosts:
            ready = "notfound" not in host and "unhealthy" not in host
            assert (world.site(host).addresses, world.site(host).ready) == (ADDRESSES, ready), host
            assert world.claim(host).valid
        reasons = {each.reason for view in world.catalog.views() for each in view.notices}
        # The migration demo refers to an Ingress of another file.
        expected = {"ReferenceNotFound"} if "migration" in path.name else {"BackendNotFound"}
        assert reasons <= expected, path
        served += 1
    assert served >= 35


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("broken-gslb.yaml", ["InvalidSpec", "NoBackend"]),
        ("broken-gslb-no-http.yaml", ["NoBackend"]),
        ("broken-ingress-annotation.yaml", ["InvalidSpec", "NoBackend"]),
    ],
)
def test_every_broken_manifest_is_told_why(name, reasons):
    world = World(*as_in_a_cluster(load_manifests(corpus("k8gb", "terratest", name))))
    [view] = world.catalog.views()
    assert [notice.reason for notice in view.notices] == reasons
    assert not view.hosts[0].site.ready
