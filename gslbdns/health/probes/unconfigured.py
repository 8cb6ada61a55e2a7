"""The try that finds out whether an application lives, with nobody to say what a good reply is."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.health.probes.client import Client, Request
from gslbdns.health.probes.control import is_proxys_own, read_page
from gslbdns.health.probes.failures import TIMED_OUT, ExchangeError, rejected
from gslbdns.health.probes.tls import Contexts
from gslbdns.model.probe import Outcome, Probe

STANDARD_PORTS = (("HTTPS", 443), ("HTTP", 80))
HEAD_START_SECONDS = 0.1
"""How long the ingress's own port is the only one that is asked."""
_MAX_REDIRECTS = 2
"""A proxy may redirect to HTTPS, and from there to the application's first page."""


class _PortResult(NamedTuple):
    outcome: Outcome
    has_status: bool
    """The outcome rests on an HTTP response."""

    @property
    def definite(self) -> bool:
        return self.outcome.passed or self.outcome.cause in ("Rejected", "Gateway")


async def try_unconfigured(
    probe: Probe, contexts: Contexts, set_so_far: Callable[[Outcome], None]
) -> Outcome:
    """Asks the ingress's port, and the standard ones if it is slow or shows nothing."""
    ingress, client = (probe.check.protocol, probe.check.port), Client(probe.address, contexts)
    if probe.check.own_port_only:
        return (await _try_port(probe, client, *ingress)).outcome
    own = asyncio.create_task(_try_port(probe, client, *ingress))
    others: list[asyncio.Task[_PortResult]] = []
    try:
        await asyncio.wait([own], timeout=HEAD_START_SECONDS)
        if own.done() and (own.result().definite or own.result().outcome.abstains):
            return own.result().outcome
        others = [
            asyncio.create_task(_try_port(probe, Client(probe.address, contexts), *port))
            for port in STANDARD_PORTS
            if port != ingress
        ]
        while True:
            results = [own.result() if own.done() else _PortResult(TIMED_OUT, False)]
            # That another port speaks no TLS or no HTTP says nothing of the application.
            results += [t.result() for t in others if t.done() and t.result().has_status]
            best = max(results, key=lambda r: (r.outcome.passed, r.definite, r.has_status))
            set_so_far(best.outcome)
            # Another port may not route the host at all, and fail faster than the application
            # replies. So a failure there waits for the ingress's port, if that is open.
            waits = client.has_connected and not own.done()
            running = [task for task in (own, *others) if not task.done()]
            if best.outcome.passed or (best.definite and not waits) or not running:
                return best.outcome
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_and_wait([own, *others])


async def _try_port(probe: Probe, client: Client, protocol: str, port: int) -> _PortResult:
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
                page = await read_page(response, probe.host)
                break
    except ExchangeError as error:
        if not redirects:
            return _PortResult(error.outcome, False)
        return _shows_nothing(error, f"{error.outcome.detail} after a redirect to HTTPS")
    try:
        if await is_proxys_own(page, client, request):
            return _PortResult(Outcome(False, f"{detail}, as for any name", cause="Proxy"), True)
    except ExchangeError as error:
        return _shows_nothing(error, f"{detail}, and no reply to compare it with")
    return _PortResult(Outcome(True, f"{detail}, from the application"), True)


def _shows_nothing(error: ExchangeError, detail: str) -> _PortResult:
    refused = error.outcome.cause == "Refused"
    return _PortResult(Outcome(False, detail, cause="Refused" if refused else "NoReply"), False)
