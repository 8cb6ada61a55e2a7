"""A healthy site stays in, even where its status line or headers are too loose for h11 alone."""

import pytest

from gslbdns.health.probes.http import MAX_BODY_BYTES, MAX_HEAD_BYTES
from tests.health.probes.sites import OK, Site, outcome_of

HEAD = b"HTTP/1.1 200 OK\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
PLAIN = b"\r\nwohl auf"
CHUNKS = b"\r\n3\r\nwoh\r\n5\r\nl auf\r\n0\r\n\r\n"
PASSED = True, "HTTP 200"
LACKS = False, "HTTP 200, but the body lacks the text"

HEALTHY = {
    "HTTP/1.0": b"HTTP/1.0 200 OK\r\n" + PLAIN,
    "no reason phrase": b"HTTP/1.1 200\r\n" + PLAIN,
    "blanks in the status line": b"HTTP/1.1   200  OK \r\n" + PLAIN,
    "NUL in the reason phrase": b"HTTP/1.1 200 O\0K\r\n" + PLAIN,
    "bare LF": b"HTTP/1.1 200 OK\nContent-Length: 8\n\nwohl auf",
    "doubled CR": b"HTTP/1.1 200 OK\r\r\nContent-Length: 8\r\r\n\r\r\nwohl auf",
    "blanks in a name": HEAD + b"X Powered By : me\r\n" + PLAIN,
    "line without a colon": HEAD + b"HTTP/1.1 200 OK\r\n" + PLAIN,
    "indented first field": HEAD + b" Server: me\r\n" + PLAIN,
    "NUL in a value": HEAD + b"Content-Type: a\0b\r\nSet-Cookie: a\0b\r\n" + PLAIN,
    "length that is no number": HEAD + b"Content-Length: -1\r\n" + PLAIN,
    "length that is a list": HEAD + b"Content-Length: 4, 8\r\n" + PLAIN,
    "length of many digits": HEAD + b"Content-Length: " + b"9" * 30 + b"\r\n" + PLAIN,
    "lengths that differ": HEAD + b"Content-Length: 4\r\nContent-Length: 8\r\n" + PLAIN,
    "length past the end": HEAD + b"Content-Length: 80\r\n" + PLAIN,
    "identity coding": HEAD + b"Transfer-Encoding: identity\r\n" + PLAIN,
    "list of codings": HEAD + b"Transfer-Encoding: identity, chunked\r\n" + CHUNKS,
    "doubled coding": HEAD + b"Transfer-Encoding: chunked\r\n" * 2 + CHUNKS,
    "coding and length": HEAD + b"Transfer-Encoding: chunked\r\nContent-Length: 1\r\n" + CHUNKS,
    "flawed interim response": b"HTTP/1.1  100\nno colon\n\n" + HEAD + PLAIN,
    "headers at the limit": (HEAD + b"A: ").ljust(MAX_HEAD_BYTES - 4, b"a") + b"\r\n" + PLAIN,
}


@pytest.mark.parametrize("name", HEALTHY)
async def test_a_flawed_response_is_judged_by_its_status_and_body(name):
    async with Site(HEALTHY[name], close=True) as site:
        assert await outcome_of(site.probe()) == PASSED
        assert await outcome_of(site.probe(body="wohl auf")) == PASSED
        assert await outcome_of(site.probe(body="krank")) == LACKS


def one_chunk(size):
    return CHUNKED + b"%x\r\n%b\r\n" % (size, b"wohl auf".rjust(size))


TOO_LARGE = False, "response headers too large"
NOT_HTTP = False, "not an HTTP response"
CLOSED = False, "connection closed"
BOUNDS = {
    "headers past the limit": (HEALTHY["headers at the limit"].replace(b"A", b"AB"), TOO_LARGE),
    "endless chunks": (CHUNKED + b"1\r\na\r\n" * 9000, TOO_LARGE),
    "chunk at the limit": (one_chunk(MAX_BODY_BYTES), PASSED),
    "chunk past the limit": (one_chunk(MAX_BODY_BYTES + 1), LACKS),
    "end in the headers": (HEAD, CLOSED),
    "end in a chunk": (CHUNKED + b"8\r\nwohl", CLOSED),
    "another version": (b"HTTP/2.0 200 OK\r\n" + PLAIN, NOT_HTTP),
    "no status": (b"HTTP/1.1 OK\r\n" + PLAIN, NOT_HTTP),
    "status below 100": (b"HTTP/1.1 099\r\n" + PLAIN, NOT_HTTP),
    "unasked upgrade": (b"HTTP/1.1 101 Switching\r\n" + PLAIN, NOT_HTTP),
    "chunk longer than its size": (CHUNKED + b"3\r\nwohl\r\n", (False, "malformed chunk")),
    "bare LF in chunks": (CHUNKED + b"3\nwoh\n5\nl auf\n0\n\n", CLOSED),
    "nothing after the last chunk": (CHUNKED + b"8\r\nwohl auf\r\n0\r\n", PASSED),
    "flawed trailer": (CHUNKED + b"8\r\nwohl auf\r\n0\r\nno colon\r\n\r\n", PASSED),
}


@pytest.mark.parametrize("name", BOUNDS)
async def test_leniency_has_bounds(name):
    response, expected = BOUNDS[name]
    async with Site(response, close=True) as site:
        assert await outcome_of(site.probe(body="wohl auf")) == expected


async def test_every_header_that_a_gslb_may_give_is_sent():
    headers = (("Host", "a.test"), ("X.a_b", " padded  text "), ("X-Empty", ""), ("host", "b.test"))
    async with Site(OK) as site:
        assert await outcome_of(site.probe(headers=headers)) == PASSED
    lines = site.requests[0].decode().split("\r\n")
    assert {"X.a_b: padded  text", "X-Empty: "} <= set(lines)
    assert [line for line in lines if line.lower().startswith("host")] == ["Host: a.test"]
