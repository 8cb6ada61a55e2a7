"""The probe that shows whether an application lives. Pages marked Traefik are those of 3.7."""

import itertools
import ssl
from uuid import uuid4

import pytest
from msgspec.structs import replace

from gslbdns.health.probes import unconfigured
from gslbdns.health.probes.unconfigured import UNROUTED_NAME
from tests.fleet.loops import on_both_loops
from tests.health.probes.sites import HOST, OK, PlainSite, Site, reply, try_once
from tests.lab.waiting import async_wait_for

TEXT = "text/plain; charset=utf-8"
TRAEFIK_404 = reply(404, "404 page not found\n", content_type=TEXT)


@pytest.fixture(autouse=True)
def standard(monkeypatch):
    """Puts the given sites in place of ports 443 and 80, which are not a test's to ask."""

    def put(*sites, head_start=60):
        ports = [("HTTPS" if site.context else "HTTP", site.port) for site in sites]
        monkeypatch.setattr(unconfigured, "STANDARD_PORTS", ports)
        monkeypatch.setattr(unconfigured, "HEAD_START_SECONDS", head_start)

    put()
    return put


async def cause_at(site, **check):
    probe = site.probe("HTTPS" if site.context else "HTTP", **check)
    return (await try_once(replace(probe, unconfigured=True))).cause


def routing(page, otherwise=(TRAEFIK_404,)):
    return lambda host: [page] if host == HOST else otherwise


def numbered(routed, unrouted, numbers):
    return lambda host: [reply(404, (routed if host == HOST else unrouted).format(next(numbers)))]


def ids():
    return iter(uuid4, None)


def clock(ticks_after):
    return itertools.chain(["Mon 23:59:59"] * ticks_after, itertools.repeat("Tue 00:00:00"))


SITES = {
    "Traefik with no route": (lambda _: [TRAEFIK_404], "Proxy"),
    "application's 302": (routing(reply(302, location="/login")), ""),
    "application's 401": (routing(reply(401)), ""),
    "404 of another type": (routing(reply(404, "404 page not found\n")), ""),
    "404 with another body": (routing(reply(404, "{}", content_type=TEXT)), ""),
    "redirect that repeats the name": (
        lambda host: [reply(301, host.upper(), location=f"http://www.{host}/")],
        "Proxy",
    ),
    "redirect to another place": (
        routing(reply(302, location="/login"), [reply(302, location="/")]),
        "",
    ),
    "fixed page that mentions the host": (lambda _: [reply(403, f"See {HOST}")], "Proxy"),
    "endless page of the name": (
        lambda host: [b"HTTP/1.1 403\r\n\r\n" + f"{host} is unknown.".encode() * 9000],
        "Proxy",
    ),
    "page with an id": (numbered("No route, id {}", "No route, id {}", ids()), "Proxy"),
    "redirect with an id": (lambda _: [reply(302, location=f"/sso?state={uuid4()}")], "Proxy"),
    "page with the time": (numbered("No route at {}", "No route at {}", clock(1)), "Proxy"),
    "application behind ids": (numbered("No such order", "No route, id {}", ids()), ""),
    "ids in both": (numbered("No such order, id {}", "No route, id {}", ids()), ""),
    "control dropped": (routing(reply(404), []), ""),
    "500": (routing(reply(500)), "Rejected"),
    "503": (routing(reply(503)), "Gateway"),
    "another protocol": (routing(b"SSH-2.0\r\n"), "Rejected"),
    "no response": (lambda _: [], "NoReply"),
}


@pytest.mark.parametrize("name", SITES)
async def test_an_applications_reply_is_told_from_its_proxys(name):
    serve, cause = SITES[name]
    async with Site(serve, close=True) as site:
        assert await cause_at(site) == cause


async def test_success_takes_one_connection(standard, credentials):
    async with Site(OK) as other, Site(OK, credentials=credentials) as site:
        standard(site, other)
        assert await cause_at(site, path="/shop") == ""
    assert [request.split()[1] for request in site.requests + other.requests] == [b"/shop"]


async def test_a_connection_is_all_that_tcp_asks():
    async with Site() as site:
        assert (await try_once(replace(site.probe("TCP"), unconfigured=True))).passed


async def test_a_control_that_hangs_shows_nothing():
    async with Site(routing(reply(404), [])) as site:
        assert await cause_at(site, timeout=0.3) == "NoReply"


@pytest.mark.parametrize(("status", "cause"), [(404, ""), (500, "Rejected")])
async def test_an_ingress_that_routes_every_name_needs_no_control(status, cause):
    async with Site(reply(status)) as site:
        assert await cause_at(site, routes_every_name=True) == cause
    assert len(site.requests) == 1


@on_both_loops
@pytest.mark.parametrize(("page", "cause"), [(reply(401), ""), (TRAEFIK_404, "Proxy")])
async def test_the_control_changes_sni_unless_the_handshake_refuses_it(credentials, page, cause):
    async with Site(routing(page), credentials=credentials) as site:
        assert await cause_at(site) == cause
        assert site.server_names == [HOST, UNROUTED_NAME]
        refusal = ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        site.context.sni_callback = lambda _, name, __: None if name == HOST else refusal
        assert await cause_at(site) == cause
    assert len(site.requests) == 4


def redirecting(target):
    return Site(lambda host: [reply(301, location=f"https://{host}:{target.port}/")])


@pytest.mark.parametrize(
    ("page", "cause"),
    [(OK, ""), (reply(401), ""), (TRAEFIK_404, "Proxy"), (reply(502), "Gateway")],
)
async def test_a_redirect_to_https_is_followed(credentials, page, cause):
    async with Site(routing(page), credentials=credentials) as tls, redirecting(tls) as site:
        assert await cause_at(site) == cause


async def test_a_redirect_to_no_reply_shows_nothing():
    async with redirecting(Site()) as site:
        assert await cause_at(site, routes_every_name=True) == "Refused"
    async with PlainSite() as plain, redirecting(plain) as site:
        assert await cause_at(site) == "NoReply"


async def test_a_proxy_that_redirects_to_itself_is_not_the_application(credentials):
    def serve(host):
        return [reply(308, location=f"https://{host}:{site.port}/")]

    async with Site(serve, credentials=credentials) as site:
        assert await cause_at(site) == "Proxy"


@pytest.mark.parametrize(
    ("page", "cause"), [(OK, ""), (reply(503), "Gateway"), (TRAEFIK_404, "Proxy")]
)
async def test_a_closed_port_leaves_it_to_the_others(standard, credentials, page, cause):
    async with Site(page, credentials=credentials) as other:
        standard(other, Site())
        assert await cause_at(Site()) == cause


@on_both_loops
async def test_a_port_that_hangs_delays_no_other(standard, credentials):
    async with Site() as site, Site(OK, credentials=credentials) as other:
        standard(other, site, head_start=0.01)
        assert await cause_at(site, timeout=600) == ""
        await async_wait_for(lambda: not site.open, "the connection to be closed")


async def test_a_port_that_never_opens_delays_no_failure(standard):
    async with Site() as mute, Site(reply(503)) as other:
        standard(other, head_start=0.01)
        probe = replace(mute.probe("HTTPS", timeout=600), unconfigured=True)
        assert (await try_once(probe)).cause == "Gateway"


async def test_the_proxys_reply_outlasts_a_timeout_on_another_port(standard):
    async with Site(TRAEFIK_404) as site, Site() as other:
        standard(other)
        assert await cause_at(site, timeout=2) == "Proxy"


async def test_a_failure_on_another_port_does_not_outrun_a_slow_application(standard):
    async with Site(0.4, OK) as site, Site(reply(503)) as other:
        standard(other, head_start=0.1)
        assert await cause_at(site) == ""


async def test_another_port_that_is_not_http_says_nothing(standard):
    async with Site(b"SSH-2.0\r\n") as other:
        standard(other)
        assert await cause_at(Site()) == "Refused"


async def test_a_pod_is_asked_on_its_own_port_alone(standard, credentials):
    pod = {"routes_every_name": True, "own_port_only": True}
    async with Site(OK, credentials=credentials) as other, redirecting(Site()) as site:
        standard(other)
        assert await cause_at(site, **pod) == ""
        assert await cause_at(Site(), **pod) == "Refused"
    assert other.server_names == []
