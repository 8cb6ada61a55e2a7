"""An attempt of an HTTP or HTTPS probe whose settings say which responses pass."""

from gslbdns.health.probes.client import ProbeClient
from gslbdns.health.probes.failures import TIMED_OUT, ExchangeError, rejected
from gslbdns.health.probes.http import Request, Response
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome


async def check_configured(client: ProbeClient) -> Outcome:
    """Follows one redirect to HTTPS. If HTTPS gives no reply, the redirect itself is judged."""
    check, request = client.probe.check, Request.configured_by(client.probe)
    first = None
    try:
        async with client.get(request) as response:
            first = await _judge(response, check)
        # The second request accepts any certificate, which would undo an HTTPS probe's `verify`.
        follows = check.protocol == "HTTP" and check.follows_redirect
        if not follows or (hop := request.redirected_by(response)) is None:
            return first
        client.on_timeout = first
        async with client.get(hop) as response:
            client.on_timeout = TIMED_OUT
            return await _judge(response, check, " after a redirect to HTTPS")
    except ExchangeError as error:
        return error.outcome if first is None or error.replied else first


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
