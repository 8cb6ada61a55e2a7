"""The metrics, alerts and dashboard, with a real Prometheus that scrapes a fleet in trouble."""

import gzip
import json
import re
import urllib.parse
import urllib.request
from itertools import cycle
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from gslbdns.dnssec.key_file import ZoneKeys, key_path, with_new_key, write_keys
from tests.lab import objects
from tests.lab.ports import free_port
from tests.lab.processes import Process, run
from tests.lab.programs import ROOT
from tests.lab.replica import ZONE, Fleet, direct
from tests.lab.waiting import wait_for

FOLDER = ROOT / "config/prometheus"
MANUAL = (ROOT / "docs/monitoring.md").read_text()
(GROUP,) = yaml.safe_load((FOLDER / "rules.yaml").read_text())["groups"]
ALERTS = {rule["alert"] for rule in GROUP["rules"]}
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
SHOP, DEAD = f"shop.{ZONE}", f"dead.{ZONE}"
VARIABLES = {"$__rate_interval": "5m", "$job": ".+", "$instance": ".+", "$host": ".+"}


def shop(address, ready=1):
    strategy = {"type": "failover", "tiers": [["eu"], ["us"]]}
    return objects.application("shop", SHOP, [address], ready=ready, strategy=strategy)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    fleet = Fleet(
        tmp_path_factory.mktemp("fleet"),
        ("eu", "us"),
        multicluster={"export": True},
        stateDirectory="state",
    )
    write_keys(fleet["eu"].folder / "keys", with_new_key(ZoneKeys(ZONE, ())))
    fleet["eu"].configure(zones=[{"name": ZONE, "dnssec": {"keys": "keys"}}])
    spec = {"type": "Headless", "ports": [{"port": 80}]}
    imported = objects.resource("multicluster.x-k8s.io/v1beta1", "ServiceImport", "db", spec=spec)
    shadow = objects.service("db")
    drain = objects.drain("move", site="eu", host=DEAD)
    dead = objects.application("dead", DEAD, ["127.0.1.3"], ready=0)
    fleet["eu"].write("rest", imported, shadow, drain, *dead)
    fleet["eu"].write("shop", *shop("127.0.1.1"))
    fleet["us"].write("shop", *shop("127.0.1.2"))
    with fleet:
        fleet.expect(SHOP, {"127.0.1.1"})
        yield fleet


@pytest.fixture(scope="module")
def query(fleet, tmp_path_factory):
    """Asks a Prometheus that has the rules, and has seen shop fail over."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    targets = [replica.config["listen"]["http"] for replica in fleet]
    config = {
        "global": {"scrape_interval": "3s", "evaluation_interval": "1s"},
        "rule_files": [str(FOLDER / "rules.yaml")],
        "scrape_configs": [{"job_name": "any", "static_configs": [{"targets": targets}]}],
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))

    def ask(expression):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with direct.open(url, timeout=30) as response:
            found = json.load(response)["data"]["result"]
        return [each["metric"] for each in found if each["value"][1] != "NaN"]

    flags = [f"--config.file={folder}/config.yaml", f"--web.listen-address={address}"]
    command = ["prometheus", *flags, f"--storage.tsdb.path={folder}/data"]
    with Process(command, folder / "log") as prometheus:
        scraped = "count(gslbdns_failovers_total) == 4"
        prometheus.wait_until(lambda: ask(scraped), ignore=OSError, timeout=120)
        fleet["eu"].write("shop", *shop("127.0.1.1", ready=0))
        fleet.expect(SHOP, {"127.0.1.2"})
        yield ask


def test_the_rules_pass_their_unit_tests_and_each_has_one_and_a_runbook_entry():
    run("promtool", "test", "rules", FOLDER / "rules.test.yaml")
    tests = yaml.safe_load((FOLDER / "rules.test.yaml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == ALERTS
    assert set(re.findall(r"^### (Gslbdns\w+)$", MANUAL, re.M)) == ALERTS


def test_the_metrics_pass_promtool_and_are_those_of_the_manual_and_the_rules(fleet):
    eu, host = fleet["eu"], f"db.{ZONE}"
    strategy = {"type": "failover", "primaryGeoTag": "eu", "exclusive": {}}
    view = {"name": "inside", "networks": ["127.0.0.0/8"], "addresses": ["10.0.0.1"]}
    eu.write("db", *objects.application("db", host, ["127.0.1.4"], strategy=strategy, views=[view]))
    wait_for(lambda: eu.ask(host) and eu.metric("gslbdns_dns_view_answers_total"))
    text = eu.http("/metrics")[1]
    eu.remove("db")
    fleet.expect(host, "NXDOMAIN")
    run("promtool", "check", "metrics", input=text)
    rows = re.findall(r"^\| `(gslbdns_\w+)` \|([^|]*)\|", MANUAL, re.M)
    listed = {name: set(re.findall(r"`(\w+)`", labels)) for name, labels in rows}
    assert listed.keys() == set(re.findall(r"^# TYPE (gslbdns_\w+)", text, re.M))
    for family in text_string_to_metric_families(text):
        for sample in family.samples if family.name.startswith("gslbdns_") else ():
            name = sample.name if sample.name in listed else family.name
            assert sample.labels.keys() - {"le"} == listed[name], name
    used = re.findall(r"gslbdns_\w+", " ".join(rule["expr"] for rule in GROUP["rules"]))
    assert set(used) <= listed.keys()


def test_a_scrape_is_what_the_client_library_would_write_and_is_compressed_on_request(fleet):
    def of_hosts(text):
        return [line for line in text.splitlines() if '{host="' in line]

    replica = fleet["eu"]
    request = urllib.request.Request(f"{replica.url}/metrics", headers={"Accept-Encoding": "gzip"})
    with direct.open(request, timeout=30) as response:
        assert response.headers["Content-Encoding"] == "gzip"
        text = gzip.decompress(response.read()).decode()
    families = list(text_string_to_metric_families(text))
    rewritten = generate_latest(SimpleNamespace(collect=lambda: families)).decode()
    assert of_hosts(rewritten) == of_hosts(text)
    assert f'gslbdns_site_healthy{{host="{DEAD}",site="eu"}} 0.0' in of_hosts(text)


def test_the_series_of_each_site_can_be_switched_off_while_running(fleet):
    def names():
        return set(re.findall(r"^# TYPE (\w+)", fleet["eu"].http("/metrics")[1], re.M))

    every = names()
    fleet["eu"].configure(metrics={"siteSeries": False})
    gone = wait_for(lambda: every - names())
    assert gone == {"gslbdns_dns_answers_total", *(n for n in every if "_site_" in n)}
    assert not [name for name in gone for rule in GROUP["rules"] if name in rule["expr"]]
    fleet["eu"].configure(metrics={})
    wait_for(lambda: names() == every)


def test_every_query_of_the_dashboard_returns_data(fleet, query):
    expressions = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", ())]
    for variable in DASHBOARD["templating"]["list"]:
        if match := re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]):
            expressions.append(f"{match[1]} unless on ({match[2]}) vector(0)")
    assert len(expressions) > 20
    replicas = cycle(fleet)
    for expression in expressions:
        filled = re.sub(r"\$\w+", lambda match: VARIABLES[match[0]], expression)
        wait_for(lambda e=filled: next(replicas).ask(SHOP) and query(e), filled)


@pytest.fixture
def raised(query):
    def wait_for_alert(alert, labels=""):
        return wait_for(lambda: query(f'ALERTS{{alertname="Gslbdns{alert}", {labels}}}'), alert)

    return wait_for_alert


def test_a_zone_that_one_cluster_signs_with_a_broken_key_file_raises_alerts(fleet, query, raised):
    raised("DnssecKeysDiffer", f'zone="{ZONE}"')
    raised("DnssecDsLookupFailing", f'zone="{ZONE}"')  # Nothing listens at `resolvers`.
    file = key_path(fleet["eu"].folder / "keys", ZONE)
    good = file.read_bytes()
    file.write_bytes(good[:100])
    [alert] = raised("DnssecKeysNotLoaded")
    assert (alert["instance"], alert["zone"]) == (fleet["eu"].config["listen"]["http"], ZONE)
    file.write_bytes(good)
    assert query("abs(gslbdns_dnssec_clock_seconds - timestamp(gslbdns_dnssec_clock_seconds)) < 60")
    assert not query('ALERTS{alertname="GslbdnsDnssecClockSkew"}')


def test_real_trouble_raises_the_alerts(fleet, query, raised):
    raised("OnStandby", f'host="{SHOP}"')
    raised("NoHealthySite", f'host="{DEAD}"')
    raised("StandbyLost", f'host="{SHOP}"')
    assert not query(f'ALERTS{{alertname="GslbdnsStandbyLost", host="{DEAD}"}}')
    us = f'instance="{fleet["us"].config["listen"]["http"]}"'
    fleet["us"].write("records", objects.dns_endpoint("typo", (f"a.{ZONE}", "A", "192.0.2")))
    raised("InvalidObject")
    assert not query(f'ALERTS{{alertname="GslbdnsReplicaFault", {us}}}')
    (fleet["us"].manifests / "unreadable.yaml").write_text("{")
    raised("ReplicaFault", us)
    (fleet["us"].manifests / "unreadable.yaml").unlink()
    wait_for(lambda: fleet["eu"].metric("gslbdns_disagreeing_replicas") == 0)
    # Without the zone, this nameserver has none of the other's answers.
    fleet["us"].configure(zones=[{"name": "other.example.com"}])
    raised("NameserversDisagree", 'peer="us"')
    # Cut off from each other, each answers with itself.
    fleet["us"].configure(
        zones=[{"name": ZONE}], fleet={**fleet["us"].config["fleet"], "peers": {}}
    )
    raised("PeerLost", 'peer="us"')
    (example,) = re.findall(r"```promql\n(.+?)```", MANUAL, re.S)
    wait_for(lambda: query(example) == [{"host": SHOP}], example)
    fleet["us"].kill()
    fleet["eu"].configure(zone="a typing mistake")
    raised("ReplicaDown", us)
    raised("ConfigRejected")
