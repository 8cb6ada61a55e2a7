"""What is read, what is assumed, and what is found in it."""

from pathlib import Path

import pytest

from gslbdns.model.fault import FaultError
from tests.cli.simulate.git import (
    FAILOVER,
    HOST,
    ZONE,
    answers,
    app,
    config,
    deployment,
    reasons,
    report,
    simulate,
    write,
)
from tests.lab import objects

BOTH = "eu=a.yaml us=b.yaml"


def test_a_standby_scaled_to_zero_is_no_standby():
    write(a=app(replicas=2), b=app(replicas=0))
    assert answers(BOTH) == ["eu", "us (fail-open)", "eu"]
    assert f"OneSite: {HOST} has only eu (us is NotReady)" in simulate(BOTH).stderr
    simulate(f"{BOTH} --strict", status=1)


def test_replicas_and_autoscalers_count_towards_the_minimum():
    strategy = FAILOVER | {"minReadyEndpoints": 3}
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "shop"}, "minReplicas": 3}
    scaler = objects.resource("autoscaling/v2", "HorizontalPodAutoscaler", "shop", spec=spec)
    write(a=app(strategy=strategy, replicas=2), b=app(strategy=strategy))
    assert answers(BOTH)[0] == "us"
    write(a=[*app(strategy=strategy), deployment("shop"), scaler, deployment("other", 0)])
    assert answers(BOTH)[0] == "eu"
    simulate(f"{BOTH} --strict")


def test_what_the_files_say_is_not_assumed():
    write(a=objects.application("shop", HOST, ["192.0.2.1"], ready=0, unready=2), b=app())
    found = report(f"{BOTH} --zone {ZONE}")
    assert found["results"][0]["answers"][0]["why"] == {"eu": "NotReady", "us": "Serving"}
    assert [each.partition(": ")[0] for each in found["assumed"]] == ["eu, us", "us", "us"]


def test_what_git_could_hold_is_not_assumed():
    write(a=app(), b=app()[:2])
    assert reasons(BOTH) == ["BackendNotFound", "OneSite"]
    write(b=app()[::2])
    assert reasons(BOTH) == ["OneSite", "ReferenceNotFound"]


def test_as_is_and_a_configs_own_directory_assume_nothing():
    Path("own").mkdir()
    write(**{"own/a": app()}, eu=config("eu", source={"directory": "own"}))
    for words in ("eu.yaml", "eu=own --as-is"):
        assert answers(words)[0] == "SERVFAIL"
        assert reasons(words) == ["NoAddress", "NoHealthySite"]
    assert answers("eu.yaml eu=own")[0] == "eu"


def test_clusters_that_disagree_are_found_even_in_a_probes_pace():
    write(
        a=app(probe={"protocol": "HTTP"}), b=app(probe={"protocol": "HTTP", "intervalSeconds": 3})
    )
    assert reasons(BOTH) == ["ClustersDisagree"]


def test_the_default_probe_takes_part_and_a_cluster_with_no_config_shares_it():
    targets = [{"name": "dc", "addresses": ["198.51.100.1"]}]
    gslb = objects.gslb("shop", hosts=[HOST], targets=targets)
    probes = {"default": {"protocol": "HTTP"}}
    write(a=[gslb], eu=config("eu", "us", probes=probes), us=config("us", "eu"))
    assert "ClustersDisagree" in reasons("eu.yaml us.yaml eu,us=a.yaml")
    assert "ClustersDisagree" not in reasons("eu.yaml eu,us=a.yaml")


def test_configs_that_disagree_are_found():
    write(a=app(), eu=config("eu", "us"), us=config("us"))
    words = "eu.yaml us.yaml eu,us=a.yaml"
    assert {"ConfigsDisagree", "NameserversDisagree"} <= set(reasons(words))
    write(us=config("us", "eu", zones=[{"name": "other.example.com"}]))
    assert answers(words)[0] == "at eu: eu | at us: REFUSED"


def test_a_wrong_gslb_harms_only_itself_and_stays_text():
    write(a=app() + app("blog", {"type": "\x1b[2J"}))
    result = simulate("eu,us=a.yaml")
    assert result.rows[2] == [HOST, "eu", "us", "eu"]
    assert "InvalidSpec in eu, us: a.yaml:" in result.stderr
    assert "\x1b" not in result.output


def test_a_k8gb_peer_and_a_delegated_zone_take_part():
    spec = {"loadBalancedZone": ZONE, "parentZone": "example.com"}
    zone = objects.resource("k8gb.io/v1beta1", "ZoneDelegation", "cloud", "", spec=spec)
    k8gb = {"peers": {"us": "127.0.0.1:1"}}
    write(a=[*app(), zone], eu=config("eu", k8gb=k8gb, zones=[{"name": "other.example.com"}]))
    result = simulate("eu.yaml eu,us=a.yaml")
    assert result.rows[1] == [HOST, "eu", "us", "eu"]
    assert "us: runs k8gb, and is simulated as if" in result.stderr


def test_standard_input_and_files_from_windows():
    write(a=app())
    text = Path("a.yaml").read_text()
    Path("b.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert simulate("eu=- us=b.yaml ap=-", stdin=text).rows[1][1:] == ["eu", "eu", "ap+us", "eu"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.yaml", "say whose manifests these are"),
        ("eu=none.yaml", "none.yaml"),
        ("eu=a.yaml --apply eu=-", "holds no object"),
        ("eu=a.yaml --apply eu=empty", "holds no object"),
        ("eu=a.yaml --context arn:aws:eks:1:cluster/us", "give the cluster's tag and its context"),
        ("eu=a.yaml --context us=", "nothing follows"),
        ("eu=", "nothing follows"),
        ("e_u=a.yaml", "is not a tag"),
        ("eu=a.yaml us=broken.yaml", "broken.yaml:"),
        ("eu.yaml", "names no directory, kubeconfig or context"),
        ("eu.yaml eu=a.yaml", "names the peer us, of which nothing is given"),
        ("us=eu.yaml", "a config for the cluster 'eu'"),
        ("eu.yaml eu,us=a.yaml --zone example.org", "the config files name the zones"),
        ("eu=a.yaml --context eu", "two sources"),
        ("eu=a.yaml --zone example.org", "(?s)lies outside every zone.*no cluster serves any host"),
        ("eu=a.yaml --apply ue=a.yaml", "there is no cluster 'ue'"),
    ],
)
def test_wrong_input_is_an_error(words, message):
    write(a=app(), eu=config("eu", "us"))
    Path("empty").mkdir()
    Path("broken.yaml").write_text("kind: [")
    with pytest.raises(FaultError, match=message):
        simulate(words)
