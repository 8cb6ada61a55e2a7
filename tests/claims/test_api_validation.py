import re

import pytest

from gslbdns.kube import kinds
from tests.claims.policies import EVERY_MISTAKE, RIGHT
from tests.claims.schemas import crd_of
from tests.claims.world import ADDRESSES, HOST, World, edited
from tests.lab.corpus import corpus
from tests.lab.kubeclient import ApiError, load_manifests
from tests.lab.objects import OURS, application
from tests.lab.programs import ROOT

OUR_KINDS = (kinds.GSLB, kinds.DRAIN, kinds.HOST_POLICY, kinds.PROMOTION, kinds.DNS_RECORD)


@pytest.fixture(scope="module")
def own_cluster(make_module_cluster):
    cluster = make_module_cluster()
    cluster.client.install_crds(*map(crd_of, OUR_KINDS))
    return cluster


@pytest.fixture
def admitted(own_cluster):
    def admit(obj):
        obj = edited(obj, "metadata.namespace", "" if obj["kind"] == "HostPolicy" else "default")
        return own_cluster.client.apply(obj, dryRun="All", fieldValidation="Strict")

    return admit


@pytest.mark.parametrize(("obj", "policy"), RIGHT)
def test_the_schemas_defaults_change_no_policy(admitted, obj, policy):
    world = World(admitted(obj), *application("app", HOST, ADDRESSES)[1:])
    assert (world.faults, world.claim().policy) == ("", policy)


@pytest.mark.parametrize(("obj", "field"), EVERY_MISTAKE)
def test_a_mistake_is_refused_by_field(admitted, obj, field):
    with pytest.raises(ApiError, match=re.escape(field)):
        admitted(obj)


def test_every_sample_and_every_example_in_the_guide_is_right(admitted, tmp_path):
    guide = tmp_path / "guide.yaml"
    guides = "failover", "exclusive", "residency", "views", "traffic", "latency", "f5"
    names = [f"guides/{name}" for name in guides]
    names += [f"reference/{name}" for name in ("gslb", "health", "steering")]
    pages = "".join((ROOT / f"docs/{name}.md").read_text() for name in names)
    blocks = re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)
    guide.write_text("---\n".join(block for block in blocks if "apiVersion" in block))
    everything = load_manifests(ROOT / "config/samples") + load_manifests(guide)
    ours = [obj for obj in everything if obj.get("kind") in {kind.name for kind in OUR_KINDS}]
    assert {obj["kind"] for obj in ours} == {kind.name for kind in OUR_KINDS}
    for obj in ours:
        assert World(admitted(obj)).faults == ""
    [records] = (obj for obj in load_manifests(guide) if obj["kind"] == "DNSEndpoint")
    assert World(records).records(f"_acme-challenge.{HOST}") == [("TXT", "a-token")]


def test_k8gbs_gslbs_apply_under_our_group(admitted):
    files = [path for name in ("deploy", "terratest") for path in corpus("k8gb", name).iterdir()]
    valid = [obj for path in files if "broken" not in path.name for obj in load_manifests(path)]
    gslbs = [obj for obj in valid if obj["kind"] == "Gslb"]
    assert len(gslbs) > 30
    for obj in gslbs:
        assert World(admitted(obj | {"apiVersion": OURS})).faults == ""


def test_kubectl_prints_the_status_in_its_columns(own_cluster):
    ready = {"type": "Ready", "status": "False", "reason": "NoAddress", "message": ""}
    conditions = [ready | {"lastTransitionTime": "2025-01-01T00:00:00Z"}]
    status = {"hosts": HOST, "serving": "us", "conditions": conditions}
    own_cluster.client.apply(application("story", HOST, ADDRESSES)[0] | {"status": status})
    row = own_cluster.kubectl("get", "gslb", "story", "--no-headers")
    assert row.stdout.split()[:6] == [
        "story",
        HOST,
        "roundRobin",
        "us",
        "False",
        "NoAddress",
    ]
