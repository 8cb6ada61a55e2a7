"""The try of an HTTP or HTTPS probe that says which replies are good."""

from collections.abc import Callable

from gslbdns.health.probes.client import Client, Request
from gslbdns.health.probes.failures import TIMED_OUT, ExchangeError, rejected
from gslbdns.health.probes.http import Response
from gslbdns.health.probes.tls import Contexts
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome, Probe


async def try_configured(
    probe: Probe, contexts: Contexts, set_so_far: Callable[[Outcome], None]
) -> Outcome:
    """A redirect from HTTP to HTTPS is followed once, and stands if HTTPS gives no reply."""
    check, client = probe.check, Client(probe.address, contexts)
    request = Request(check.port, probe.host, check.path, headers=check.headers)
    if check.protocol == "HTTPS":
        bundle = check.ca_bundle if check.verify else None
        request = request._replace(server_name=probe.host, ca_bundle=bundle)
    async with client.get(request) as response:
        first = await _judge(response, check)
    # The hop takes any certificate, so it would undo an HTTPS probe's verification.
    follows = check.protocol == "HTTP" and check.follows_redirect
    if not follows or (hop := request.redirected_by(response)) is None:
        return first
    set_so_far(first)
    replied = False
    try:
        async with client.get(hop) as response:
            replied = True
            set_so_far(TIMED_OUT)
            return await _judge(response, check, " after a redirect to HTTPS")
    except ExchangeError as error:
        return error.outcome if replied or error.malformed else first


async def _judge(response: Response, check: Check, where: str = "") -> Outcome:
    status, text = response.status, check.body.encode()
    detail = f"HTTP {status}{where}"
    if not any(low <= status <= high for low, high in check.statuses):
        return rejected(detail, status)
    if not text:
        return Outcome(True, detail)
    if response.headers.get(b"content-encoding", b"").lower() not in (b"", b"identity"):
        return rejected(f"{detail}, but the body is compressed", status)
    if text in await response.read_body(until=text):
        return Outcome(True, detail)
    return rejected(f"{detail}, but the body lacks the text", status)
