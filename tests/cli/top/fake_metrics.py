"""Real API servers in which CRDs stand in for metrics-server."""

import yaml
from click.testing import CliRunner

from gslbdns.cli.main import cli
from tests.lab import objects
from tests.lab.kubernetes import Cluster
from tests.lab.programs import ROOT

HOST = "shop.cloud.example.com"
API = "metrics.k8s.io/v1beta1"
SAMPLED = {"timestamp": "2030-01-01T00:00:00Z", "window": "15s"}


def top(*arguments, status=0):
    """A slow machine is no failing cluster, so the time limit is long unless a test sets one."""
    patient = [arguments[0], "--request-timeout=2m", *map(str, arguments[1:])]
    result = CliRunner().invoke(cli, ["top", *patient], catch_exceptions=False)
    assert result.exit_code == status, result.output
    result.rows = [line.split() for line in result.stdout.splitlines()]
    return result


def kubeconfig(folder, **contexts):
    """Each context is a cluster, or its kubeconfig with one context. The first is current."""
    merged = {"current-context": next(iter(contexts)), "clusters": [], "users": [], "contexts": []}
    for name, source in contexts.items():
        one = yaml.safe_load(getattr(source, "kubeconfig", source).read_text())
        one["contexts"][0]["context"] |= {"cluster": name, "user": name}
        for section in ("clusters", "users", "contexts"):
            merged[section].append(one[section][0] | {"name": name})
    path = folder / "kubeconfig"
    path.write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "Config"} | merged))
    return path


def pod_metrics(name, namespace="default", labels=None, **containers):
    listed = [
        {"name": container, "usage": dict(zip(("cpu", "memory", "swap"), usage, strict=False))}
        for container, usage in containers.items()
    ]
    metadata = {"labels": labels or {}}
    return objects.resource(
        API, "PodMetrics", name, namespace, metadata=metadata, containers=listed, **SAMPLED
    )


def populate(folder, name, scale):
    with Cluster(folder, name) as cluster:
        client = cluster.client
        gslbs = ROOT / "config/crds/core.gslbdns.io_gslbs.yaml"
        client.install_crds(_crd("Pod", "Namespaced"), _crd("Node", "Cluster"), gslbs)
        for namespace in ("shop", "idle", "unmetered"):
            client.namespace(namespace)
        web = {"app": "web"}
        cluster.pods.create("web-0", labels=web)
        cluster.pods.create("new", "unmetered")
        for obj in (
            pod_metrics("web-0", labels=web, app=(f"{100 * scale}m", "64Mi", "3Mi")),
            # Rounded one by one, these containers would come to 3m and 0Mi.
            pod_metrics(
                "web-1", labels=web, z=("1400001n", "1048575"), a=("400u", "1023Ki"), m=("0", "1")
            ),
            pod_metrics("batch", job=("1.5", "1e9"), log=("1n", "2G")),
            pod_metrics("shop-0", "shop", app=(f"{20 * scale}m", "0.5Gi")),
            pod_metrics("shop-1", "shop", app=("7m", "129M")),
            pod_metrics("cron", "shop", app=("9m", "1500000k")),
            *_node("node-a", "290m", "1Gi", {"cpu": "1", "memory": "3Gi"}, swap=2**30),
            *_node("node-b", f"{1234567891 * scale}n", "900Mi", {"cpu": "3920m", "memory": "7e9"}),
            *objects.application("shop", HOST, ["192.0.2.1"], "shop")[:3],
            _slice("shop-1", {}, ("shop-0", "node-a", True), ("shop-1", "node-a", False)),
            _slice(
                "imported",
                {"multicluster.kubernetes.io/source-cluster": "ap"},
                ("cron", "node-b", True),
            ),
        ):
            client.apply(obj)
        yield cluster


def _crd(kind, scope):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return objects.resource(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        f"{plural}.metrics.k8s.io",
        "",
        metadata={"annotations": {"api-approved.kubernetes.io": "unapproved"}},
        spec={
            "group": "metrics.k8s.io",
            "scope": scope,
            "names": {"plural": plural, "kind": f"{kind}Metrics"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    )


def _node(name, cpu, memory, allocatable, swap=None):
    metadata = {"labels": {"pool": name[-1]}}
    status = {"allocatable": allocatable, "capacity": {"cpu": "4", "memory": "8Gi"}}
    usage = {"cpu": cpu, "memory": memory}
    if swap:
        status["nodeInfo"] = {"swap": {"capacity": swap}}
        usage["swap"] = "100Mi"
    yield objects.resource("v1", "Node", name, "", metadata=metadata, status=status)
    yield objects.resource(API, "NodeMetrics", name, "", metadata=metadata, usage=usage, **SAMPLED)


def _slice(name, labels, *pods):
    made = objects.endpoint_slice("shop", len(pods), namespace="shop", name=name, labels=labels)
    for endpoint, (pod, node, ready) in zip(made["endpoints"], pods, strict=True):
        target = {"kind": "Pod", "namespace": "shop", "name": pod}
        endpoint |= {"targetRef": target, "nodeName": node, "conditions": {"ready": ready}}
    return made
