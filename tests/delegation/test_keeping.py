"""Real replicas keep the parent zone current, in BIND and in the stand-in for Infoblox."""

import pytest

from gslbdns.delegation.plan import ParentRecords
from gslbdns.delegation.records import Delegation
from gslbdns.delegation.wanted import plan_for
from gslbdns.model.delegation import WantedDelegation
from gslbdns.model.fault import FaultError
from tests.cli.running import cli, unpack
from tests.lab.dnsworld import KEY_SECRET, PARENT
from tests.lab.infoblox import PASSWORD, Grid, WapiError
from tests.lab.replica import ZONE, Fleet, Replica

ADDRESSES = {"eu": "192.0.2.1", "us": "192.0.2.2", "ap": "192.0.2.3"}
GLUE = {tag: {"nameserver": {"addresses": [address]}} for tag, address in ADDRESSES.items()}


def servers(*tags):
    return {(f"ns-{tag}.{ZONE}", ADDRESSES[tag]) for tag in tags}


def faults(replica):
    return str(replica.faults())


def drift(replica):
    return replica.metric("gslbdns_delegation_drift", zone=ZONE)


@pytest.fixture
def grid(tmp_path):
    with Grid(tmp_path / "grid") as grid:
        files = {f"{name}File": str(grid.folder / name) for name in ("username", "password")}
        infoblox = {"url": grid.url, "caFile": str(grid.folder / "ca.crt"), **files}
        grid.config = {"infoblox": infoblox, "intervalSeconds": 1}
        yield grid


def after_more_reads(replica, grid):
    logins = grid.logins
    replica.wait_until(lambda: grid.logins > logins + 2, "more reads")


def test_a_cluster_joins_once_it_serves_and_leaves_once_all_retire_it(world, tmp_path):
    def delegated():
        lines = map(str.split, world.parent.records("example.com"))
        return {
            (name[:-1], data) for name, _, kind, data, *_ in lines if kind == "A" and ZONE in name
        }

    rfc2136 = {"primary": f"{PARENT}:53", "keyFile": str(world.key_file)}
    keeping = {"rfc2136": rfc2136, "intervalSeconds": 1}
    each = GLUE | {"ap": {"delegation": {}}}
    eu, us, ap = fleet = Fleet(tmp_path, each=each, delegation=keeping)
    with fleet:
        eu.wait_until(lambda: delegated() == servers("eu", "us"), "those with an address")
        ap.configure(**GLUE["ap"])
        eu.wait_until(lambda: delegated() == servers(*ADDRESSES), "the third")
        world.parent.update("example.com", delete=[f"ns-us.{ZONE}. A"])
        eu.wait_until(lambda: delegated() == servers(*ADDRESSES), "the repair")

        eu.configure(delegation=keeping | {"retiring": ["ap"]})
        eu.wait_until(lambda: "are not wanted by ap, us" in faults(eu) and drift(eu), "a fault")
        assert delegated() == servers(*ADDRESSES)
        us.configure(delegation=keeping | {"retiring": ["ap"]})
        ap.configure(delegation={"retiring": ["ap"]})
        eu.wait_until(lambda: delegated() == servers("eu", "us"), "the retirement")
        eu.wait_until(lambda: faults(eu) == "[]" and not drift(eu), "no drift")
        cli("supportbundle", "--server", eu.url, "-f", tmp_path / "bundle.tgz")
    assert all(KEY_SECRET not in t for t in (eu.log(), *unpack(tmp_path / "bundle.tgz").values()))


def test_no_outage_and_no_lost_config_changes_it(grid, tmp_path):
    each = {tag: GLUE[tag] | {"delegation": grid.config if tag == "eu" else {}} for tag in GLUE}
    eu, us, ap = fleet = Fleet(tmp_path, each=each)
    with fleet:
        eu.wait_until(lambda: grid.servers(ZONE) == servers(*ADDRESSES), "the delegation")
        writes = len(grid.writes)
        for lost in (ap, us):
            lost.kill()
            eu.wait_until(lambda r=lost: eu.peers()[r.cluster]["contact"] == "lost", "the loss")
            after_more_reads(eu, grid)
        assert not drift(eu)

        eu.configure(zones=[{"name": ZONE, "ttl": 60}])
        eu.wait_until(lambda: "no majority" in faults(eu) and drift(eu), "a minority's fault")
        eu.configure(zones=[{"name": ZONE}], fleet=eu.config["fleet"] | {"peers": {}})
        eu.wait_until(lambda: f"also delegates it to ns-ap.{ZONE}" in faults(eu), "the strangers")
        grid.fail["GET"] = WapiError("Internal error", "Server.Ibap", 500)
        eu.wait_until(lambda: "HTTP 500" in faults(eu), "the failed read")
        assert (len(grid.writes), drift(eu)) == (writes, 1)
        cli("supportbundle", "--server", eu.url, "-f", tmp_path / "bundle.tgz")
    assert all(PASSWORD not in t for t in (eu.log(), *unpack(tmp_path / "bundle.tgz").values()))


def test_a_shadow_writes_nothing_and_a_k8gb_clusters_entry_stays(grid, tmp_path):
    theirs = {"name": "gslb-ns-us-cloud.example.com", "address": "192.0.2.2"}
    ours = {"name": "gslb-ns-eu-cloud.example.com", "address": "192.0.2.99"}
    grid.add("zone_delegated", fqdn=ZONE, delegate_to=[theirs, ours], comment="theirs")
    config = {"zones": [{"name": ZONE, "parent": "example.com"}], "delegation": grid.config}
    config |= GLUE["eu"] | {"k8gb": {"peers": {"us": "127.0.0.1:1"}}}
    with Replica(tmp_path / "eu", shadow=True, **config) as shadow:
        shadow.wait_until(lambda: drift(shadow), "the drift")
        assert grid.writes == []
    with Replica(tmp_path / "eu", **config) as replica:
        replica.wait_until(lambda: "updated" in replica.log(), "the write")
        assert grid.servers(ZONE) == {(*theirs.values(),), (ours["name"], "192.0.2.1")}


def test_another_fleets_delegation_is_left_alone(grid, tmp_path):
    grid.add(
        "zone_delegated", fqdn=ZONE, delegate_to=[{"name": "f5.example.com", "address": "::9"}]
    )
    with Replica(tmp_path / "eu", delegation=grid.config, **GLUE["eu"]) as replica:
        replica.wait_until(
            lambda: "none of those servers would remain" in faults(replica), "a fault"
        )
        assert (grid.writes, drift(replica)) == ([], 1)


def test_a_peer_that_is_a_shadow_keeps_the_entry_of_its_k8gb(grid, tmp_path):
    theirs = {"name": f"ns-us.{ZONE}", "address": "192.0.2.99"}
    grid.add("zone_delegated", fqdn=ZONE, delegate_to=[theirs])
    each = {"eu": GLUE["eu"] | {"delegation": grid.config}, "us": GLUE["us"] | {"shadow": True}}
    with Fleet(tmp_path, ("eu", "us"), each=each) as fleet:
        fleet["eu"].wait_until(lambda: grid.servers(ZONE) >= servers("eu"), "the write")
        after_more_reads(fleet["eu"], grid)
    assert grid.servers(ZONE) == servers("eu") | {(*theirs.values(),)}


def test_a_second_fleet_with_the_same_tags_takes_nothing_over_while_a_cluster_is_not_ready():
    theirs = Delegation(ZONE, 60, {name: (address,) for name, address in servers("eu", "us")})
    current = ParentRecords("example.com", {(r.name, r.type): r for r in theirs.records()})
    wanted = WantedDelegation(ZONE, 60, ((f"ns-eu.{ZONE}", ("10.0.0.1",)),), (f"ns-us.{ZONE}",), ())
    with pytest.raises(FaultError, match="none of those servers would remain"):
        plan_for(wanted, current, ())


def test_the_ds_is_looked_up_while_a_cluster_that_may_sign_is_not_heard(world, grid, tmp_path):
    world.delegate(ZONE, {f"ns-ap.{ZONE}": [ADDRESSES["ap"]]}, ttl=2)
    world.parent.update("example.com", add=[f"{ZONE}. 2 DS 1 13 2 {'ab' * 32}"])
    each = {tag: GLUE[tag] | {"delegation": grid.config if tag == "eu" else {}} for tag in GLUE}
    eu, us, _ = Fleet(tmp_path, each=each, resolvers=[f"{PARENT}:53"])
    with eu, us:
        barred = f"no address is added for ns-eu.{ZONE}, ns-us.{ZONE}"
        eu.wait_until(lambda: barred in faults(eu), "the fault")
        assert grid.writes == []
        world.parent.update("example.com", delete=[f"{ZONE}. DS"])
        eu.wait_until(lambda: grid.writes and grid.servers(ZONE) == servers("eu", "us"))
