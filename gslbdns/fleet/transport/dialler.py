"""Keeps one outgoing link up."""

import asyncio
import logging
from contextlib import ExitStack

import aiohttp

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.transport import abort
from gslbdns.config.section import Endpoint
from gslbdns.fleet.transport.failures import describe
from gslbdns.fleet.transport.identity import identify_peer
from gslbdns.fleet.transport.link import MESSAGE_LIMIT, PATH, SELF_LINK, Ending, Link
from gslbdns.fleet.transport.links import Links
from gslbdns.fleet.transport.names import Names

log = logging.getLogger(__name__)

CONNECT_SECONDS = 2.0
FIRST_RETRY_SECONDS = 0.05
LAST_RETRY_SECONDS = 1.0
SELF_RETRY_SECONDS = 15.0
_STEADY_SECONDS = 3.0
_REFUSALS = {
    403: "it does not list this cluster in fleet.peers",
    429: "it has too many links from this cluster",
}


def open_client(names: Names) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            resolver=names, use_dns_cache=False, force_close=True, limit=0
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        trust_env=False,
        auto_decompress=False,
        middlewares=[_upgrades_only],
    )


class Dialler:
    def __init__(self, tag: str, endpoint: Endpoint, links: Links) -> None:
        self.tag = tag
        self.endpoint = endpoint
        self.error = ""
        self.linked = False
        self._links = links
        self._said: set[str] = set()
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, jitter=0.3)

    async def run(self, client: aiohttp.ClientSession) -> None:
        while True:
            try:
                ending = await self._link(client)
            except aiohttp.ClientResponseError:
                ending = Ending("it is not a gslbdns fleet listener")
            except (OSError, ValueError, aiohttp.ClientError) as error:
                ending = Ending(describe(error))
            except Exception as error:  # One link's trouble must not stop the nameserver.
                ending = Ending(f"internal error ({error!r})")
            if ending.code == SELF_LINK and self.tag == self._links.folder.tag:
                self.error = ""
                await asyncio.sleep(SELF_RETRY_SECONDS)  # The address may pass to a sibling.
                continue
            self.error = f"{self.endpoint}: {ending.reason}"
            self._say(logging.WARNING, f"no link to {self.tag} at {self.error}")
            await asyncio.sleep(self._backoff.next_delay())

    async def _link(self, client: aiohttp.ClientSession) -> Ending:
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
                return Ending("connection closed")
            cleanup.callback(abort, transport)
            peer = identify_peer(transport.get_extra_info("ssl_object"))
            if peer.tag != self.tag:
                return Ending(f"its certificate is for {peer.tag!r}, not {self.tag!r}")
            link = Link(websocket, transport, peer, credentials.roots)
            cleanup.callback(setattr, self, "linked", False)
            cleanup.callback(asyncio.create_task(self._follow(link)).cancel)
            return await self._links.carry(link)

    async def _follow(self, link: Link) -> None:
        await link.established.wait()
        self.linked, self.error = True, ""
        self._say(logging.INFO, f"linked to {self.tag} at {self.endpoint}")
        # A link that fails as soon as it is made is neither hurried nor logged each time.
        await asyncio.sleep(_STEADY_SECONDS)
        self._backoff.reset()
        self._said.clear()

    def _say(self, level: int, message: str) -> None:
        if message not in self._said and len(self._said) < 16:
            self._said.add(message)
            log.log(level, "%s", message)


async def _upgrades_only(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stops aiohttp from following a redirect, too."""
    response = await handler(request)
    if response.status != 101:
        response.close()
        other = f"it is not a gslbdns fleet listener (HTTP {response.status})"
        raise ValueError(_REFUSALS.get(response.status, other))
    return response
