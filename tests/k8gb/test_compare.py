"""`gslbdns compare`: its arithmetic on made-up replies, and the command on real servers."""

import json
import random

import pytest
import yaml
from click.testing import CliRunner

from gslbdns.cli.main import cli
from gslbdns.k8gb.compare.differences import SampledReply, differences
from tests.k8gb.standin import K8gbDns
from tests.lab.objects import application
from tests.lab.ports import free_port
from tests.lab.replica import ZONE, Replica

EU, US = ("192.0.2.1", "192.0.2.2"), ("198.51.100.1",)


def k8gb(eu, us):
    """Every address, and the site that was drawn first."""
    return lambda dice: dice.choices([EU + US, US + EU], [eu, us])[0]


def ours(eu, us):
    return lambda dice: dice.choices([EU, EU[::-1], US], [eu / 2, eu / 2, us])[0]


def shuffled(*addresses):
    return lambda dice: tuple(dice.sample(addresses, len(addresses)))


def fixed(*addresses):
    return lambda dice: addresses


@pytest.mark.parametrize(
    ("first", "second", "aspects"),
    [
        (k8gb(50, 50), ours(50, 50), []),
        (k8gb(97, 3), ours(97, 3), []),
        (ours(99, 1), ours(99, 1), []),
        (shuffled(*EU, *US), shuffled(*EU, *US), []),
        (fixed(*EU), shuffled(*EU), []),
        (k8gb(80, 20), ours(50, 50), ["shares"]),
        (ours(20, 80), ours(50, 50), ["shares"]),
        (k8gb(10, 90), shuffled(*EU, *US), ["shares"]),
        (k8gb(100, 0), ours(100, 0), ["records"]),
        (k8gb(80, 20), ours(100, 0), ["records"]),
        (fixed(*EU), fixed(*US), ["records"]),
        (shuffled(*EU, *US), shuffled(*EU), ["records"]),
        (fixed(), fixed(*US), ["records"]),
    ],
)
def test_chance_is_no_difference_and_a_difference_is_no_chance(first, second, aspects):
    dice = random.Random(1)
    for _ in range(20):
        samples = [
            [SampledReply("NOERROR", draw(dice), 30) for _ in range(400)]
            for draw in (first, second)
        ]
        for pair in samples, samples[::-1]:
            assert [aspect for aspect, _, _ in differences(*pair)] == aspects


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    theirs = {"same": EU, "moved": US, "brief": EU, "only-theirs": EU}
    zones = {ZONE: {f"{name}.{ZONE}": addresses for name, addresses in theirs.items()}}
    replica = Replica(tmp_path_factory.mktemp("eu"))
    for name in "same", "moved", "brief":
        strategy = {"type": "roundRobin", "dnsTtlSeconds": 5 if name == "brief" else 30}
        replica.write(name, *application(name, f"{name}.{ZONE}", EU, strategy=strategy))
    with K8gbDns(tmp_path_factory.mktemp("k8gb"), zones, plugins="loadbalance") as old, replica:
        yield str(old), replica.config["listen"]["dns"]


def compare(servers, names, *options, text=None):
    hosts = [f"{name}.{ZONE}" for name in names.split()]
    arguments = [*servers, *hosts, "--samples=40", "--timeout=30", *options]
    return CliRunner().invoke(cli, ["compare", *arguments], text, catch_exceptions=False)


def test_shuffled_answers_are_the_same(servers):
    listed = f"SAME.{ZONE}., same.{ZONE}\r\n".encode("utf-16")
    result = compare(servers, "", "-f", "-", text=listed)
    assert (result.exit_code, result.output) == (0, "1 the same, 0 different, 0 not compared\n")


def test_differences_are_listed(servers):
    result = compare(servers, "same moved brief only-theirs", "--type=a")
    assert result.exit_code == 1
    assert [line.split() for line in result.output.replace(", 192", ",192").splitlines()] == [
        ["HOST", "TYPE", "DIFFERS", *servers],
        [f"moved.{ZONE}", "A", "records", US[0], ",".join(EU)],
        [f"brief.{ZONE}", "A", "ttl", "30", "5"],
        [f"only-theirs.{ZONE}", "A", "response", ",".join(EU), "NXDOMAIN"],
        ["1", "the", "same,", "3", "different,", "0", "not", "compared"],
    ]


@pytest.mark.parametrize(("output", "load"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_a_document_for_scripts(servers, output, load):
    result = compare(servers, "brief nowhere", "--type=A", "--subnet=10.1.2.0/24", "-o", output)
    asked = {"type": "A", "subnet": "10.1.2.0/24"}
    assert result.exit_code == 3
    assert load(result.stdout) == {
        "first": servers[0],
        "second": servers[1],
        "hosts": 2,
        "differences": [
            {"host": f"brief.{ZONE}", **asked, "aspect": "ttl", "first": "30", "second": "5"}
        ],
        "failures": [
            {"host": f"nowhere.{ZONE}", **asked, "problem": "neither serves it (NXDOMAIN)"}
        ],
    }


def test_a_server_that_is_down_is_named_once(servers):
    dead = f"127.0.0.1:{free_port()}"
    result = compare([dead, servers[1]], "same moved", "--timeout=0.1")
    assert result.exit_code == 3
    [error] = result.stderr.splitlines()
    assert error.startswith(f"error: same.{ZONE} and 1 more: no reply from {dead}")


@pytest.mark.parametrize(("names", "said"), [("", "Name the hosts"), ("a\x1bb", r"'a\x1bb")])
def test_wrong_usage(servers, names, said):
    result = compare(servers, names)
    assert result.exit_code == 2
    assert said in result.stderr
