"""Dials one endpoint, and dials it again whenever the link ends."""

import asyncio
import logging
from contextlib import ExitStack

import aiohttp

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.transport import abort
from gslbdns.config.section import Endpoint
from gslbdns.fleet.transport.failures import describe
from gslbdns.fleet.transport.identity import identify_peer
from gslbdns.fleet.transport.link import MESSAGE_LIMIT, PATH, SELF_LINK, CloseReason, WebSocketLink
from gslbdns.fleet.transport.links import OpenLinks
from gslbdns.fleet.transport.resolver import CachingResolver

log = logging.getLogger(__name__)

CONNECT_SECONDS = 2.0
FIRST_RETRY_SECONDS = 0.05
LAST_RETRY_SECONDS = 1.0
SELF_RETRY_SECONDS = 15.0
_STABLE_SECONDS = 3.0
_REFUSALS = {
    403: "it does not list this cluster in fleet.peers",
    429: "it has too many links from this cluster",
}


def open_client(resolver: CachingResolver) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            resolver=resolver, use_dns_cache=False, force_close=True, limit=0
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        trust_env=False,
        auto_decompress=False,
        middlewares=[_upgrades_only],
    )


class Dialler:
    def __init__(self, tag: str, endpoint: Endpoint, links: OpenLinks) -> None:
        self.tag = tag
        self.endpoint = endpoint
        self.error = ""
        self.linked = False
        self._links = links
        self._logged: set[str] = set()
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, jitter=0.3)

    async def run(self, client: aiohttp.ClientSession) -> None:
        while True:
            try:
                closed = await self._connect(client)
            except aiohttp.ClientResponseError:
                closed = CloseReason("it is not a gslbdns fleet listener")
            except (OSError, ValueError, aiohttp.ClientError) as error:
                closed = CloseReason(describe(error))
            except Exception as error:  # One link's failure must not stop the nameserver.
                closed = CloseReason(f"internal error ({error!r})")
            if closed.code == SELF_LINK and self.tag == self._links.folder.tag:
                self.error = ""
                await asyncio.sleep(SELF_RETRY_SECONDS)  # A sibling may get this address later.
                continue
            self.error = f"{self.endpoint}: {closed.reason}"
            self._log_once(logging.WARNING, f"no link to {self.tag} at {self.error}")
            await asyncio.sleep(self._backoff.next_delay())

    async def _connect(self, client: aiohttp.ClientSession) -> CloseReason:
        credentials = self._links.folder.current
        async with asyncio.timeout(CONNECT_SECONDS):
            websocket = await client.ws_connect(
                f"https://{self.endpoint}{PATH}",
                ssl=credentials.client,
                max_msg_size=MESSAGE_LIMIT,
                autoclose=False,
            )
        response = websocket._response  # noqa: SLF001  # aiohttp has no public way to the transport.
        with ExitStack() as cleanup:
            cleanup.callback(response.close)
            transport = response.connection.transport if response.connection else None
            if transport is None:
                return CloseReason("connection closed")
            cleanup.callback(abort, transport)
            peer = identify_peer(transport.get_extra_info("ssl_object"))
            if peer.tag != self.tag:
                return CloseReason(f"its certificate is for {peer.tag!r}, not {self.tag!r}")
            link = WebSocketLink(websocket, transport, peer, credentials.roots)
            cleanup.callback(setattr, self, "linked", False)
            cleanup.callback(asyncio.create_task(self._track(link)).cancel)
            return await self._links.run(link)

    async def _track(self, link: WebSocketLink) -> None:
        await link.established.wait()
        self.linked, self.error = True, ""
        self._log_once(logging.INFO, f"linked to {self.tag} at {self.endpoint}")
        # Reset only once the link is stable, so a flapping link backs off and is logged once.
        await asyncio.sleep(_STABLE_SECONDS)
        self._backoff.reset()
        self._logged.clear()

    def _log_once(self, level: int, message: str) -> None:
        if message not in self._logged and len(self._logged) < 16:
            self._logged.add(message)
            log.log(level, "%s", message)


async def _upgrades_only(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Reject every response but a WebSocket upgrade. This also disables redirects."""
    response = await handler(request)
    if response.status != 101:
        response.close()
        other = f"it is not a gslbdns fleet listener (HTTP {response.status})"
        raise ValueError(_REFUSALS.get(response.status, other))
    return response
