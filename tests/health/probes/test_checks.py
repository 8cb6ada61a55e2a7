import gzip

import pytest
from msgspec.structs import replace

from gslbdns.health.probes.http import MAX_BODY_BYTES
from tests.fleet.certificates import issue, mount
from tests.fleet.loops import on_both_loops
from tests.health.probes.sites import HOST, OK, PlainSite, Site, cause_of, outcome_of, reply
from tests.lab.ports import free_port
from tests.lab.waiting import async_wait_for

HEAD = b"HTTP/1.1 200 OK\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: Chunked\r\n\r\n"
PASSED = True, "HTTP 200"
LACKS = False, "HTTP 200, but the body lacks the text"
TOO_LARGE = False, "response headers too large"
WANTED = {"body": "wohl auf"}

RESPONSES = {
    "server error": ([b"HTTP/1.1 503 No\r\n\r\n"], {}, (False, "HTTP 503")),
    "listed status": (
        [b"HTTP/1.0 404\n\n"],
        {"statuses": ((200, 200), (400, 404))},
        (True, "HTTP 404"),
    ),
    "interim response": ([b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK], {}, PASSED),
    "endless interim responses": ([b"HTTP/1.1 100 Continue\r\n\r\n" * 9000], {}, TOO_LARGE),
    "endless headers": ([HEAD + b"A: b\r\n" * 9000], {}, TOO_LARGE),
    "endless line": ([HEAD + b"a" * 200_000], {}, TOO_LARGE),
    "another protocol": ([b"SSH-2.0-OpenSSH\r\n"], {}, (False, "not an HTTP response")),
    "silence": ([], {"timeout": 0.1}, (False, "timed out")),
    "slow drip": ([HEAD, *[b"a", 0.02] * 5000], {"timeout": 0.2}, (False, "timed out")),
    "text in pieces": ([HEAD + b"\r\nwo", 0.01, b"hl", 0.01, b" auf"], WANTED, PASSED),
    "text across chunks": ([CHUNKED + b"3;x=y\r\nwoh\r\n5\r\nl auf\r\n"], WANTED, PASSED),
    "text not in chunks": ([CHUNKED + b"3\r\nwoh\r\n0\r\n\r\n"], WANTED, LACKS),
    "malformed chunk": ([CHUNKED + b"-1\r\n"], WANTED, (False, "malformed chunk")),
    "text in a header": ([HEAD + b"A: wohl auf\r\nContent-Length: 0\r\n\r\n"], WANTED, LACKS),
    "text past the length": ([HEAD + b"Content-Length: 4\r\n\r\nwohl auf"], WANTED, LACKS),
    "text at the limit": ([HEAD + b"\r\n", b"wohl auf".rjust(MAX_BODY_BYTES)], WANTED, PASSED),
    "text past the limit": ([HEAD + b"\r\n", b"wohl auf".rjust(MAX_BODY_BYTES + 1)], WANTED, LACKS),
    "compressed": (
        [HEAD + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"wohl auf")],
        WANTED,
        (False, "HTTP 200, but the body is compressed"),
    ),
}


@pytest.mark.parametrize("name", RESPONSES)
async def test_a_response_is_judged_within_bounds(name):
    pieces, check, expected = RESPONSES[name]
    async with Site(*pieces) as site:
        assert await outcome_of(site.probe(**check)) == expected
        await async_wait_for(lambda: not site.open, "the connection to be closed")


@on_both_loops
@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
async def test_open_closed_and_hung_up_ports(address):
    async with Site(address=address, close=True) as site:
        assert await outcome_of(site.probe("TCP")) == (True, "connected")
        assert await outcome_of(site.probe()) == (False, "connection closed")
        assert len(site.requests) == 1
    for protocol in ("TCP", "HTTP", "HTTPS"):
        probe = site.probe(protocol, verify=False)
        assert await outcome_of(probe) == (False, "connection refused")


async def test_the_request_names_the_host_and_users_text_stays_text(monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    async with Site(OK) as site:
        headers = (("X-Token", "s3cret"), ("user-agent", "mine"))
        assert await outcome_of(site.probe(path="/a b\r\nü?q=%20", headers=headers)) == PASSED
        lines = site.requests[0].decode().splitlines()
        assert lines[:2] == ["GET /a%20b%0D%0A%C3%BC?q=%20 HTTP/1.1", f"Host: {HOST}"]
        assert "X-Token: s3cret" in lines
        assert [line for line in lines if "agent" in line.lower()] == ["user-agent: mine"]
        for header in (("A", "b\r\nC: d"), ("A: b\r\nC", "d")):
            probe = site.probe(headers=(header,))
            assert await outcome_of(probe) == (False, "invalid request header")
        for probe in (site.probe(host="a\r\nC: d"), site.probe(headers=(("Host", "a\nC: d"),))):
            assert await outcome_of(probe) == (False, "invalid request header")
        assert not (await outcome_of(replace(site.probe(), address="localhost")))[0]
        assert len(site.requests) == 1


async def test_probes_with_equal_headers_each_send_their_own_host_and_path():
    async with Site(OK) as site:
        for name in "ab":
            assert await outcome_of(site.probe(host=f"{name}.test", path=f"/{name}")) == PASSED
    assert [request.split(b"\r\n")[:2] for request in site.requests] == [
        [b"GET /a HTTP/1.1", b"Host: a.test"],
        [b"GET /b HTTP/1.1", b"Host: b.test"],
    ]


@on_both_loops
async def test_a_failure_has_its_cause(credentials):
    for cause, pieces in [
        ("Rejected", [reply(404)]),
        ("Rejected", [reply(501)]),
        ("Gateway", [reply(502)]),
        ("Gateway", [reply(504)]),
        ("Rejected", [reply(505)]),
        ("Rejected", [b"SSH-2.0-OpenSSH\r\n"]),
        ("NoReply", []),
    ]:
        async with Site(*pieces, close=True) as site:
            assert await cause_of(site.probe()) == cause, pieces
    assert await cause_of(site.probe()) == await cause_of(site.probe("TCP")) == "Refused"
    async with Site() as silent, Site(OK, credentials=credentials) as untrusted:
        assert await cause_of(silent.probe(timeout=0.1)) == "NoReply"
        assert await cause_of(untrusted.probe("HTTPS")) == "Rejected"
    async with PlainSite() as plain:
        assert await cause_of(plain.probe("HTTPS", verify=False)) == "Rejected"


@on_both_loops
async def test_https_verifies_the_certificate_against_the_host(tmp_path, monkeypatch):
    root = issue("root", ca=True)
    mount(tmp_path, issue("site", root, names=[HOST]), [root])
    bundle = "# Bündel\r\n" + (issue("other", ca=True).pem + root.pem).decode()
    async with Site(OK, credentials=tmp_path) as site:

        def tried(**settings):
            return outcome_of(site.probe("HTTPS", **settings))

        assert await tried(ca_bundle=bundle, body="ok") == PASSED
        assert await tried(verify=False) == PASSED
        assert site.server_names == [HOST, HOST]
        assert await tried(ca_bundle="junk") == (False, "invalid CA bundle")
        for settings in ({}, {"ca_bundle": bundle, "host": "other.example.com"}):
            passed, detail = await tried(**settings)
            assert not passed and detail.startswith("certificate not accepted")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
        assert await tried() == PASSED
