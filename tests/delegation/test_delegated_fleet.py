"""Real replicas on port 53, behind a real parent, asked by real resolvers."""

import json
import re
import shutil

import dns.rcode
import pytest

from tests.lab.dnsworld import PARENT
from tests.lab.objects import application
from tests.lab.processes import run
from tests.lab.programs import ROOT, require
from tests.lab.replica import ZONE, Fleet

ADDRESSES = {"eu": "192.0.2.1", "us": "192.0.2.2"}
SITES = {"eu": "127.0.1.1", "us": "127.0.2.1"}
STRATEGIES = {
    "app": {"type": "roundRobin"},
    "a.b.deep": {"type": "failover", "primaryGeoTag": "eu"},
    "even": {"type": "roundRobin", "weight": {"eu": 50, "us": 50}},
    "canary": {"type": "roundRobin", "weight": {"eu": 95, "us": 5}},
    # On loopback a query comes from the address that it goes to: each server's own region.
    "near": {
        "type": "geoip",
        "regions": [{"sites": [tag], "networks": [f"{a}/32"]} for tag, a in ADDRESSES.items()],
    },
}
HOSTS = [f"--host={name}.{ZONE}" for name in STRATEGIES]


def two_clusters(world, folder, **zone):
    world.network.add(*ADDRESSES.values())
    each = {
        tag: {"listen": {"dns": f"{address}:53"}, "nameserver": {"addresses": [address]}}
        for tag, address in ADDRESSES.items()
    }
    fleet = Fleet(folder, tuple(each), each=each, proxied=True, zones=[{"name": ZONE, **zone}])
    for replica in fleet:
        for number, (name, strategy) in enumerate(STRATEGIES.items()):
            site = [SITES[replica.cluster]]
            replica.write(
                name, *application(f"a{number}", f"{name}.{ZONE}", site, strategy=strategy)
            )
    return fleet


@pytest.fixture
def delegate(delegation, world):
    def apply(fleet):
        fleet.expect(f"app.{ZONE}", set(SITES.values()))
        options = ["--primary", PARENT, "--key-file", world.key_file, "--yes"]
        result = delegation("apply", "--server", fleet["eu"].url, *options)
        assert (result.status, result.err) == (0, "")

    return apply


@pytest.fixture
def codes(delegation):
    def verify(*options):
        result = delegation("verify", "--parent-server", PARENT, "-ojson", *options)
        return {fault["code"] for fault in json.loads(result.out)["items"][0]["faults"]}

    return verify


@pytest.mark.parametrize("zone", [{}, {"parent": "example.com"}], ids=["glue", "k8gb-names"])
def test_resolvers_find_the_zone_with_either_nameserver_dead(
    world, tmp_path, delegate, codes, zone
):
    with two_clusters(world, tmp_path, **zone) as fleet:
        delegate(fleet)
        assert codes("--server", fleet["us"].url) == set()
        for dead in ADDRESSES.values():
            with world.network.dropping(dead):
                for start in world.unbound, world.bind:
                    resolver = start()
                    assert resolver.addresses(f"a.b.deep.{ZONE}") == {SITES["eu"]}
                    assert resolver.addresses(f"app.{ZONE}") == set(SITES.values())
                    assert resolver.ask(f"b.deep.{ZONE}").rcode() == dns.rcode.NOERROR
                    assert resolver.ask(f"x.deep.{ZONE}").rcode() == dns.rcode.NXDOMAIN
                    resolver.stop()

        fleet["eu"].kill()
        fleet["us"].expect(f"a.b.deep.{ZONE}", {SITES["us"]})
        for resolver in world.unbound(), world.bind():
            assert resolver.addresses(f"a.b.deep.{ZONE}") == {SITES["us"]}
        assert codes("--server", fleet["us"].url, "--timeout=2") == {"unreachable"}


def test_answers_that_vary_raise_no_alarm_but_a_split_fleet_does(world, tmp_path, delegate, codes):
    with two_clusters(world, tmp_path) as fleet:
        delegate(fleet)
        for replica in fleet:
            replica.expect(f"near.{ZONE}", {SITES[replica.cluster]})
        assert codes("--zone", ZONE, *HOSTS) == set()

        fleet.cut("eu", "us")
        for replica in fleet:
            replica.expect(f"app.{ZONE}", {SITES[replica.cluster]})
        for host in HOSTS:
            assert codes("--zone", ZONE, host) == {"nameservers-disagree"}


def test_zonemaster_finds_no_fault_of_ours(world, tmp_path, delegate):
    require("zonemaster-cli")
    with two_clusters(world, tmp_path) as fleet:
        delegate(fleet)
        options = ["--hints", world.hints, "--no-ipv6", "--json", "--raw", "--level", "INFO"]
        messages = json.loads(run("zonemaster-cli", *options, ZONE).stdout)
    problems = {m["tag"] for m in messages if m["level"] not in ("INFO", "NOTICE")}
    # These two are about the lab's addresses.
    assert problems <= {"NAMESERVER_IP_PRIVATE_NETWORK", "NAMESERVER_IP_WITHOUT_REVERSE"}
    passed = {"ARE_AUTHORITATIVE", "ADDRESSES_MATCH", "NAMES_MATCH", "EDNS0_SUPPORT", "ONE_SOA"}
    assert passed <= {message["tag"] for message in messages}


def test_the_manuals_examples_print_what_it_shows(world, tmp_path, delegation, monkeypatch):
    manual = (ROOT / "docs/guides/delegation.md").read_text()
    examples = re.findall(r"```console\n\$ gslbdns delegation (.*?)\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == 3
    with two_clusters(world, tmp_path) as fleet:
        fleet.expect(f"app.{ZONE}", set(SITES.values()))
        world.unbound()
        shutil.copy(fleet["eu"].config_file, tmp_path / "eu.yaml")
        shutil.copy(world.key_file, tmp_path)
        monkeypatch.chdir(tmp_path)
        for command, output in examples:
            assert delegation(*command.split()).out == output
