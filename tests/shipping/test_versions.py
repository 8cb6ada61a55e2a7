"""Replicas of adjacent versions, side by side and one after the other."""

import hashlib
import json
import sys

import pytest

from tests.lab.objects import application
from tests.lab.ports import free_port
from tests.lab.programs import ROOT
from tests.lab.replica import ZONE, Fleet, Replica
from tests.shipping.newer import extended
from tests.shipping.outage import unreachable_source

WEB = f"web.{ZONE}"
EU, US, AP = "192.0.2.1", "192.0.2.2", "192.0.2.3"


def test_a_newer_replicas_report_is_used_and_relayed(tmp_path):
    fleet = Fleet(tmp_path)
    eu, us, ap = fleet
    for replica, address in (eu, EU), (us, US), (ap, AP):
        replica.write("web", *application("web", WEB, [address]))
    # ap and us cannot dial each other, so eu stands between them.
    for replica, far in (us, "ap"), (ap, "us"):
        replica.config["fleet"]["peers"][far] = f"127.0.0.1:{free_port()}"
        replica.configure()

    us.program = sys.executable, "-m", "tests.shipping.newer"
    us.env = {"PYTHONPATH": str(ROOT)}
    with fleet:
        fleet.expect(WEB, {EU, US, AP})
        us.write("web", *application("web", WEB, [US], ready=0, unready=1))
        fleet.expect(WEB, {EU, AP})
        assert [each["via"] for each in ap.peers()["us"]["replicas"]] == ["eu"]
        assert eu.system("info")["faults"] == []
        assert "unreadable" not in eu.log() + ap.log()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The text of a state file of this version."""
    replica = Replica(tmp_path_factory.mktemp("saved"), stateDirectory=".")
    replica.write("web", *application("web", WEB, [EU]))
    with replica:
        replica.expect(WEB, {EU})
    return (replica.folder / "state.json").read_text()


def signed(file, state):
    digest = hashlib.sha256(json.dumps(state).encode()).hexdigest()
    return json.dumps(file | {"sha256": digest, "state": state})


@pytest.mark.parametrize("change", ["format", "entry"])
def test_saved_state_that_cannot_be_read_does_not_block_a_rollback(saved, change, tmp_path):
    file = json.loads(saved)
    file["state"]["clusters"]["eu"]["entries"].append({"type": "later"})
    text = signed(file, file["state"]) if change == "entry" else '{"version": 2, "later": []}'
    path = tmp_path / "state.json"
    path.write_text(text)
    replica = Replica(tmp_path, stateDirectory=".")
    replica.write("web", *application("web", WEB, [US]))
    with replica:
        assert replica.answer(WEB) == {US}
        replica.wait_until(lambda: US in path.read_text(), "the state to be replaced")
    assert json.loads(path.read_text())["version"] == file["version"]


def test_saved_state_with_more_fields_is_served_in_an_outage(saved, tmp_path):
    file = json.loads(saved)
    clusters = {"eu": extended(file["state"]["clusters"]["eu"])}
    state = extended(file["state"]) | {"clusters": clusters}
    (tmp_path / "state.json").write_text(signed(extended(file), state))
    source = unreachable_source(tmp_path)
    with Replica(tmp_path, stateDirectory=".", source=source) as replica:
        assert replica.answer(WEB) == {EU}
        assert replica.system("info")["savedState"]
