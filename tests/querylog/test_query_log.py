"""The query log of a real replica, read as its users would read it."""

import json
import os
import select
import socket
from datetime import UTC, datetime, timedelta

import dns.message
import dns.name
import dns.query
import pytest
import yaml
from dns.edns import ECSOption

from gslbdns.querylog.sink import MAX_QUEUED_BYTES
from tests.lab.objects import application, dns_endpoint, gslb
from tests.lab.ports import free_port
from tests.lab.processes import Process, run
from tests.lab.replica import ZONE, Replica

SHOP, MANY = f"shop.{ZONE}", f"many.{ZONE}"
SUBNET = [ECSOption("198.51.100.0", 24)]


def replica_with(folder, **settings):
    replica = Replica(folder, queryLog=settings, dns={"workers": 2})
    targets = [{"name": f"t{n}", "addresses": [f"10.0.{n}.{m}" for m in range(64)]} for n in (1, 2)]
    records = dns_endpoint(
        "r", (f"www.{ZONE}", "CNAME", SHOP), (f"text.{ZONE}", "TXT", 'a"\n\u2028')
    )
    shop = application("shop", SHOP, ["192.0.2.1"])
    replica.write("all", *shop, records, gslb("many", hosts=[MANY], targets=targets))
    return replica


def lines_in(path):
    return (
        [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []
    )


def logged(replica, name, kind="A", **options):
    """The line of one query."""
    path = replica.folder / "queries.jsonl"
    before = len(lines_in(path))
    replica.ask(name, kind, **options)
    [line] = replica.wait_until(lambda: lines_in(path)[before:], "its line")
    return line


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    with replica_with(tmp_path_factory.mktemp("log"), file="queries.jsonl") as replica:
        yield replica


def test_a_line_has_the_query_the_answer_and_the_site(replica):
    line = logged(replica, SHOP.upper(), options=SUBNET)
    assert abs(datetime.fromisoformat(line.pop("time")) - datetime.now(UTC)) < timedelta(minutes=2)
    assert line == {
        "cluster": "eu",
        "sender": "127.0.0.1",
        "protocol": "udp",
        "subnet": "198.51.100.0/24",
        "name": SHOP,
        "type": "A",
        "rcode": "NOERROR",
        "answer": ["192.0.2.1"],
        "sites": ["eu"],
    }


@pytest.mark.parametrize(
    ("name", "kind", "options", "expected"),
    [
        (f"www.{ZONE}", "A", {}, {"answer": [f"{SHOP}.", "192.0.2.1"], "sites": ["eu"]}),
        (f"text.{ZONE}", "TXT", {}, {"answer": [r'"a\"\010\226\128\168"'], "sites": []}),
        (f"no.{ZONE}", "TYPE999", {}, {"type": "TYPE999", "rcode": "NXDOMAIN", "answer": []}),
        ("example.org", "A", {"tcp": True}, {"rcode": "REFUSED", "protocol": "tcp"}),
        (MANY, "A", {"tcp": True}, {"unlisted": 103, "sites": ["t1", "t2"]}),
    ],
)
def test_other_kinds_of_answer(replica, name, kind, options, expected):
    assert logged(replica, name, kind, **options).items() >= expected.items()


def test_any_name_stays_text_within_one_atomic_write(replica):
    name = dns.name.Name([b'\xff"\n\x1b' * 15] * 3 + [b"a.b\\", b""])
    assert dns.name.from_text(logged(replica, name)["name"]) == name
    text = (replica.folder / "queries.jsonl").read_bytes()
    assert text.isascii() and b"\x1b" not in text
    assert max(map(len, text.splitlines())) < select.PIPE_BUF


def test_a_query_with_no_question_is_logged(replica):
    path = replica.folder / "queries.jsonl"
    before = len(lines_in(path))
    host, port = replica.endpoint()
    dns.query.udp(dns.message.Message(), host, 30, port)
    [line] = replica.wait_until(lambda: lines_in(path)[before:], "its line")
    assert (line["name"], line["rcode"]) == (None, "FORMERR")


def test_a_rotated_file_is_made_anew(replica):
    logged(replica, SHOP)
    (replica.folder / "queries.jsonl").rename(replica.folder / "queries.1")
    assert logged(replica, SHOP)["name"] == SHOP


def test_it_is_off_by_default_and_a_reload_sets_the_hosts_the_sample_and_stdout(tmp_path):
    def lines():
        return [json.loads(each) for each in replica.log().splitlines() if each.startswith("{")]

    with replica_with(tmp_path) as replica:
        replica.ask(f"early.{SHOP}")
        replica.configure(queryLog={"stdout": True, "hosts": [SHOP], "sampleRatio": 0.25})
        replica.wait_until(lambda: replica.ask(SHOP) and lines(), "a line")
        for _ in range(800):
            replica.ask(f"x.{SHOP}")
            replica.ask(f"x{SHOP}")
        replica.wait_until(lambda: replica.ask(SHOP, "MX") and lines()[-1]["type"] == "MX")
    names = [line["name"] for line in lines()]
    assert set(names) == {SHOP, f"x.{SHOP}"}
    assert 120 < names.count(f"x.{SHOP}") < 280


def test_a_reader_that_stalls_or_is_absent_costs_only_lines_which_are_counted(tmp_path):
    os.mkfifo(tmp_path / "stalled")
    reader = os.open(tmp_path / "stalled", os.O_RDONLY | os.O_NONBLOCK)
    name = dns.name.Name([b"\xff" * 60] * 4 + [b""])  # Its line has over 1,200 bytes.
    query = dns.message.make_query(name, "A").to_wire()

    def dropped(sink):
        return replica.metric("gslbdns_dns_log_dropped_total", sink=sink)

    with (
        replica_with(tmp_path, file="stalled", dnstapSocket="absent") as replica,
        socket.socket(type=socket.SOCK_DGRAM) as client,
    ):
        client.settimeout(30)
        client.connect(replica.endpoint())
        for _ in range(count := 3 * MAX_QUEUED_BYTES // 1200):
            client.send(query)
            assert client.recv(512)[:2] == query[:2]
        replica.wait_until(lambda: dropped("dnstapSocket") == count and dropped("file"), "drops")
        [fault] = replica.faults()
        assert "queryLog.dnstapSocket" in str(fault)
    assert json.loads(os.read(reader, 4096).split(b"\n")[0])["rcode"] == "REFUSED"
    os.close(reader)


@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_dnstap_read_reads_what_a_collector_that_starts_late_has_captured(tmp_path, transport):
    path, port, captured = tmp_path / "tap", free_port(), tmp_path / "captured"
    setting, listen = {"dnstapSocket": str(path)}, ["-u", path]
    if transport == "tcp":
        setting, listen = {"dnstapAddress": f"127.0.0.1:{port}"}, ["-a", "127.0.0.1", "-p", port]
    command = ["fstrm_capture", "-t", "protobuf:dnstap.Dnstap", "-w", captured, *listen]
    with replica_with(tmp_path, **setting) as replica:
        replica.wait_until(lambda: replica.ask(SHOP) and replica.faults())
        with Process(command, tmp_path / "capture.log"):
            replica.wait_until(
                lambda: (
                    replica.ask(SHOP, tcp=True, options=SUBNET) and captured.stat().st_size > 500
                )
            )
    entry = next(yaml.safe_load_all(run("dnstap-read", "-y", captured).stdout))
    message = entry["message"]
    assert (entry["identity"], message["type"]) == ("eu", "AUTH_RESPONSE")
    assert (message["query_address"], message["socket_protocol"]) == ("127.0.0.1", "TCP")
    assert abs(message["response_time"] - datetime.now(UTC)) < timedelta(minutes=5)
    assert "192.0.2.1" in message["response_message"]
    assert "198.51.100.0/24" in message["response_message"]
    assert b"\x1a\x02eu" in captured.read_bytes(), "the field extra, which dnstap-read omits"
