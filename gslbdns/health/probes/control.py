"""Tells an application's reply from its proxy's own, by asking for a name that nothing routes."""

import re
from typing import NamedTuple

from gslbdns.health.probes.client import Client, Request
from gslbdns.health.probes.failures import ExchangeError
from gslbdns.health.probes.http import MAX_BODY_BYTES, Response

UNROUTED_NAME = "gslbdns-probe.invalid"
"""RFC 6761 reserves `.invalid`, so no route should have it."""
_COMPARED_BYTES = MAX_BODY_BYTES // 4
"""Names differ in length, so two long bodies that are alike are cut at different places."""
_WORD = re.compile(rb"[0-9a-z\x80-\xff]+")
_DIGIT = re.compile(rb"[0-9]")


class Page(NamedTuple):
    """What is compared of a response: in lower case, with the names masked."""

    status: int
    content_type: bytes
    location: bytes
    body: bytes

    def words(self) -> set[bytes]:
        """Without those that may be part of a time or of an id."""
        words = set(_WORD.findall(self.location + b" " + self.body))
        return {word for word in words if len(word) > 2 and not _DIGIT.search(word)}


async def read_page(response: Response, host: str) -> Page:
    def masked(text: bytes) -> bytes:
        # Both names in every page: a proxy's fixed text may mention the host.
        for name in (UNROUTED_NAME, host):
            text = text.lower().replace(name.lower().encode(), b"*")
        return text

    content_type = response.headers.get(b"content-type", b"").lower()
    location = masked(response.headers.get(b"location", b""))
    body = masked(await response.read_body())[:_COMPARED_BYTES]
    return Page(response.status, content_type, location, body)


async def is_proxys_own(page: Page, client: Client, request: Request) -> bool:
    """Whether an unrouted name gets `page` too. Raises ExchangeError if that cannot be shown."""
    control = await _control(client, request)
    if control is None or (page.status, page.content_type) != control[:2]:
        return False
    if page == control:
        return True
    # Proxies put request ids and times in their pages. The control was asked between these two
    # requests, so an id or a time that sets it apart from the first also sets the second apart.
    async with client.get(request) as response:
        again = await read_page(response, request.host)
    return again != page and page.words() & again.words() <= control.words()


async def _control(client: Client, request: Request) -> Page | None:
    """None if the proxy drops the request, as nginx does with `return 444`."""
    control = request._replace(host=UNROUTED_NAME)
    if request.server_name is not None:
        try:
            return await _ask(client, control._replace(server_name=UNROUTED_NAME), request.host)
        except ExchangeError as error:
            if error.connected:
                raise
            # The handshake refuses names that have no certificate, so only Host can differ.
    return await _ask(client, control, request.host)


async def _ask(client: Client, control: Request, host: str) -> Page | None:
    replied = False
    try:
        async with client.get(control) as response:
            replied = True
            return await read_page(response, host)
    except ExchangeError as error:
        if error.closed and not replied:
            return None
        raise
