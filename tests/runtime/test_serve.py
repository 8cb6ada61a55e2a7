"""One real replica: its start, its reloads, its log and its end."""

import json
import signal
import socket

import pytest

from tests.lab.objects import application
from tests.lab.replica import ZONE, Replica, gslbdns

HOST = f"app.{ZONE}"
ADDRESS = "127.0.1.1"


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    replica = Replica(tmp_path_factory.mktemp("serve"), log={"format": "json"})
    replica.write("app", *application("app", HOST, [ADDRESS]))
    replica.write("later", *application("later", "app.later.example", [ADDRESS]))
    with replica:
        yield replica


def faults(replica):
    return " ".join(map(str, replica.faults()))


def test_a_zone_is_added_and_removed_with_no_restart(replica):
    assert replica.answer("app.later.example") == "REFUSED"
    replica.configure(zones=[{"name": ZONE}, {"name": "later.example"}])
    replica.expect("app.later.example", {ADDRESS})
    replica.configure(zones=[{"name": ZONE}])
    replica.expect("app.later.example", "REFUSED")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("zones:", "zonez:"), "zonez"),
        (lambda text: text + "log: [", "gslbdns.yaml"),
        (lambda text: text.replace("cluster: eu", "cluster: us"), "restart to apply"),
        (lambda text: text + "namespace: other\n", "restart to apply"),
    ],
)
def test_a_bad_reload_is_named_and_keeps_the_last_good_config(replica, edit, message):
    replica.config_file.write_text(edit(replica.config_file.read_text()))
    replica.wait_until(lambda: message in faults(replica))
    assert replica.metric("gslbdns_config_current") == 0
    assert replica.answer(HOST) == {ADDRESS}
    replica.configure()
    replica.wait_until(lambda: replica.metric("gslbdns_config_current") == 1)


def test_each_decision_that_changes_gets_one_line(replica):
    host = f"moving.{ZONE}"

    def lines():
        entries = map(json.loads, replica.log().splitlines())
        return [(e["level"], e["before"], e["after"]) for e in entries if e.get("host") == host]

    for count, ready in enumerate((1, 0), 1):
        replica.write("moving", *application("moving", host, [ADDRESS], ready=ready))
        replica.wait_until(lambda count=count: len(lines()) == count)
    replica.remove("moving")
    replica.wait_until(lambda: len(lines()) == 3)
    assert lines() == [("info", [], ["eu"]), ("warning", ["eu"], ["eu"]), ("info", ["eu"], [])]


def test_no_label_comes_from_a_query(replica):
    assert replica.answer(f"made-up.{ZONE}", "TYPE4242") == "NXDOMAIN"
    replica.wait_until(lambda: replica.metric("gslbdns_dns_queries_total", type="other") == 1)
    metrics = replica.http("/metrics")[1]
    assert "made-up" not in metrics
    assert "TYPE4242" not in metrics


@pytest.mark.parametrize("listener", ["dns", "http"])
def test_a_port_that_is_taken_is_named(tmp_path, listener):
    replica = Replica(tmp_path)
    with socket.create_server(replica.endpoint(listener)):
        result = gslbdns("serve", "--config", replica.config_file, check=False)
    assert result.returncode == 1
    assert replica.config["listen"][listener] in result.stderr
    assert "Traceback" not in result.stderr


def test_sigterm_fails_readiness_goes_on_answering_and_saves_the_state(tmp_path):
    replica = Replica(tmp_path, shutdownSeconds=5, stateDirectory="state")
    replica.write("app", *application("app", HOST, [ADDRESS]))
    with replica:
        _, *children = replica.processes()
        replica.process.popen.send_signal(signal.SIGTERM)
        replica.wait_until(lambda: replica.http("/readyz")[0] == 503)
        assert replica.http("/readyz?exclude=shutdown")[0] == 200
        assert replica.http("/readyz?exclude=other")[0] == 503
        assert replica.answer(HOST) == {ADDRESS}
        assert replica.process.popen.wait(60) == 0
    assert children
    assert not any(child.is_running() for child in children)
    assert HOST in (tmp_path / "state" / "state.json").read_text()
