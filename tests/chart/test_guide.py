"""The install, cluster and upgrade guides, block by block.

Each pod runs with the rendered config, arguments and token.
"""

import json

import pytest

from tests.chart.guide import DNS, HOST, SITE, blocks, empty_clusters
from tests.chart.load import Load, ask
from tests.lab.replica import SYSTEM, ZONE
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.timeout(1800)

INSTALL, LINK, SERVE, PRINT, VERIFY = blocks("install")
JOIN, ADMIT, USE, DRAIN, STOP, REMOVE = blocks("clusters")
[RESTART] = blocks("upgrade")


def sites(*tags):
    return frozenset(SITE[tag] for tag in tags)


def info(pod):
    return json.loads(pod.get(f"{SYSTEM}/info")[1])


def pods(guide, *tags):
    return [pod for tag in tags for pod in guide.nodes[tag].serving()]


def expect(guide, tags, name, answer, kind="A"):
    """Wait for every pod of these clusters, each asked at its own address."""
    for pod in pods(guide, *tags):
        wait_for(
            lambda pod=pod: ask(pod.address, name, kind, port=pod.port("dns")) == answer,
            f"{pod.name} to answer {name} with {answer}",
        )


def settle(guide, *tags):
    for tag in tags:
        wait_for(lambda tag=tag: len(guide.nodes[tag].pods) == 2, "the old pods to end")


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    """The four numbered steps are done. Whatever a test does, `eu` goes on serving HOST."""
    with empty_clusters(tmp_path_factory.mktemp("guide")) as guide:
        guide.printed = [guide.run(block) for block in (INSTALL, LINK)]
        settle(guide, "eu", "us")
        guide.run(SERVE)
        expect(guide, ["eu", "us"], HOST, sites("eu", "us"))
        guide.delegate(guide.run(PRINT))
        guide.resolver = guide.world.unbound()
        guide.printed.append(guide.run(VERIFY))
        yield guide


def test_a_resolver_reaches_both_clusters_through_the_parent(guide):
    installed, linked, verified = guide.printed
    assert "kubectl -n gslbdns get service gslbdns-fleet" in installed
    assert "fleet.peers.us in the other clusters:\n  192.0.2.12:8443\n" in linked
    assert "for the parent zone:\n  192.0.2.2\n" in linked
    assert "no faults" in verified
    assert guide.resolver.addresses(HOST) == sites("eu", "us")
    expect(guide, ["eu"], f"ns-us.{ZONE}", {DNS["us"]})
    expect(guide, ["eu"], f"nothing.{ZONE}", "NXDOMAIN")


def test_the_pods_have_all_that_they_need(guide):
    for pod in pods(guide, "eu"):
        assert (info(pod)["replica"], info(pod)["faults"]) == (pod.name, [])
        assert " ERROR " not in pod.process.output().upper()
    one, other = pods(guide, "eu")
    linked = f"linked to eu at {other.address}:8443"
    wait_for(lambda: linked in one.process.output(), "a link between siblings")


def test_a_rolling_restart_under_load_loses_no_query(guide):
    before, answer = pods(guide, "eu"), ask(DNS["eu"], HOST)
    with Load(HOST, [DNS["eu"]]) as load:
        guide.run(RESTART)
        wait_for(lambda: all(pod.ended for pod in before), "the old pods to end")
    assert SITE["eu"] in answer
    assert load.answers.keys() == {answer}
    assert [pod.process.popen.returncode for pod in before] == [0, 0]
    assert [pod.ready for pod in pods(guide, "eu")] == [True, True]


def test_a_cluster_joins_and_another_retires_with_no_wrong_answer(guide):
    running = [pod.process for pod in pods(guide, "eu")]
    with Load(HOST, [DNS["eu"], DNS["us"]]) as load:
        guide.run(JOIN)
        guide.run(ADMIT)
    assert load.answers.keys() == {sites("eu", "us")}
    expect(guide, ["za"], HOST, sites("eu", "us"))

    with Load(HOST, list(DNS.values())) as load:
        guide.delegate(guide.run(USE))
        expect(guide, DNS, HOST, sites("eu", "us", "za"))
        expect(guide, DNS, ZONE, {f"ns-{tag}.{ZONE}." for tag in DNS}, "NS")
        assert "no faults" in guide.run(VERIFY)
        guide.run(DRAIN)
        expect(guide, DNS, HOST, sites("eu", "za"))
    assert sites("eu", "us", "za") in load.answers
    assert load.answers.keys() <= {sites("eu", "us"), sites("eu", "us", "za"), sites("eu", "za")}

    with Load(HOST, [DNS["eu"], DNS["za"]]) as load:
        guide.run(STOP)
        wait_for(lambda: not guide.nodes["us"].pods, "us to stop")
        guide.run(REMOVE)
        expect(guide, ["eu", "za"], ZONE, {f"ns-eu.{ZONE}.", f"ns-za.{ZONE}."}, "NS")
        guide.nodes["eu"].cluster.kubectl("delete", "drain", "retire-us", "-n", "gslbdns")
        expect(guide, ["eu", "za"], f"ns-us.{ZONE}", "NXDOMAIN")
    assert load.answers.keys() == {sites("eu", "za")}
    assert [pod.process for pod in pods(guide, "eu")] == running, "new peers need no restart"


def test_containers_that_restart_in_an_outage_serve_their_saved_state(guide):
    keeper, blank = pods(guide, "eu")
    answer, state = ask(DNS["eu"], HOST), "/var/cache/gslbdns/state.json"
    wait_for(lambda: all(site in keeper.path(state).read_text() for site in answer))
    # With the other clusters gone too, nobody can hand eu's last report back to it.
    for node in guide.nodes.values():
        node.cluster.close()
    for pod in pods(guide, "us", "za"):
        pod.remove()

    with keeper.killed(), blank.killed():
        blank.path(state).unlink()
    wait_for(lambda: keeper.ready, "the restarted container to be ready")
    assert (info(keeper)["savedState"], info(keeper)["synced"]) == (True, False)
    assert SITE["eu"] in answer
    wait_for(lambda: ask(DNS["eu"], HOST) != "Timeout", "the Service to follow")
    assert {ask(DNS["eu"], HOST) for _ in range(4)} == {answer}
    assert ask(DNS["eu"], f"nothing.{ZONE}") == "SERVFAIL"
    # As a new pod would, the other starts with nothing, and is not sent saved state.
    started = wait_for(lambda: info(blank), ignore=OSError)
    assert (started["ready"], started["hosts"]) == (False, 0)
    wait_for(lambda: ask(blank.address, HOST, port=blank.port("dns"), tcp=True) == "SERVFAIL")
