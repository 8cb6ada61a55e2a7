"""Lost clusters, cut links and drains."""

import socket

import pytest

from gslbdns.model.fault import FaultError
from tests.cli.simulate.git import HOST, ZONE, answers, app, config, report, simulate, write
from tests.lab import objects

TWO, THREE = "eu,us=a.yaml", "ap,eu,us=a.yaml"
TIERS = {"type": "failover", "tiers": [["eu"], ["us"], ["ap"]]}
SLOW = {"protocol": "HTTP", "intervalSeconds": 300}
TARGETS = [{"name": "dc", "addresses": ["198.51.100.1"]}]


@pytest.mark.parametrize("probe", [None, SLOW])
@pytest.mark.parametrize(
    ("words", "cell"),
    [
        ("--lose eu", "us"),
        ("--lose eu --lose US", "ap"),
        ("--lose eu --lose us --lose ap", "no nameserver"),
        ("--cut eu:us", "eu"),
        ("--cut eu:us --cut eu:ap", "eu"),
        ("--isolate eu", "at ap,us: us | at eu: eu"),
        ("--isolate ap", "at ap: ap | at eu,us: eu"),
        ("--drain eu", "us"),
        (f"--drain eu:{HOST} --lose us", "ap"),
        ("--drain eu --lose eu", "us"),
        ("--drain eu --drain us --drain ap", "SERVFAIL"),
    ],
)
def test_the_settled_answer(words, cell, probe):
    write(a=app(strategy=TIERS, probe=probe))
    assert answers(f"{THREE} {words}") == ["eu", cell]


def test_each_event_is_a_column():
    write(a=app())
    assert simulate(f"{TWO} --each cut --each drain").rows == [
        ["HOST", "NORMAL", "CUT eu:us", "DRAIN eu", "DRAIN us"],
        [HOST, "eu", "eu", "us", "eu"],
    ]


def test_a_drain_of_one_host_leaves_the_others():
    write(a=app() + app("blog"))
    assert [row[2] for row in simulate(f"{TWO} --drain eu:{HOST}").rows[1:]] == ["eu", "us"]


def test_an_open_port_does_not_hold_a_silent_site_for_good():
    reference = {"apiVersion": "v1", "kind": "Service", "name": "shop"}
    write(a=app(resourceRef=reference, hosts=[HOST]))
    assert answers(f"{TWO} --cut eu:us") == ["eu", "at eu: eu | at us: us"]


def test_a_lost_target_stays_in_the_answer_unless_it_is_probed():
    write(a=app(strategy={"type": "roundRobin"}, targets=TARGETS))
    assert answers(f"{TWO} --lose dc") == ["dc+eu+us", "dc+eu+us (dead)"]
    write(a=app(strategy={"type": "roundRobin"}, targets=TARGETS, probe=SLOW))
    assert answers(f"{TWO} --lose dc") == ["dc+eu+us", "eu+us"]


def test_weights_and_fallbacks_are_shown():
    strategy = {"type": "roundRobin", "weight": {"eu": 3, "us": 1}}
    write(a=app(strategy=strategy | {"allDown": {"cname": "sorry.example.com"}}))
    cells = answers(f"{TWO} --drain eu --drain us")
    assert cells == ["eu:75%+us:25%", "sorry.example.com (fallback)"]


def test_a_fallback_to_a_missing_name_is_nxdomain_only_in_a_zone_that_was_given():
    sorry = f"sorry.{ZONE}"
    write(a=app(strategy={"type": "roundRobin", "allDown": {"cname": sorry}}))
    assert answers(f"{TWO} --drain eu --drain us")[1] == f"{sorry} (fallback)"
    assert answers(f"{TWO} --drain eu --drain us --zone {ZONE}")[1] == "NXDOMAIN"


def test_a_client_takes_its_route():
    regions = [
        {"sites": ["eu", "us"], "countries": ["DE"]},
        {"sites": ["us"], "networks": ["0.0.0.0/1"]},
    ]
    write(a=app(strategy={"type": "geoip", "regions": regions}))
    assert answers(TWO) == ["eu+us (by client)", "us", "eu"]
    assert answers(f"{TWO} --client country=de") == ["eu", "us", "eu"]
    assert answers(f"{TWO} --client 10.0.0.1,country=DE") == ["us", "us", "eu"]
    assert answers(f"{TWO} --client 203.0.113.1")[0] == "eu+us"


def test_wide_gives_addresses_and_reasons():
    write(a=app())
    assert simulate(f"{TWO} --lose eu -o wide").rows[1:] == [
        [HOST, "normal", "eu,us", "eu", "<eu>", "30", "eu=Serving,us=Standby"],
        [HOST, "lose eu", "us", "us", "<us>", "30", "eu=Lost,us=Serving"],
    ]


def test_nothing_is_sent_and_no_secret_is_shown(monkeypatch):
    probe = SLOW | {"headers": {"Authorization": "hunter2"}}
    balanced = objects.ingress("shop", HOST, hostnames=["lb.example.net"])
    write(a=[*app(probe=probe)[::2], balanced])

    def refuse(*_, **__):
        raise AssertionError("the network was used")

    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, name, refuse)
    found = report(f"{TWO} --each isolate")
    assert found["results"][0]["answers"][0]["reply"]["addresses"] == ["<lb.example.net>"]
    assert any("lb.example.net not looked up" in each for each in found["assumed"])
    assert "hunter2" not in str(found)


def test_a_site_that_may_not_be_probed_goes_with_its_link():
    write(
        a=objects.application("shop", HOST, ["192.0.2.1"]),
        b=app(strategy={"type": "roundRobin"}),
        eu=config("eu", "us", probes={"networks": ["10.0.0.0/8"]}),
        us=config("us", "eu", probes={"networks": ["10.0.0.0/8"]}),
    )
    cells = answers("eu.yaml us.yaml eu=a.yaml us=b.yaml --cut eu:us")
    assert cells == ["eu+us", "at eu: eu+us | at us: us"]


def test_more_hosts_than_one_step_takes_all_settle(monkeypatch):
    monkeypatch.setattr("gslbdns.engine.engine.WORK_PER_STEP", 3)
    strategies = [TIERS | {"dnsTtlSeconds": ttl} for ttl in range(1, 21)]
    write(a=[obj for n, each in enumerate(strategies) for obj in app(f"h{n}", each, probe=SLOW)])
    rows = simulate(f"{TWO} --zone {ZONE} --lose eu").rows[1:]
    assert [row[1:] for row in rows] == [["eu", "us"]] * 20


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--lose ue", "no site 'ue'; use one of eu, us"),
        ("--cut eu:ap", "no cluster 'ap'"),
        ("--isolate ap", "no cluster 'ap'"),
        (f"--drain eu:shp.{ZONE}", f"the nearest are {HOST}"),
        (f"--host shp.{ZONE}", f"the nearest are {HOST}"),
        (f"ap=b.yaml --drain ap:{HOST}", "with the site ap"),
    ],
)
def test_an_unknown_name_is_an_error(words, message):
    write(a=app(), b=app("blog"))
    with pytest.raises(FaultError, match=message):
        simulate(f"{TWO} {words}")


@pytest.mark.parametrize(
    "words", ["--cut eu", "--cut eu:eu", "--client me", "--expect e --lose eu"]
)
def test_a_wrong_flag_is_a_usage_error(words):
    assert "Error: " in simulate(f"{TWO} {words}", status=2).stderr
