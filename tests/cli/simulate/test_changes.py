"""How a proposed change alters the answers."""

from pathlib import Path

from tests.cli.simulate.git import FAILOVER, HOST, ZONE, app, config, reasons, simulate, write
from tests.lab import objects

TWO = "eu,us=a.yaml"
TO_US = {"type": "failover", "primaryGeoTag": "us"}


def running(tag, address, created, **fields):
    """A config whose directory holds what a cluster would."""
    Path(tag).mkdir()
    metadata = {"creationTimestamp": f"{created}-01-01T00:00:00Z"}
    made = objects.application("shop", HOST, [address], metadata=metadata, **fields)
    peer = {"eu": "us", "us": "eu"}[tag]
    write(**{f"{tag}/a": made, tag: config(tag, peer, source={"directory": tag})})


def changed(words):
    return simulate(words).rows[1:]


def test_only_what_changes_is_listed():
    write(a=app() + app("blog"), b=app(strategy=TO_US)[:1])
    assert changed(f"{TWO} --apply eu,us=b.yaml") == [[HOST, "normal", "eu", "us"]]
    assert "alters no answer" in simulate(f"{TWO} --apply eu,us=a.yaml").stdout


def test_a_change_that_shows_only_in_an_outage():
    write(a=app(replicas=2), b=app(replicas=0))
    assert changed(f"{TWO} --replace us=b.yaml") == [[HOST, "lose eu", "us", "us (fail-open)"]]


def test_replacing_removes_what_is_left_out():
    write(a=app() + app("blog"), b=app("blog"))
    assert changed(f"{TWO} --replace eu,us=b.yaml")[0] == [HOST, "normal", "eu", "NXDOMAIN"]
    assert changed("eu,us=b.yaml --replace eu,us=a.yaml")[0] == [HOST, "normal", "NXDOMAIN", "eu"]


def test_a_new_ttl_or_address_is_a_change():
    write(a=app(), b=app(strategy=FAILOVER | {"dnsTtlSeconds": 5}))
    assert changed(f"{TWO} --apply eu,us=b.yaml")[0][2:] == ["eu, TTL 30", "eu, TTL 5"]
    write(b=[objects.ingress("shop", HOST, ["192.0.2.7"])])
    assert changed(f"{TWO} --apply eu=b.yaml")[0][2:] == ["eu at <eu>", "eu at 192.0.2.7"]


def test_objects_from_git_keep_the_age_status_and_pods_of_those_that_run():
    running("eu", "192.0.2.1", 2021, strategy=FAILOVER)
    running("us", "192.0.2.2", 2020, strategy=FAILOVER)
    write(same=app(), b=app(strategy=TO_US), new=app("blog"))
    result = simulate("eu.yaml us.yaml --replace eu,us=same.yaml")
    assert ("alters no answer" in result.stdout, result.stderr) == (True, "")
    assert changed("eu.yaml us.yaml --apply eu=b.yaml") == []
    assert reasons("eu.yaml us.yaml --apply eu=b.yaml") == ["ClustersDisagree"]
    assert changed("eu.yaml us.yaml --apply us=b.yaml") == [[HOST, "normal", "eu", "us"]]
    added = changed("eu.yaml us.yaml --apply eu,us=new.yaml")
    assert added[0] == [f"blog.{ZONE}", "normal", "NXDOMAIN", "eu"]


def test_manifests_without_a_namespace_go_where_they_are_told():
    running("eu", "192.0.2.1", 2020, strategy=FAILOVER, namespace="shop")
    running("us", "192.0.2.2", 2021, strategy=FAILOVER, namespace="shop")
    write(b=app(strategy=TO_US))
    assert reasons("eu.yaml us.yaml --apply eu,us=b.yaml") == ["HostClaimedElsewhere"]
    assert changed("eu.yaml us.yaml --apply eu,us=b.yaml -n shop") == [[HOST, "normal", "eu", "us"]]


def test_a_wrong_change_leaves_the_last_good_settings():
    write(a=app(), b=app(strategy={"type": "failovr"}))
    assert changed(f"{TWO} --apply eu,us=b.yaml") == []
    assert reasons(f"{TWO} --apply eu,us=b.yaml") == ["InvalidSpec"]


def test_a_new_cluster_comes_with_its_config():
    write(a=app(), ap=config("ap", "eu", "us"))
    rows = changed(f"{TWO} --apply ap.yaml --apply ap=a.yaml")
    assert rows == [[HOST, "lose eu", "us", "ap+us"]]
