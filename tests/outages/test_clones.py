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


def cloned(company, real="", clone=""):
    """Start the fleet, and then a clone of eu: one host has another address there, one no pods."""
    moved, podless = company.app("moved").deploy(), company.app("podless").deploy()
    if real:
        identify(company["eu"], real)
    company.start()
    moved.watch("eu")
    podless.watch("eu")

    replica = company.copy("eu", "clone")
    if clone:
        identify(replica, clone)
    replica.write("moved-ingress", objects.ingress("moved", moved.host, ["127.2.0.1"]))
    replica.write("podless-endpointslice", objects.endpoint_slice("podless", ready=0))
    replica.start().wait_ready()
    wait_until_heard(company, replica)
    return company


def wait_until_heard(company, replica):
    boot, us = replica.system("info")["boot"], company["us"]

    def heard():
        return any(each["boot"] == boot and each["synced"] for each in us.peers()["eu"]["replicas"])

    us.wait_until(heard, f"the report of {replica.folder.name}")


def faults(replica):
    return [" ".join(map(str, fault.values())) for fault in replica.system("info")["faults"]]


def assert_nothing_moved(company):
    company.keep_asking(1)
    for app in company.apps.values():
        app.assert_stayed("eu")


@pytest.fixture(scope="module")
def anonymous(make_module_company):
    """A difference must last before it is a fault, so other tests run meanwhile."""
    return cloned(make_module_company())


@pytest.mark.usefixtures("anonymous")
class TestTheClustersHaveIdentities:
    @pytest.fixture(scope="class")
    @classmethod
    def company(cls, make_company):
        return cloned(make_company(), REAL, CLONE)

    def test_the_first_installation_goes_on_speaking(self, company):
        assert_nothing_moved(company)

    @pytest.mark.parametrize("at", ["us", "eu"])
    def test_a_fault_names_both(self, company, at):
        replica = company[at]
        replica.wait_until(lambda: any(REAL in f and CLONE in f for f in faults(replica)), "it")

    def test_an_alert_names_both(self, company, tmp_path):
        us = company["us"]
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

    def test_it_still_speaks_after_a_roll_has_made_the_clone_the_oldest_replica(self, company):
        rolled = company.copy("eu", "rolled").start()
        company.admit("rolled")
        wait_until_heard(company, rolled)
        company.kill("eu")
        company.keep_asking(4)
        assert_nothing_moved(company)

        app = company.apps["moved"]
        rolled.write("moved-endpointslice", objects.endpoint_slice(app.name, ready=0))
        app.expect("us")

    def test_the_fault_ends_with_the_clone(self, company):
        us = company["us"]
        us.wait_until(lambda: faults(us), "a fault")
        company.kill("clone")
        us.wait_until(lambda: not faults(us) and not us.metric(METRIC), "the fault to end")


def test_without_identities_the_older_replica_speaks_and_the_difference_is_a_fault(anonymous):
    us = anonymous["us"]
    us.wait_until(lambda: us.metric(METRIC), METRIC)
    boots = [anonymous[name].system("info")["boot"] for name in ("eu", "clone")]
    assert any(all(boot in fault for boot in boots) for fault in faults(us)), faults(us)
    assert_nothing_moved(anonymous)
