"""An attempt of a liveness probe that has no settings to say which responses pass.

A control request for an unrouted name tells the application's response from its proxy's own.
"""

import asyncio
import re
from typing import NamedTuple

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.health.probes.client import ProbeClient
from gslbdns.health.probes.failures import TIMED_OUT, ExchangeError, rejected
from gslbdns.health.probes.http import MAX_BODY_BYTES, Request, Response
from gslbdns.model.probe import Outcome

STANDARD_PORTS = (("HTTPS", 443), ("HTTP", 80))
HEAD_START_SECONDS = 0.1
"""The wait for the ingress's port before the standard ports are asked too."""
_MAX_REDIRECTS = 2
"""A proxy may redirect to HTTPS, and from there to the application's first page."""
UNROUTED_NAME = "gslbdns-probe.invalid"
"""RFC 6761 reserves `.invalid`, so no route should have it."""
_COMPARED_BYTES = MAX_BODY_BYTES // 4
"""The two names differ in length, so the read limit cuts equal long bodies at different places."""
_WORD = re.compile(rb"[0-9a-z\x80-\xff]+")
_DIGIT = re.compile(rb"[0-9]")


class _Page(NamedTuple):
    """The compared parts of a response, in lower case and with both host names masked."""

    status: int
    content_type: bytes
    location: bytes
    body: bytes

    def words(self) -> set[bytes]:
        """Leaves out words that may be part of a timestamp or a request id."""
        words = set(_WORD.findall(self.location + b" " + self.body))
        return {word for word in words if len(word) > 2 and not _DIGIT.search(word)}


class _PortResult(NamedTuple):
    outcome: Outcome
    has_status: bool
    """The outcome comes from an HTTP response."""

    @property
    def conclusive(self) -> bool:
        return self.outcome.passed or self.outcome.cause in ("Rejected", "Gateway")


async def check_unconfigured(client: ProbeClient) -> Outcome:
    """Asks the ingress's port, then the standard ones too if it is slow or inconclusive."""
    probe = client.probe
    ingress = probe.check.protocol, probe.check.port
    if probe.check.own_port_only:
        return (await _check_port(client, *ingress)).outcome
    own = asyncio.create_task(_check_port(client, *ingress))
    others: list[asyncio.Task[_PortResult]] = []
    try:
        await asyncio.wait([own], timeout=HEAD_START_SECONDS)
        if own.done() and (own.result().conclusive or own.result().outcome.abstains):
            return own.result().outcome
        others = [
            asyncio.create_task(_check_port(ProbeClient(probe, client.contexts), *port))
            for port in STANDARD_PORTS
            if port != ingress
        ]
        while True:
            results = [own.result() if own.done() else _PortResult(TIMED_OUT, False)]
            # A TLS or HTTP error on another port is no evidence about the application.
            results += [t.result() for t in others if t.done() and t.result().has_status]
            best = max(results, key=lambda r: (r.outcome.passed, r.conclusive, r.has_status))
            client.on_timeout = best.outcome
            # Another port may not route the host at all, and fail before the application replies.
            # So its failure counts only once the ingress's port, if that is open, has a result.
            waits = client.has_connected and not own.done()
            running = [task for task in (own, *others) if not task.done()]
            if best.outcome.passed or (best.conclusive and not waits) or not running:
                return best.outcome
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_and_wait([own, *others])


async def _check_port(client: ProbeClient, protocol: str, port: int) -> _PortResult:
    probe = client.probe
    server_name = probe.host if protocol == "HTTPS" else None
    request, redirects = Request(port, probe.host, probe.check.path, server_name), 0
    max_redirects = 0 if probe.check.own_port_only else _MAX_REDIRECTS
    try:
        while True:
            async with client.get(request) as response:
                status, hop = response.status, request.redirected_by(response)
                if hop and hop != request and redirects < max_redirects:
                    request, redirects = hop, redirects + 1
                    continue
                detail = f"HTTP {status}"
                if status >= 500:
                    return _PortResult(rejected(detail, status), True)
                if 200 <= status < 300 or probe.check.routes_every_name:
                    return _PortResult(Outcome(True, detail), True)
                page = await _read_page(response, probe.host)
                break
    except ExchangeError as error:
        if not redirects:
            return _PortResult(error.outcome, False)
        return _inconclusive(error, f"{error.outcome.detail} after a redirect to HTTPS")
    try:
        if await _is_from_proxy(page, client, request):
            return _PortResult(Outcome(False, f"{detail}, as for any name", cause="Proxy"), True)
    except ExchangeError as error:
        return _inconclusive(error, f"{detail}, and no reply to compare it with")
    return _PortResult(Outcome(True, f"{detail}, from the application"), True)


def _inconclusive(error: ExchangeError, detail: str) -> _PortResult:
    refused = error.outcome.cause == "Refused"
    return _PortResult(Outcome(False, detail, cause="Refused" if refused else "NoReply"), False)


async def _read_page(response: Response, host: str) -> _Page:
    def masked(text: bytes) -> bytes:
        # Mask both names in every page, because a proxy's fixed text may mention the host.
        for name in (UNROUTED_NAME, host):
            text = text.lower().replace(name.lower().encode(), b"*")
        return text

    content_type = response.headers.get(b"content-type", b"").lower()
    location = masked(response.headers.get(b"location", b""))
    body = masked(await response.read_body())[:_COMPARED_BYTES]
    return _Page(response.status, content_type, location, body)


async def _is_from_proxy(page: _Page, client: ProbeClient, request: Request) -> bool:
    """Whether an unrouted name gets `page` too. Raises ExchangeError if a request fails."""
    control = await _control(client, request, request.server_name and UNROUTED_NAME)
    if control is None or (page.status, page.content_type) != control[:2]:
        return False
    if page == control:
        return True
    # Proxies put request ids and timestamps in their pages, so repeat the first request. The
    # control was sent between the two, so whatever varied for it varies for the repeat too.
    async with client.get(request) as response:
        again = await _read_page(response, request.host)
    return again != page and page.words() & again.words() <= control.words()


async def _control(client: ProbeClient, request: Request, server_name: str | None) -> _Page | None:
    """None if the proxy drops the request, as nginx does with `return 444`."""
    control = request._replace(host=UNROUTED_NAME, server_name=server_name)
    try:
        async with client.get(control) as response:
            return await _read_page(response, request.host)
    except ExchangeError as error:
        if error.dropped:
            return None
        if error.connected or server_name == request.server_name:
            raise
    # A proxy may refuse an SNI name that it has no certificate for, so change only Host.
    return await _control(client, request, request.server_name)
