"""A configured probe and a redirect."""

import pytest

from tests.fleet.loops import on_both_loops
from tests.health.probes.sites import HOST, OK, PlainSite, Site, outcome_of, reply, try_once
from tests.lab.waiting import async_wait_for


def redirecting(target, status=301, url=f"https://{HOST}:{{}}/", **options):
    return Site(reply(status, location=url.format(target.port)), **options)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_the_reply_over_https_decides(credentials, status):
    async with Site(reply(503), credentials=credentials) as tls, redirecting(tls, status) as site:
        outcome = await try_once(site.probe())
    assert (outcome.cause, outcome.detail) == ("Gateway", "HTTP 503 after a redirect to HTTPS")


@pytest.mark.parametrize("host", [HOST, "inner.example.com"])
async def test_the_hop_has_the_probes_headers_and_body_and_the_redirects_path(credentials, host):
    url = f"HTTPS://{host.upper()}:{{}}/Up here?Q=%20#top"
    headers = (("X-Token", "s3cret"), *([("Host", host)] if host != HOST else []))
    async with Site(OK, credentials=credentials) as tls, redirecting(tls, url=url) as site:
        assert (await try_once(site.probe(body="ok", headers=headers))).passed
        assert not (await try_once(site.probe(body="fine", headers=headers))).passed
    lines = tls.requests[0].decode().splitlines()
    assert lines[0] == "GET /Up%20here?Q=%20 HTTP/1.1"
    assert {f"Host: {host}", "X-Token: s3cret"} <= set(lines)
    assert tls.server_names == [host, host]


@pytest.mark.parametrize(
    ("status", "url", "check"),
    [
        (302, f"http://{HOST}:{{}}/", {}),
        (302, "https://127.0.0.1:{}/", {}),
        (302, f"https://{HOST}.example.net:{{}}/", {}),
        (302, f"https://{HOST}@example.net:{{}}/", {}),
        (302, f"https://{HOST}:{{}}000/", {}),
        (302, "https://[{}/", {}),
        (300, f"https://{HOST}:{{}}/", {}),
        (302, f"https://{HOST}:{{}}/", {"statuses": ((302, 302),)}),
        (302, f"https://{HOST}:{{}}/", {"explicit_statuses": True}),
    ],
)
async def test_other_redirects_are_not_followed(credentials, status, url, check):
    async with Site(OK, credentials=credentials) as tls, redirecting(tls, status, url) as site:
        assert await outcome_of(site.probe(**check)) == (True, f"HTTP {status}")
    assert tls.server_names == []


async def test_a_redirect_that_comes_over_https_is_not_followed(credentials):
    async with (
        Site(reply(503), credentials=credentials) as last,
        redirecting(last, 302, credentials=credentials) as tls,
        redirecting(tls) as site,
    ):
        assert await outcome_of(site.probe()) == (True, "HTTP 302 after a redirect to HTTPS")
        assert await outcome_of(tls.probe("HTTPS", verify=False)) == (True, "HTTP 302")
    assert last.server_names == []


@on_both_loops
async def test_the_redirect_stands_where_https_gives_no_reply(credentials):
    async with (
        PlainSite() as plain,
        Site(credentials=credentials, close=True) as closing,
        Site(credentials=credentials) as hanging,
    ):
        for target in (Site(), plain, closing):
            async with redirecting(target) as site:
                assert await outcome_of(site.probe()) == (True, "HTTP 301")
                lacks = False, "HTTP 301, but the body lacks the text"
                assert await outcome_of(site.probe(body="ok")) == lacks
        async with redirecting(hanging) as site:
            assert await outcome_of(site.probe(timeout=2)) == (True, "HTTP 301")
            await async_wait_for(lambda: not hanging.open, "the connection to be closed")


async def test_a_reply_that_is_not_http_fails_the_hop(credentials):
    async with Site(b"SSH-2.0\r\n", credentials=credentials) as tls, redirecting(tls) as site:
        assert await outcome_of(site.probe()) == (False, "not an HTTP response")
