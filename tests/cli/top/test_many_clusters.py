"""Contexts and Karmada members: each row once, and one failure hides nothing else."""

import json
import re
import shlex
import threading

import pytest

from gslbdns.model.fault import FaultError
from tests.cli.top.fake_metrics import HOST, kubeconfig, top
from tests.cli.top.karmada import control_plane, serving
from tests.lab.ports import free_port
from tests.lab.programs import ROOT
from tests.lab.proxy import Proxy
from tests.lab.replica import gslbdns
from tests.lab.waiting import wait_for

BOTH = [["eu", "web-0", "100m", "64Mi"], ["us", "web-0", "200m", "64Mi"]]


def web(path, *more, **options):
    return top("pods", "web-0", "--no-headers", "--kubeconfig", path, *more, **options)


def test_the_documented_examples(eu, us, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig(tmp_path, eu=eu, us=us)))
    page = (ROOT / "docs/reference/top.md").read_text()
    examples = re.findall(r"^\$ gslbdns top (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert len(examples) == 3
    for words, shown in examples:
        assert top(*shlex.split(words)).stdout == shown


def test_pods_of_one_name_in_two_clusters_both_print(eu, us, tmp_path):
    path = kubeconfig(tmp_path, us=us, eu=eu)
    assert web(path).rows == BOTH
    assert web(path, "--sort-by=cpu").rows == BOTH[::-1]
    assert web(path, "--context=eu").rows == web(path, "--clusters=eu").rows == BOTH[:1]
    with pytest.raises(FaultError, match="no context 'ap'; choose from eu, us"):
        web(path, "--context=ap")


def test_two_contexts_of_one_cluster_repeat_no_row(eu, us, tmp_path):
    rules = [{"apiGroups": ["", "metrics.k8s.io"], "resources": ["pods"], "verbs": ["get", "list"]}]
    limited = eu.limited_user("viewer", rules)
    wait_for(lambda: web(limited), ignore=AssertionError)
    viewer = {"token": eu.service_account_token("viewer")}
    with Proxy(eu.port) as proxy:
        by_proxy = eu.write_kubeconfig(server=f"https://{proxy.address}")
        no_kube_system = eu.write_kubeconfig(viewer, server=f"https://{proxy.address}")
        assert web(kubeconfig(tmp_path, eu=eu, again=eu, a=by_proxy, us=us)).rows == BOTH
        assert web(kubeconfig(tmp_path, eu=eu, no_kube_system=no_kube_system, us=us)).rows == BOTH
        nodes = top("nodes", "--kubeconfig", kubeconfig(tmp_path, eu=eu, a=by_proxy))
        assert [row[0] for row in nodes.rows] == ["CLUSTER", "eu", "eu", "eu"]


def test_contexts_keep_their_own_namespaces(eu, tmp_path):
    path = kubeconfig(tmp_path, eu=eu, shop=eu.write_kubeconfig(namespace="shop"))
    rows = top("pods", "--kubeconfig", path).rows
    assert [row[:2] for row in rows[1:]] == [["eu", "default"]] * 3 + [["shop", "shop"]] * 3


def test_every_failing_cluster_is_named_and_the_others_print(eu, us, tmp_path):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": str(tmp_path / "none")}
    with (
        serving(lambda path: (404, {})) as bare,
        serving(lambda path: (200, {"groups": 7})) as odd,
    ):
        broken = {
            "closed": (eu.write_kubeconfig(server=f"https://127.0.0.1:{free_port()}"), "reached"),
            "expired": (eu.write_kubeconfig({"token": "old"}), "credentials were refused"),
            "plugin": (eu.write_kubeconfig({"exec": plugin}), "credential plugin"),
            "nowhere": (eu.write_kubeconfig(server="nowhere"), "is not a URL"),
            "bare": (eu.write_kubeconfig(server=bare), "Metrics API is not available"),
            "odd": (eu.write_kubeconfig(server=odd), "not a Kubernetes API's"),
        }
        path = kubeconfig(tmp_path, eu=eu, us=us, **{k: v[0] for k, v in broken.items()})
        result = web(path, status=1)
        document = json.loads(web(path, "-ojson", status=1).stdout)
    assert result.rows == BOTH
    for name, (_, cause) in broken.items():
        assert re.search(f"^error: cluster {name}: .*{cause}", result.stderr, re.MULTILINE)
    assert [failure["cluster"] for failure in document["failures"]] == sorted(broken)


def test_a_hanging_server_or_login_is_given_up(eu, tmp_path):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sleep", "args": ["5"]}
    with Proxy(eu.port) as proxy:
        proxy.freeze()
        frozen = eu.write_kubeconfig(server=f"https://{proxy.address}")
        path = kubeconfig(tmp_path, frozen=frozen, login=eu.write_kubeconfig({"exec": plugin}))
        result = gslbdns("top", "pods", "--kubeconfig", path, "--request-timeout=1s", check=False)
    assert result.returncode == 1
    lines = result.stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == ["cluster frozen", "cluster login"]
    assert all("no answer in 1 s" in line for line in lines)


def test_clusters_are_asked_at_once(eu, tmp_path):
    everyone = threading.Barrier(3, timeout=60)

    def reply(path):
        everyone.wait()
        return 200, {"items": []}

    with serving(reply) as url:
        path = kubeconfig(tmp_path, **dict.fromkeys("abc", eu.write_kubeconfig(server=url)))
        assert top("pods", "-A", "--kubeconfig", path).stderr == "No resources found\n"


def test_a_karmada_control_plane_stands_for_its_members(eu, us, tmp_path):
    with control_plane(eu=eu, us=us, ap=None) as url:
        path = kubeconfig(tmp_path, karmada=eu.write_kubeconfig(server=url), direct=us)
        everything = web(path, status=1)
        assert everything.rows == BOTH
        assert re.fullmatch("error: cluster ap: .*HTTP 503.*\n", everything.stderr)
        assert web(path, "--clusters", "eu,us").rows == BOTH
        assert "cluster ue: it is no context or" in web(path, "-Ceu,ue", status=1).stderr
        behind = top("pods", "--gslb", HOST, "-Cus", "--kubeconfig", path)
        assert [row[2] for row in behind.rows] == ["NAME", "shop-0", "shop-1"]


def test_a_host_narrows_nodes_to_those_of_its_pods(eu):
    result = top("nodes", "--gslb", HOST.upper() + ".", "--kubeconfig", eu.kubeconfig)
    assert [row[1] for row in result.rows] == ["NAME", "node-a"]


def test_an_unknown_host_gets_the_nearest(eu):
    with pytest.raises(FaultError, match=f"the nearest are {HOST}"):
        top("pods", "--gslb", "shp.cloud.example.com", "--kubeconfig", eu.kubeconfig)


@pytest.mark.parametrize("text", [None, "", "[1]", "contexts: 3", "a: [b"])
def test_a_wrong_kubeconfig_is_named_once(tmp_path, text):
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(FaultError, match=re.escape(str(tmp_path / "config"))):
        top("nodes", "--kubeconfig", tmp_path / "config")
