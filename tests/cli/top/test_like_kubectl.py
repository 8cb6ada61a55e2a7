"""For one cluster, the rows are those of real `kubectl top`, in its order."""

import json

import pytest

from gslbdns.model.fault import FaultError
from tests.cli.top.fake_metrics import pod_metrics, top


@pytest.mark.parametrize(
    "words",
    [
        "pods",
        "po -A --sum",
        "pods -A --containers --sum",
        "pods -A --sort-by=cpu --no-headers",
        "pods -A --sort-by=memory --containers",
        "pods -n shop --field-selector metadata.name!=cron",
        "pods -l app=web --show-swap",
        "pod web-1 --containers --sort-by=cpu",
        "pods -n idle",
        "nodes",
        "nodes --show-capacity --sort-by=cpu",
        "nodes --sort-by=memory --show-swap",
        "no -l pool=b --no-headers",
        "node node-a",
    ],
)
def test_the_figures_equal_kubectls(eu, words):
    theirs = eu.kubectl("top", *words.split())
    ours = top(*words.split(), "--kubeconfig", eu.kubeconfig)
    rows = [row[1:] if row[0] in ("CLUSTER", "eu") else row for row in ours.rows]
    assert rows == [line.split() for line in theirs.stdout.splitlines()]
    assert ours.stderr == theirs.stderr
    assert rows or ours.stderr


def test_wide_adds_the_node_and_its_size(eu):
    pods = top("pods", "web-0", "-owide", "--kubeconfig", eu.kubeconfig)
    assert pods.rows[1] == ["eu", "web-0", "100m", "64Mi", "lab-node"]
    nodes = top("nodes", "node-a", "-owide", "--kubeconfig", eu.kubeconfig)
    assert nodes.rows[1] == ["eu", "node-a", "290m", "28%", "1024Mi", "33%", "1000m", "3072Mi"]


def test_json_has_whole_numbers(eu):
    pods = json.loads(top("pods", "web-1", "-ojson", "--kubeconfig", eu.kubeconfig).stdout)
    assert pods["items"][0]["usage"] == {"cpuMillicores": 2, "memoryBytes": 2096128}
    nodes = json.loads(top("nodes", "-ojson", "--kubeconfig", eu.kubeconfig).stdout)
    assert nodes["items"][0]["total"] == {"cpuMillicores": 1000, "memoryBytes": 3 * 2**30}
    assert nodes["items"][-1] == {"cluster": "eu", "name": "lab-node", "usage": None, "total": None}


def test_running_pods_without_metrics_are_a_failure(eu):
    result = top("pods", "-n", "unmetered", "--kubeconfig", eu.kubeconfig, status=1)
    assert "no metrics for its running pods, such as unmetered/new" in result.stderr


@pytest.mark.parametrize("cpu", ["lots", "NaN", "1e999999999", "-1", ["1"]])
def test_one_unreadable_pod_hides_no_other(us, cpu):
    broken = us.client.apply(pod_metrics("broken", "shop", app=(cpu, "1Mi")))
    try:
        result = top("pods", "-n", "shop", "--kubeconfig", us.kubeconfig, status=1)
    finally:
        us.client.delete(broken)
    assert [row[1] for row in result.rows] == ["NAME", "cron", "shop-0", "shop-1"]
    assert "cluster us: pod shop/broken: its metrics cannot be read" in result.stderr


def test_a_name_that_no_cluster_has_is_an_error(eu):
    with pytest.raises(FaultError, match="web-9: no cluster has metrics"):
        top("pods", "web-9", "--kubeconfig", eu.kubeconfig)


@pytest.mark.parametrize(
    "words", ["pods a -l b", "pods a -A", "nodes --request-timeout soon", "pods --gslb a..b"]
)
def test_a_wrong_flag_is_refused_before_any_request(tmp_path, words):
    assert "Error: " in top(*words.split(), "--kubeconfig", tmp_path / "none", status=2).stderr
