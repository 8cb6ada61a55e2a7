import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.lab.ports import free_port


@pytest.fixture
def replying():
    """A stand-in for a replica, to give replies that no real one gives."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.body.encode())

        def log_message(self, *_):
            pass

    def reply_with(body):
        server.body = body
        return f"--server=http://127.0.0.1:{server.server_port}"

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield reply_with
        server.shutdown()


def items(**changes):
    nameservers = {"ns-eu.cloud.example.com": ["192.0.2.1"], "ns-us.cloud.example.com": []}
    item = {"zone": "cloud.example.com", "parent": None, "ttl": 3600, "nameservers": nameservers}
    return json.dumps({"items": [item | changes]})


def test_every_way_of_giving_the_addresses_prints_the_same(delegation, fleet, replying):
    eu, us = fleet()
    fixed = {"ns-eu.cloud.example.com": "192.0.2.1", "ns-us.cloud.example.com": "192.0.2.2"}
    ways = [
        [eu, us],
        [us, eu],
        [eu, "--address", "US=192.0.2.2"],
        [eu, "--address", "ns-us.cloud.example.com.=192.0.2.2"],
        fleet(nameservers=fixed)[:1],
        [replying(items(newerField=1)), "--address", "us=192.0.2.2"],
    ]
    assert {delegation("print", *way).out for way in ways} == {
        "; Add to the zone example.com, and raise its serial.\n"
        "ns-eu.cloud.example.com. 3600 IN A 192.0.2.1\n"
        "ns-us.cloud.example.com. 3600 IN A 192.0.2.2\n"
        "cloud.example.com. 3600 IN NS ns-eu.cloud.example.com.\n"
        "cloud.example.com. 3600 IN NS ns-us.cloud.example.com.\n"
    }


def test_an_address_option_replaces_what_the_config_says(delegation, fleet):
    out = delegation("print", *fleet(), "--address=eu=192.0.2.8", "--address=eu=2001:DB8:0::8").out
    assert "A 192.0.2.8\n" in out
    assert "AAAA 2001:db8::8\n" in out
    assert "192.0.2.1" not in out


@pytest.mark.parametrize(
    ("option", "expected_text"),
    [
        ("--zone=cloud.example.com", "no address is known for the nameserver ns-us.cloud"),
        ("--address=uk=192.0.2.2", "'uk' is no cluster"),
        ("--address=192.0.2.2", "write TAG=IP"),
        ("--address=us=192.0.2", "'192.0.2' does not appear"),
        ("--address=us=0.0.0.0", "no resolver can reach"),
        ("--zone=other.example.com", "choose from cloud.example.com"),
        ("--parent=example.net", "is not below example.net"),
    ],
)
def test_a_mistake_prints_no_records(delegation, fleet, option, expected_text):
    result = delegation("print", fleet()[0], option)
    assert (result.status, result.out) == (1, "")
    assert expected_text in result.err


def test_configs_that_do_not_describe_one_fleet_are_refused(delegation, fleet):
    eu, _ = fleet()
    others = {
        "and so is": fleet({"eu": ["192.0.2.7"], "us": ["192.0.2.8"]})[0],
        "its fleet is uk, us": fleet({"us": ["192.0.2.7"], "uk": ["192.0.2.8"]})[0],
        "has the nameservers gslb-ns-eu": fleet(parent="example.com")[1],
        "is 192.0.2.9, but 192.0.2.1": fleet(
            nameservers={f"ns-{tag}.cloud.example.com": "192.0.2.9" for tag in ("eu", "us")}
        )[1],
    }
    for expected_text, other in others.items():
        result = delegation("print", eu, other)
        assert (result.status, result.out) == (1, "")
        assert expected_text in result.err


def test_a_zone_inside_another_of_the_fleet_needs_no_delegation(delegation, fleet):
    zones = [{"name": "cloud.example.com"}, {"name": "inner.cloud.example.com"}]
    assert delegation("print", *fleet(zones=zones)).out == delegation("print", *fleet()).out


@pytest.mark.parametrize(
    "body",
    [
        "<html>",
        '{"items": 1}',
        '{"items": []}',
        items(zone="cloud.example.com'; exit; '"),
        items(parent="example.net"),
        items(ttl=-1),
        items(nameservers={}),
        items(nameservers={"ns\nsend.example.com": ["192.0.2.1"]}),
        items(nameservers={"ns.example.com": ["fe80::1%'; exit; '"]}),
    ],
)
def test_a_strange_reply_never_reaches_a_script(delegation, replying, body):
    result = delegation("print", replying(body), "-o", "powershell")
    assert (result.status, result.out) == (1, "")
    assert "no address is known" not in result.err


def test_a_replica_that_is_down_is_named(delegation):
    url = f"http://127.0.0.1:{free_port()}"
    result = delegation("print", "--server", url)
    assert result.status == 1
    assert url in result.err
