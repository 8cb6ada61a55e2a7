"""A second installation starts with a cluster's tag and credentials, as in a restore test."""

import pytest
import yaml

from tests.lab import objects
from tests.lab.processes import run
from tests.lab.programs import ROOT

REAL, CLONE = "6f1d2c3b-0a49-4e58-8d67-7c8b9a0f1e2d", "1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"
METRIC = "gslbdns_duplicate_installation"


def identify(replica, uid):
    namespace = objects.resource("v1", "Namespace", "kube-system", "", metadata={"uid": uid})
    replica.write("identity", namespace)


def cloned(app_fleet, real="", clone=""):
    """Start the fleet, and then a clone of eu: one host has another address there, one no pods."""
    moved, podless = app_fleet.app("moved").deploy(), app_fleet.app("podless").deploy()
    if real:
        identify(app_fleet["eu"], real)
    app_fleet.start()
    moved.watch("eu")
    podless.watch("eu")

    replica = app_fleet.copy("eu", "clone")
    if clone:
        identify(replica, clone)
    replica.write("moved-ingress", objects.ingress("moved", moved.host, ["127.2.0.1"]))
    replica.write("podless-endpointslice", objects.endpoint_slice("podless", ready=0))
    replica.start().wait_ready()
    wait_until_heard(app_fleet, replica)
    return app_fleet


def wait_until_heard(app_fleet, replica):
    boot, us = replica.system("info")["boot"], app_fleet["us"]

    def heard():
        return any(each["boot"] == boot and each["synced"] for each in us.peers()["eu"]["replicas"])

    us.wait_until(heard, f"the report of {replica.folder.name}")


def faults(replica):
    return [" ".join(map(str, fault.values())) for fault in replica.faults()]


def assert_nothing_moved(app_fleet):
    app_fleet.keep_asking(1)
    for app in app_fleet.apps.values():
        app.assert_stayed("eu")


@pytest.fixture(scope="module")
def anonymous(make_module_app_fleet):
    """A difference must last before it is a fault, so other tests run meanwhile."""
    return cloned(make_module_app_fleet())


@pytest.mark.usefixtures("anonymous")
class TestTheClustersHaveIdentities:
    @pytest.fixture(scope="class")
    @classmethod
    def app_fleet(cls, make_app_fleet):
        return cloned(make_app_fleet(), REAL, CLONE)

    def test_the_first_installations_report_still_counts(self, app_fleet):
        assert_nothing_moved(app_fleet)

    @pytest.mark.parametrize("at", ["us", "eu"])
    def test_a_fault_names_both(self, app_fleet, at):
        replica = app_fleet[at]
        replica.wait_until(lambda: any(REAL in f and CLONE in f for f in faults(replica)), "it")

    def test_an_alert_names_both(self, app_fleet, tmp_path):
        us = app_fleet["us"]
        us.wait_until(lambda: us.metric(METRIC), METRIC)
        lines = [line for line in us.http("/metrics")[1].splitlines() if line.startswith(METRIC)]
        samples = [line.rsplit(" ", 1) for line in lines]
        firing = 'ALERTS{alertname="GslbdnsDuplicateInstallation", alertstate="firing"}'
        labels = f'{{tag="eu", speaking="{REAL}", other="{CLONE}"}}'
        test = {
            "interval": "1m",
            "input_series": [{"series": name, "values": f"{value}x30"} for name, value in samples],
            "promql_expr_test": [
                {
                    "expr": f"count by (tag, speaking, other) ({firing})",
                    "eval_time": "30m",
                    "exp_samples": [{"labels": labels, "value": 1}],
                }
            ],
        }
        rules = [str(ROOT / "config" / "prometheus" / "rules.yaml")]
        (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": rules, "tests": [test]}))
        run("promtool", "test", "rules", tmp_path / "test.yaml")

    def test_its_report_counts_after_a_roll_has_made_the_clone_the_oldest(self, app_fleet):
        rolled = app_fleet.copy("eu", "rolled").start()
        app_fleet.admit("rolled")
        wait_until_heard(app_fleet, rolled)
        app_fleet.kill("eu")
        app_fleet.keep_asking(4)
        assert_nothing_moved(app_fleet)

        app = app_fleet.apps["moved"]
        rolled.write("moved-endpointslice", objects.endpoint_slice(app.name, ready=0))
        app.expect("us")

    def test_the_fault_ends_with_the_clone(self, app_fleet):
        us = app_fleet["us"]
        us.wait_until(lambda: faults(us), "a fault")
        app_fleet.kill("clone")
        us.wait_until(lambda: not faults(us) and not us.metric(METRIC), "the fault to end")


def test_without_identities_the_older_replicas_report_counts_and_a_difference_is_a_fault(anonymous):
    us = anonymous["us"]
    us.wait_until(lambda: us.metric(METRIC), METRIC)
    boots = [anonymous[name].system("info")["boot"] for name in ("eu", "clone")]
    assert any(all(boot in fault for boot in boots) for fault in faults(us)), faults(us)
    assert_nothing_moved(anonymous)
