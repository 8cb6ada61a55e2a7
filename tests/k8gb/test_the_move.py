"""docs/k8gb.md, command by command, with real Helm, kube-apiserver and garbage collector."""

import json
import re
from contextlib import ExitStack

import pytest
import yaml

from tests.k8gb.installation import DELEGATION, EDGE, SITE, VALUES, installation
from tests.k8gb.standin import K8gbDns
from tests.lab.corpus import corpus
from tests.lab.kubeclient import reference
from tests.lab.objects import K8GB_OLD, drain, gslb, ingress, resource, rule
from tests.lab.programs import ROOT
from tests.lab.replica import ZONE, Replica
from tests.lab.waiting import wait_for

GUIDE = (ROOT / "docs/k8gb.md").read_text()
OLD, PEER, NEW, PEER_SITE = "192.0.2.1", "192.0.2.2", "192.0.2.53", "203.0.113.2"
READS = {"get", "list", "watch"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("move")) as made:
        yield made


def pod(site, **settings):
    """A replica with the config that the chart has made, as the kubelet would start it."""
    held = site.client.get(reference("v1", "ConfigMap", "gslbdns", "gslbdns"))
    [config] = map(json.loads, held["data"].values())
    del config["listen"], config["stateDirectory"], config["shutdownSeconds"]
    config["source"] = {"kubernetes": {"kubeconfig": str(site.watched)}}
    return Replica(site.folder / "pod", listen={"dns": f"{NEW}:53"}, **config | settings)


def apply_objects_that_cause_writes(site):
    """Objects that a replica which may write would answer with a write."""
    site.client.install_crds(corpus("mcs-api"))
    site.client.apply(gslb("embeds", ingress={"rules": [rule(f"embeds.{ZONE}", "shop")]}))
    marked = {"labels": {"gslb": "true"}}
    site.client.apply(ingress("marked", f"marked.{ZONE}", [SITE], metadata=marked))
    site.client.apply(drain("elsewhere", site="us", host=f"embeds.{ZONE}"))
    site.client.apply(resource("ops.gslbdns.io/v1alpha1", "Trace", "asks", spec={"host": ZONE}))
    mcs = "multicluster.x-k8s.io/v1alpha1"
    site.client.apply(resource(mcs, "ServiceExport", "shop"))
    spec = {"type": "ClusterSetIP", "ips": ["10.96.9.9"], "ports": [{"port": 80}]}
    site.client.apply(resource(mcs, "ServiceImport", "imported", spec=spec))


def test_the_guide_there_and_back(site):
    blocks = iter(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL))

    def step(mark):
        block = next(blocks)
        assert mark in block
        return site.shell(block).stdout

    site.install()
    site.network.add(OLD, PEER, NEW, EDGE)
    owned = [*site.add_host("shop"), *site.add_host("legacy", K8GB_OLD)]
    site.delegate()
    shop = f"shop.{ZONE}"
    servers = {
        OLD: {ZONE: {shop: [SITE, PEER_SITE]}},
        PEER: {ZONE: {f"localtargets-{shop}": [PEER_SITE]}},
        EDGE: {"example.com": {"gslb-ns-us-cloud.example.com": [PEER]}},
    }
    with ExitStack() as stack:
        for address, zones in servers.items():
            stack.enter_context(K8gbDns(site.folder / address, zones, address=address, port=53))
        step("gslbdns migrate k8gb-values.yaml")
        step("helm install gslbdns")
        site.client.patch_status(
            reference("v1", "Service", "gslbdns-dns", "gslbdns"),
            {"loadBalancer": {"ingress": [{"ip": NEW}]}},
        )

        apply_objects_that_cause_writes(site)
        with pod(site, multicluster={"objects": True, "export": True}) as shadow:
            shadow.expect(shop, {SITE, PEER_SITE})
            shadow.expect(f"marked.{ZONE}", {SITE})
            shadow.expect(
                "imported.default.svc.clusterset.local", {"10.96.9.9"}, listener="clusterDns"
            )
            assert "1 the same, 0 different" in step("gslbdns compare")
        assert "watch" in site.verbs()
        assert set(site.verbs()) <= READS

        step("shadow=false")
        replica = stack.enter_context(pod(site))
        step("wait --for=create")
        assert set(site.verbs()) - READS
        ours = reference("externaldns.k8s.io/v1alpha1", "DNSEndpoint", DELEGATION, "gslbdns")
        assert {e["dnsName"]: e["targets"] for e in site.client.get(ours)["spec"]["endpoints"]} == {
            ZONE: ["gslb-ns-eu-cloud.example.com", "gslb-ns-us-cloud.example.com"],
            "gslb-ns-eu-cloud.example.com": [NEW],
        }

        stuck, _ = site.add_host("stuck", K8GB_OLD)
        site.client.patch(stuck, {"metadata": {"finalizers": ["k8gb.absa.oss/finalizer"]}})
        site.client.delete(stuck)
        site.client.patch(owned[0], {"metadata": {"finalizers": ["k8gb.io/finalizer", "a.b/c"]}})
        step("--keep-crds && helm")
        assert site.shell("gslbdns migrate --free-finalizers --dry-run", check=False).returncode
        assert site.client.get(stuck)
        assert "completes its deletion" in step("--free-finalizers")
        assert not site.client.get(stuck)
        assert site.client.get(owned[0])["metadata"]["finalizers"] == ["a.b/c"]
        site.client.patch(owned[0], {"metadata": {"finalizers": None}})
        assert not site.client.list("apps/v1", "Deployment", "k8gb")
        # The collector is at work, and has had its turn.
        decoy, its_ingress = site.add_host("decoy")
        site.client.delete(decoy)
        wait_for(lambda: not site.client.get(its_ingress), "the collector", timeout=120)
        assert [uid_of(site.client.get(each)) for each in owned] == [*map(uid_of, owned)]
        assert not site.crd("zonedelegations.k8gb.io")["metadata"].get("deletionTimestamp")
        replica.expect(shop, {SITE, PEER_SITE})
        replica.expect(f"legacy.{ZONE}", {SITE})

    theirs = {**VALUES, "k8gb": VALUES["k8gb"] | {"clusterGeoTag": "us"}}
    (site.folder / "k8gb-values-us.yaml").write_text(yaml.safe_dump(theirs))
    step("--moved")
    assert [*yaml.safe_load((site.folder / "values-us.yaml").read_text())["fleet"]["peers"]] == [
        "eu"
    ]

    step("helm install k8gb")
    site.delegate()
    step("delete dnsendpoint")
    step("uninstall gslbdns")
    assert not site.client.get(ours)
    assert [uid_of(site.client.get(each)) for each in owned] == [*map(uid_of, owned)]
    assert next(blocks, None) is None


def uid_of(obj):
    return obj and not obj["metadata"].get("deletionTimestamp") and obj["metadata"]["uid"]


def test_without_the_guard_gslbs_and_their_ingresses_are_lost_even_if_annotated(site):
    site.install()
    owned = [*site.add_host("lost"), *site.add_host("lost-too", K8GB_OLD)]
    site.shell("kubectl annotate --overwrite crd gslbs.k8gb.io helm.sh/resource-policy=keep")
    assert "k8gb still runs" in site.shell("gslbdns migrate --free-finalizers", check=False).stderr
    checked = site.shell("gslbdns migrate --keep-crds --dry-run", check=False)
    assert checked.returncode == 1
    assert "not marked: Helm release k8gb/k8gb" in checked.stdout
    site.shell("helm -n k8gb uninstall k8gb")
    wait_for(lambda: not any(map(site.client.get, owned)), "the loss", timeout=120)
    wait_for(lambda: not site.crd() and not site.crd("gslbs.k8gb.absa.oss"))

    refused = site.shell("gslbdns migrate --keep-crds", check=False)
    assert refused.returncode == 1
    assert "k8gb's Gslb CRD is not installed" in refused.stderr


def test_records_in_configmaps_are_marked_and_nothing_else_in_them_changes(site):
    driver = {"HELM_DRIVER": "configmap"}

    def manifest():
        printed = site.shell("helm -n k8gb get manifest k8gb", **driver).stdout
        return [*filter(None, yaml.safe_load_all(printed))]

    site.install(**driver)
    before = manifest()
    options = "argocd.argoproj.io/sync-options"
    site.client.patch(site.crd(), {"metadata": {"annotations": {options: "Replace=true,Prune=x"}}})
    assert "marked: Helm release k8gb/k8gb" in site.shell("gslbdns migrate --keep-crds").stdout
    assert site.crd()["metadata"]["annotations"][options] == "Replace=true,Prune=false,Delete=false"
    for obj in before:
        if obj["kind"] == "CustomResourceDefinition":
            obj["metadata"]["annotations"]["helm.sh/resource-policy"] = "keep"
    assert manifest() == before

    # The guide's way where the record cannot be changed.
    site.shell(
        "helm upgrade k8gb k8gb/k8gb -n k8gb --set k8gb.deployCrds=false\n"
        "helm -n k8gb uninstall k8gb",
        **driver,
    )
    assert uid_of(site.crd())
