"""The DS in `print`, `apply` and `verify`, and the controller, with real replicas and BIND."""

import json
import shutil

import pytest

from gslbdns.dns.dnskey import ds_text
from gslbdns.dnssec.key_file import ZoneKeys, with_new_key, write_keys
from gslbdns.dnssec.steps import Waits
from gslbdns.dnssec.waits_file import write_waits
from tests.cli.running import cli
from tests.lab.dnsworld import PARENT, PARENT_ZONE
from tests.lab.infoblox import Grid
from tests.lab.preloads import skewed_clock
from tests.lab.processes import run
from tests.lab.replica import ZONE, Fleet

ADDRESSES = {"eu": "192.0.2.1", "us": "192.0.2.2"}
KEYS, OTHER = (with_new_key(ZoneKeys(ZONE, ())) for _ in range(2))
DS, OTHER_DS = (ds_text(ZONE, keys.dnskeys[0]) for keys in (KEYS, OTHER))
PRINT = "print", "--parent-server", PARENT, "--server"
UNSIGNED = [{"name": ZONE, "ttl": 2}]
SIGNED = [UNSIGNED[0] | {"dnssec": {"keys": "keys"}}]


def two_clusters(world, folder, us=None, **config):
    world.network.add(*ADDRESSES.values())
    each = {
        tag: {"listen": {"dns": f"{address}:53"}, "nameserver": {"addresses": [address]}}
        for tag, address in ADDRESSES.items()
    }
    each["us"] |= us or {}
    fleet = Fleet(folder, tuple(each), each=each, zones=SIGNED, **config)
    for replica in fleet:
        write_keys(replica.folder / "keys", KEYS)
    return fleet


def delegate(world, *tags, ds=()):
    world.delegate(ZONE, {f"ns-{tag}.{ZONE}": [ADDRESSES[tag]] for tag in tags}, ttl=2)
    world.parent.update(
        "example.com", delete=[f"{ZONE}. DS"], add=[f"{ZONE}. 2 DS {d}" for d in ds]
    )


def in_parent(world, rdtype):
    lines = (line.split(maxsplit=3) for line in world.parent.records("example.com"))
    return {data for name, _, kind, data in lines if (name, kind) == (f"{ZONE}.", rdtype)}


@pytest.fixture
def apply(delegation, world):
    def run(replica, *options):
        primary = ["--primary", PARENT, "--key-file", world.key_file, "--yes"]
        return delegation("apply", "--server", replica.url, *primary, *options)

    return run


@pytest.fixture
def codes(delegation):
    def verify():
        result = delegation("verify", "--parent-server", PARENT, "-ojson", "--zone", ZONE)
        [item] = json.loads(result.out)["items"]
        return [{finding["code"] for finding in item[level]} for level in ("faults", "warnings")]

    return verify


def test_no_ds_is_printed_or_written_until_every_nameserver_signs(
    world, tmp_path, delegation, apply, codes
):
    eu, us = fleet = two_clusters(world, tmp_path, us={"zones": UNSIGNED})
    with fleet:
        printed = delegation(*PRINT, eu.url)
        assert (printed.status, " DS " in printed.out) == (0, False)
        assert f"no valid signature from ns-us.{ZONE} (192.0.2.2)" in printed.err
        assert "the DS is left as it is" in apply(eu).out
        assert (len(in_parent(world, "NS")), in_parent(world, "DS")) == (2, set())
        assert codes() == [set(), {"keys-differ", "no-ds"}]

        us.configure(zones=SIGNED)
        fleet.expect(ZONE, {DS}, "CDS")
        for form in "bind", "nsupdate", "route53", "terraform", "powershell", "infoblox":
            printed = delegation(*PRINT, eu.url, "-o", form)
            assert DS.split()[3] in (printed.err if form == "infoblox" else printed.out)

        keys = "--keys", eu.folder / "keys"
        assert "caches may hold unsigned answers" in apply(eu, *keys).out
        status = "dnssec", "status", *keys, "--parent-server", PARENT
        assert ": wait: caches may hold unsigned answers; from 20" in cli(*status).out
        assert in_parent(world, "DS") == set()
        cli("dnssec", "serve-ds", *status[2:], code=1)
        eu.wait_until(lambda: ": update-ds: " in cli(*status).out)
        assert f"+ {ZONE}. 2 IN DS {DS}" in apply(eu, *keys).out
        assert (in_parent(world, "DS"), codes()) == ({DS}, [set(), set()])
        assert "up to date" in apply(eu).out
        assert ": signed: " in cli(*status).out
        cli("dnssec", "roll", *keys)
        shutil.copytree(keys[1], us.folder / "keys", dirs_exist_ok=True)
        for replica in fleet:
            replica.wait_until(lambda r=replica: len(r.answer(ZONE, "CDS")) == 2)
        no_parent = "--parent-server=127.0.0.1:9", "--timeout=1"
        assert delegation("print", "--server", eu.url, *keys, *no_parent).out.count(" IN DS ") == 2

        us.kill()
        assert "cannot be asked" in apply(eu).out
        assert ": unknown: " in cli(*status, code=1).out
        assert in_parent(world, "DS") == {DS}


def test_a_new_delegation_gets_its_ds_at_once_and_nsupdate_removes_it(
    world, tmp_path, delegation, apply
):
    eu, _ = fleet = two_clusters(world, tmp_path)
    with fleet:
        fleet.expect(ZONE, {DS}, "CDS")
        assert (apply(eu).status, in_parent(world, "DS")) == (0, {DS})
        cli("dnssec", "off", "--config", eu.config_file, "--parent-server", PARENT)
        shutil.copytree(eu.folder / "keys", fleet["us"].folder / "keys", dirs_exist_ok=True)
        fleet.expect(ZONE, {"0 0 0 00"}, "CDS")
        script = delegation(*PRINT, eu.url, "-o", "nsupdate").out
        run("nsupdate", "-k", world.key_file, input=f"server {PARENT}\n{script}")
        assert (len(in_parent(world, "NS")), in_parent(world, "DS")) == (2, set())


def test_a_nameserver_that_cannot_sign_under_the_ds_is_not_added_by_apply_and_fails_verify(
    world, tmp_path, apply, codes
):
    eu, us = fleet = two_clusters(world, tmp_path)
    write_keys(us.folder / "keys", OTHER)
    delegate(world, "eu", ds=[DS])
    with fleet:
        refused = apply(eu)
        assert (refused.status, len(in_parent(world, "NS"))) == (1, 1)
        assert f"ns-us.{ZONE} (192.0.2.2): it does not sign with a key" in refused.err
        delegate(world, "eu", "us", ds=[DS])
        assert codes() == [{"ds-mismatch"}, {"keys-differ"}]
        status = cli(
            "dnssec", "status", "--config", eu.config_file, "--parent-server", PARENT, code=1
        )
        assert ": repair: " in status.out

        write_keys(us.folder / "keys", KEYS)
        fleet.expect(ZONE, {DS}, "CDS")
        delegate(world, "eu", ds=[DS, OTHER_DS])
        assert (apply(eu).status, len(in_parent(world, "NS"))) == (0, 2)
        assert codes() == [set(), {"unused-ds"}]
        assert (apply(eu).status, in_parent(world, "DS")) == (0, {DS})


def test_print_offers_nothing_beside_a_strange_nameserver_or_during_the_recorded_wait(
    world, tmp_path, delegation
):
    eu, _ = fleet = two_clusters(world, tmp_path)
    servers = {f"ns-{tag}.{ZONE}": [address] for tag, address in ADDRESSES.items()}
    world.delegate(ZONE, servers | {f"old.{ZONE}": ["192.0.2.9"]})
    world.authority(["192.0.2.9"], {ZONE: PARENT_ZONE})
    with fleet:
        fleet.expect(ZONE, {DS}, "CDS")
        printed = delegation(*PRINT, eu.url)
        assert (DS in printed.out, f"no valid signature from old.{ZONE}" in printed.err) == (0, 1)
        world.delegate(ZONE, servers)
        keys = "--keys", eu.folder / "keys"
        write_waits(keys[1], ZONE, Waits(longest_ttl=3600))  # As when nothing signed yet.
        assert DS not in delegation(*PRINT, eu.url, *keys).out
        assert ": wait: " in cli("dnssec", "status", *keys, "--parent-server", PARENT).out
        printed = delegation(*PRINT, eu.url, *keys)
        assert (DS in printed.out, "caches may hold unsigned" in printed.err) == (False, True)


def test_a_zone_within_a_served_zone_gets_its_ds_only_after_the_wait(world, tmp_path):
    inner = f"inner.{ZONE}"
    eu, us = fleet = two_clusters(world, tmp_path)
    keys = "--keys", tmp_path / "inner"
    cli("dnssec", "init", "--out", keys[1], inner)
    for replica in fleet:
        replica.configure(
            zones=[*SIGNED, {"name": inner, "ttl": 2, "dnssec": {"keys": "../inner"}}]
        )
    options = *keys, *(f"--parent-server={address}" for address in ADDRESSES.values())
    with fleet:
        for replica in fleet:
            replica.wait_until(lambda r=replica: r.answer(inner, "CDS"))
        assert "caches may hold unsigned" in cli("dnssec", "serve-ds", *options, code=1).err
        eu.wait_until(lambda: "update-ds" in cli("dnssec", "status", *options).out)
        assert eu.answer(inner, "DS") == set()
        cli("dnssec", "serve-ds", *options)
        fleet.expect(inner, ds := eu.answer(inner, "CDS"), "DS")
        assert ": signed: " in cli("dnssec", "status", *options).out
        us.kill()
        eu.expect(inner, set(), "CDS")
        assert eu.answer(inner, "DS") == ds
        cli("dnssec", "off", *options, "--timeout=0.5")
        eu.expect(inner, set(), "DS")


def test_the_controller_moves_glue_to_a_server_that_does_not_sign_only_if_none_signs(
    world, tmp_path
):
    rfc2136 = {"primary": f"{PARENT}:53", "keyFile": str(world.key_file)}
    keeping = {"rfc2136": rfc2136, "intervalSeconds": 1}
    eu, _ = fleet = two_clusters(world, tmp_path, us={"zones": UNSIGNED}, delegation=keeping)
    delegate(world, "eu", ds=[DS])
    old = [f"{ZONE}. 2 NS ns-us.{ZONE}.", f"ns-us.{ZONE}. 2 A 192.0.2.99"]
    world.parent.update("example.com", add=old)
    with fleet:
        eu.wait_until(lambda: f"ns-us.{ZONE}, which may not sign" in eu.log())
        assert set(old) <= world.parent.records("example.com")
        eu.configure(zones=UNSIGNED)
        moved = f"ns-us.{ZONE}. 2 A {ADDRESSES['us']}"
        eu.wait_until(lambda: moved in world.parent.records("example.com"))


def test_signatures_from_a_wrong_clock_fail_verify(world, tmp_path, codes):
    delegate(world, "eu", "us", ds=[DS])
    with two_clusters(world, tmp_path, us={"env": skewed_clock(tmp_path, 3 * 86_400)}):
        assert codes()[0] == {"bad-signature", "ds-mismatch"}


def test_the_controller_adds_only_a_nameserver_that_signs_and_never_writes_the_ds(world, tmp_path):
    rfc2136 = {"primary": f"{PARENT}:53", "keyFile": str(world.key_file)}
    keeping = {"rfc2136": rfc2136, "intervalSeconds": 1}
    eu, us = fleet = two_clusters(world, tmp_path, us={"zones": UNSIGNED}, delegation=keeping)
    delegate(world, "eu", ds=[DS, OTHER_DS])
    with fleet:
        for replica in fleet:
            replica.wait_until(lambda r=replica: f"ns-us.{ZONE}, which may not sign" in r.log())
        assert len(in_parent(world, "NS")) == 1
        us.configure(zones=SIGNED)
        eu.wait_until(lambda: len(in_parent(world, "NS")) == 2)
        eu.wait_until(lambda: eu.metric("gslbdns_delegation_drift") == 0)
    assert in_parent(world, "DS") == {DS, OTHER_DS}


def test_with_infoblox_the_ds_is_printed_and_the_controller_looks_it_up(
    world, tmp_path, delegation
):
    delegate(world, "eu", ds=[DS])
    with Grid(tmp_path / "grid") as grid:
        files = {name: str(grid.folder / name) for name in ("username", "password", "ca.crt")}
        infoblox = {"url": grid.url, "caFile": files["ca.crt"]}
        infoblox |= {"usernameFile": files["username"], "passwordFile": files["password"]}
        config = {"delegation": {"infoblox": infoblox, "intervalSeconds": 1}}
        eu, us = fleet = two_clusters(world, tmp_path, us={"zones": UNSIGNED}, **config)
        with fleet:
            eu.wait_until(lambda: f"ns-us.{ZONE}, which may not sign" in eu.log())
            for replica in fleet:
                replica.configure(resolvers=[f"{PARENT}:53"])
            eu.wait_until(lambda: len(grid.servers(ZONE)) == 1)
            us.configure(zones=SIGNED)
            eu.wait_until(lambda: len(grid.servers(ZONE)) == 2)
            fleet.expect(ZONE, {DS}, "CDS")
            options = [f"--{name}-file={files[name]}" for name in ("username", "password")]
            options += ["--infoblox", grid.url, "--ca-file", files["ca.crt"], "--yes"]
            applied = delegation("apply", "--server", eu.url, *options)
        assert (applied.status, f"by hand to: {ZONE}. 2 IN DS {DS}" in applied.out) == (0, True)
