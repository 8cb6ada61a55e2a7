"""Client-side apply against a real API server, as Helm 3, Argo CD and `kubectl apply` do it."""

import json
import re
import shlex

import pytest

from tests.chart.helm import CHART, EVERYTHING, LEAST, helm, render
from tests.lab.kubeclient import load_manifests, reference
from tests.lab.programs import ROOT
from tests.shipping.released import COMMIT, export

BASE = LEAST | {"crds": {"install": False}}
FLEET = {"secretName": "fleet", "peers": {"us": "192.0.2.12:8443"}}
OPTIONS = {
    key: EVERYTHING[key]
    for key in ("multicluster", "controller", "k8gb", "dns", "geoip", "networkPolicy")
} | {"fleet": FLEET, "imagePullSecrets": [{"name": "pull"}], "dashboard": {"enabled": True}}
OTHERS = {
    "fleet": FLEET | {"trust": {"configMapName": "roots"}, "service": {"port": 443}},
    "geoip": {"volume": {"configMap": {"name": "geo"}}, "database": "sites.mmdb"},
    "service": {"externalTrafficPolicy": "Cluster"},
    "podDisruptionBudget": {"enabled": False},
}
PRIVATE = {"service": {"type": "ClusterIP"}, "fleet": {"service": {"type": "NodePort"}}}
SPLIT = {"service": {"split": True}}
LATER_COMMIT = "5ecbaeb"
"""Between 0.1 and 0.2. Its Services have named target ports, as 0.1's do."""


class Release:
    def __init__(self, cluster, namespace, tool):
        self.cluster, self.namespace, self.tool = cluster, namespace, tool
        self._objects = {}

    def render(self, values, chart=CHART):
        return render(BASE | values, f"--namespace={self.namespace}", chart=chart)

    def apply(self, values, *flags, chart=CHART, check=True):
        if self.tool == "helm":
            where = f"--kubeconfig={self.cluster.kubeconfig}", f"--namespace={self.namespace}"
            env = {"KUBECACHEDIR": str(self.cluster.directory / "cache")}
            command = "upgrade", "--install", "gslbdns", chart, "--server-side=false", *where
            return helm(*command, *flags, values=BASE | values, env=env, check=check)
        objects = self.render(values, chart)
        for key in self._objects.keys() - objects.keys():
            self.cluster.client.delete(self._objects[key])
        self._objects = objects
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects.values())})
        return self.cluster.kubectl("apply", "--validate=false", "-f-", *flags, input=text)

    def deployment(self):
        return self.cluster.client.get(
            reference("apps/v1", "Deployment", "gslbdns", self.namespace)
        )

    def assert_is(self, values):
        """What is live does all that a fresh install of `values` would."""
        client, wanted = self.cluster.client, self.render(values)
        fresh = wanted["Deployment", "gslbdns"]
        fresh["metadata"]["name"] = "fresh"
        live, fresh = self.deployment()["spec"], client.apply(fresh, dryRun="All")["spec"]
        declared, _ = (s["template"]["spec"]["containers"][0].pop("ports") for s in (live, fresh))
        assert live == fresh

        # A name leads nowhere unless the pod declares it for that protocol.
        numbers = {(port["name"], port["protocol"]): port["containerPort"] for port in declared}

        def routes(spec):
            return (
                (spec["type"], spec["selector"]),
                [
                    (p["protocol"], p["port"], numbers.get((target, p["protocol"]), target))
                    for p in spec["ports"]
                    for target in [p["targetPort"]]
                ],
            )

        services = client.list("v1", "Service", self.namespace)
        assert {each["metadata"]["name"]: routes(each["spec"]) for each in services} == {
            name: routes(obj["spec"]) for (kind, name), obj in wanted.items() if kind == "Service"
        }
        if policy := wanted.get(("NetworkPolicy", "gslbdns")):
            assert client.get(policy)["spec"] == policy["spec"]


@pytest.fixture
def release(cluster, namespace, tool):
    return Release(cluster, namespace, tool)


def chart_at(commit, folder):
    return export(ROOT, folder / "source", commit) / "charts/gslbdns"


@pytest.mark.parametrize("tool", ["helm", "kubectl"])
def test_options_turn_on_and_off(release):
    release.apply({})
    for values in (OPTIONS, OPTIONS | OTHERS, OPTIONS, PRIVATE, {}):
        release.apply(values)
        release.assert_is(values)


@pytest.mark.parametrize(
    ("tool", "commit", "before", "after"),
    [
        ("helm", COMMIT, {}, OPTIONS),
        ("helm", LATER_COMMIT, OPTIONS, OPTIONS),
        ("kubectl", COMMIT, OPTIONS | SPLIT, OPTIONS | SPLIT),
        ("kubectl", LATER_COMMIT, {}, OPTIONS),
    ],
)
def test_a_released_chart_is_upgraded_once(release, commit, before, after, tmp_path):
    release.apply(before, chart=chart_at(commit, tmp_path))
    release.apply(after)
    release.assert_is(after)
    pods = release.deployment()["spec"]["template"]
    release.apply(after)
    assert release.deployment()["spec"]["template"] == pods
    release.assert_is(after)


@pytest.mark.parametrize("tool", ["kubectl"])
def test_server_side_apply_mends_what_a_released_chart_lost_and_changes_split(release, tmp_path):
    """The DNS Services ask Argo CD for this way of applying."""
    chart, on = chart_at(LATER_COMMIT, tmp_path), {"multicluster": {"enabled": True}}
    release.apply({}, chart=chart)
    release.apply(on, chart=chart)
    release.apply(on)
    with pytest.raises(AssertionError, match="gslbdns-cluster-dns"):
        release.assert_is(on)
    for values in (on | SPLIT, on):
        release.apply(values, "--server-side", "--force-conflicts")
        release.assert_is(values)
    for name in ("gslbdns-dns", "gslbdns-cluster-dns"):
        annotations = release.render(on)["Service", name]["metadata"]["annotations"]
        assert annotations == {"argocd.argoproj.io/sync-options": "ServerSideApply=true"}


@pytest.mark.parametrize("tool", ["helm"])
def test_helm_never_loses_a_protocol_when_split_changes(release):
    release.apply(SPLIT)
    refusal = release.apply({}, check=False).stderr
    release.assert_is(SPLIT)
    release.cluster.kubectl(*shlex.split(re.search(r"(?m)^ +kubectl (.*)$", refusal)[1]))
    release.apply({})
    release.assert_is({})

    assert "spec.ports: Required value" in release.apply(SPLIT, check=False).stderr
    release.apply(SPLIT, "--force-replace")
    release.assert_is(SPLIT)


def test_each_crd_fits_in_the_annotation_that_client_side_apply_keeps():
    assert max(len(json.dumps(crd)) for crd in load_manifests(ROOT / "config/crds")) < 250 * 1024
