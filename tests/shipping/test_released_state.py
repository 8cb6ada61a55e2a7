"""Saved state across an upgrade from the released version, and a rollback to it."""

import shutil

import pytest

from tests.lab.objects import application, dns_endpoint, drain
from tests.lab.replica import ZONE, Fleet
from tests.shipping.outage import unreachable_source
from tests.shipping.released import saved_state

SITES = {"eu": "192.0.2.1", "us": "192.0.2.2"}
HELD, DRAINED, REMOTE = (f"{name}.{ZONE}" for name in ("held", "drained", "remote"))
US_FIRST = {"type": "failover", "primaryGeoTag": "us"}


def write_held(replica, ready):
    strategy = US_FIRST | {"failback": {"mode": "Manual"}, "dnsTtlSeconds": 7}
    addresses = [SITES[replica.cluster]]
    replica.write("held", *application("held", HELD, addresses, ready=ready, strategy=strategy))


def write_manifests(fleet):
    for replica in fleet:
        tag = replica.cluster
        write_held(replica, ready=1)
        replica.write("drained", *application("drained", DRAINED, [SITES[tag]], strategy=US_FIRST))
        replica.write("text", dns_endpoint("text", (f"text-{tag}.{ZONE}", "TXT", tag)))
    fleet["us"].write("remote", *application("remote", REMOTE, [SITES["us"]]))
    fleet["us"].write("drain", drain("work", site="us", host=DRAINED, reason="rewiring"))


def cut_off_from_its_objects(replica):
    replica.configure(source=unreachable_source(replica.folder))


def contents(replica):
    """Every value in the saved entries and ledger, by its path."""

    def leaves(value, path):
        if isinstance(value, dict | list):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(each, (*path, key))
        else:
            yield path, value

    state = saved_state(replica)
    groups = {tag: saved["entries"] for tag, saved in state["clusters"].items()}
    return {
        leaf
        for group, entries in (groups | {"ledger": state["ledger"]}).items()
        for entry in entries
        for leaf in leaves(entry, (group, entry["type"], entry.get("host") or entry.get("name")))
    }


@pytest.mark.parametrize(("writer", "reader"), [("old", "new"), ("new", "old")])
def test_saved_state_opens_whole(versions, writer, reader, tmp_path):
    fleet = Fleet(tmp_path, tuple(SITES), stateDirectory="state")
    eu, us = fleet
    eu.program = us.program = versions[writer]
    write_manifests(fleet)
    with fleet:
        fleet.expect(HELD, {SITES["us"]})
        fleet.expect(DRAINED, {SITES["eu"]})
        write_held(us, ready=0)
        eu.wait_until(lambda: eu.system("drains")["holds"], "a hold")
        write_held(us, ready=1)
        eu.wait_until(lambda: eu.system("drains")["holds"][0]["tierUp"], "us to recover")
        ledger = eu.system("drains")
        assert (eu.stop(), us.stop()) == (0, 0)
        saved = {writer: contents(eu)}

        # With no objects and no peer, all that eu knows comes from the file.
        eu.program = us.program = versions[reader]
        cut_off_from_its_objects(eu)
        eu.start()
        assert eu.system("info")["savedState"]
        assert eu.answer(HELD) == eu.answer(DRAINED) == {SITES["eu"]}
        assert eu.ask(HELD).answer[0].ttl == 7
        for tag in SITES:
            assert eu.answer(f"text-{tag}.{ZONE}", "TXT") == {f'"{tag}"'}
        assert [site["name"] for site in eu.system(f"hosts/{REMOTE}")["sites"]] == ["us"]
        for kind in "drains", "holds":
            (before,), (after,) = ledger[kind], eu.system("drains")[kind]
            assert (after["id"], after["since"]) == (before["id"], before["since"])

        # A replica saves as it stops, which shows each value that it has read.
        (eu.folder / "state/state.json").unlink()
        eu.stop()
        saved[reader] = contents(eu)
        assert {path[1] for path, _ in saved["old"]} >= {"host", "records", "drain", "hold"}
        assert saved["old"] - saved["new"] == set()

        # us returns healthy, with no saved state and no Drain, so only eu's file keeps it out.
        us.remove("drain")
        shutil.rmtree(us.folder / "state")
        eu.configure(source={"directory": "manifests"})
        eu.start(ready=False)
        us.start()
        eu.wait_ready()
        fleet.expect(REMOTE, {SITES["us"]})
        eu.wait_until(lambda: not eu.system("info")["savedState"], "live reports alone")
        for host in HELD, DRAINED:
            fleet.expect(host, {SITES["eu"]})
            health = {site["name"]: site["health"] for site in eu.system(f"hosts/{host}")["sites"]}
            assert health["us"] == "Healthy"
