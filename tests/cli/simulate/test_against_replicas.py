"""The prediction equals what real replicas answer, and what a real cluster holds."""

import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gslbdns.model.fault import FaultError
from tests.cli.simulate.git import FAILOVER, HOST, ZONE, answers, app, report, simulate, write
from tests.lab import objects
from tests.lab.ports import free_port
from tests.lab.programs import ROOT
from tests.lab.replica import LOOPBACK, Fleet
from tests.lab.waiting import wait_for

ADDRESS = {"eu": "127.0.0.11", "us": "127.0.0.12", "ap": "127.0.0.13"}
TIERS = {"type": "failover", "tiers": [["eu"], ["us"], ["ap"]]}


class Ingress(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def applications(tag, port):
    probe = {"protocol": "HTTP", "port": port, "intervalSeconds": 1}

    def one(name, strategy, **more):
        host = f"{name}.{ZONE}"
        return objects.application(
            name, host, [ADDRESS[tag]], strategy=strategy, probe=probe, **more
        )

    yield from one("tiers", TIERS)
    yield from one("spread", {"type": "roundRobin"}, ready=int(tag != "ap"))
    yield from one("few", TIERS | {"minReadyEndpoints": 2}, ready=1 if tag == "eu" else 2)
    yield from one("down", TIERS, ready=0)
    yield from one("differs", {"type": "failover", "primaryGeoTag": "us" if tag == "ap" else "eu"})
    if tag == "eu":
        yield from one("lonely", {"type": "roundRobin"})
        yield from one("sorry", FAILOVER | {"allDown": {"addresses": ["192.0.2.99"]}})


def predictions(fleet, words):
    """By scenario, then by nameserver and host."""
    found = {}
    for result in report(" ".join([*(str(r.config_file) for r in fleet), words]))["results"]:
        for group in result["answers"]:
            reply = group["reply"]
            answer = set(reply["addresses"]) if reply["status"] == "NOERROR" else reply["status"]
            for tag in group["nameservers"]:
                found.setdefault(result["scenario"], {})[tag, result["host"]] = answer
    return found


def test_real_replicas_answer_as_predicted(tmp_path):
    port, servers = free_port(), {}
    fleet = Fleet(tmp_path, proxied=True, probes={"allow": LOOPBACK})
    for replica in fleet:
        replica.write("apps", *applications(replica.cluster, port))
    predicted = predictions(fleet, "--drain us --lose eu --each drain --each lose")
    cut = predictions(fleet, "--cut eu:us --cut eu:ap")["cut eu:us, cut ap:eu"]
    steps = [predicted[name] for name in ("normal", "drain us", "lose eu, drain us", "lose eu")]
    assert [len(step) for step in steps] == [21, 21, 14, 14]
    assert len({repr(step) for step in steps}) == 4

    def agree(prediction):
        for (tag, host), answer in prediction.items():
            fleet[tag].expect(host, answer)

    def contact(state):
        for tag in ("us", "ap"):
            fleet[tag].wait_until(lambda t=tag: fleet[t].peers()["eu"]["contact"] == state)

    with ExitStack() as stack:
        for tag, address in ADDRESS.items():
            servers[tag] = stack.enter_context(ThreadingHTTPServer((address, port), Ingress))
            threading.Thread(target=servers[tag].serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(servers[tag].shutdown)
        stack.enter_context(fleet)
        agree(predicted["normal"])
        fleet["us"].write("drain", objects.drain("work", site="us"))
        agree(predicted["drain us"])
        fleet["us"].remove("drain")
        agree(predicted["normal"])

        fleet.cut("eu", "us")
        fleet.cut("eu", "ap")
        contact("lost")
        agree(cut)

        fleet["eu"].kill()
        servers["eu"].shutdown()
        servers["eu"].server_close()
        agree(predicted["lose eu"])
        fleet["us"].write("drain", objects.drain("again", site="us"))
        agree(predicted["lose eu, drain us"])


def test_a_live_cluster_is_only_read(make_cluster):
    cluster = make_cluster("eu")
    cluster.client.install_crds(ROOT / "config/crds/core.gslbdns.io_gslbs.yaml")
    for obj in objects.application("shop", HOST, ["192.0.2.1"], strategy=FAILOVER):
        cluster.client.apply(obj)
    write(us=app(), moved=app(strategy={"type": "failover", "primaryGeoTag": "us"}))
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]
    words = f"us=us.yaml --context eu --kubeconfig {cluster.limited_user('reader', rules)}"
    wait_for(lambda: answers(words) == ["eu", "us", "eu"], ignore=FaultError)
    assert simulate(f"{words} -o wide").rows[1][4] == "192.0.2.1"
    assert "assumed: eu:" not in simulate(words).stderr
    assert simulate(f"{words} --apply eu=moved.yaml").rows[1] == [HOST, "normal", "eu", "us"]

    with pytest.raises(FaultError, match=r"cluster eu: Gslb: cannot list.*add the rule"):
        simulate(f"--context eu --kubeconfig {cluster.limited_user('nobody', [])}")
