"""Accepts links. A connection that has not finished its handshake may be evicted."""

import asyncio
import logging
import socket
from collections import Counter
from functools import partial

from aiohttp import web

from gslbdns.aio.evictor import Evictor
from gslbdns.aio.transport import abort
from gslbdns.config.section import Endpoint
from gslbdns.fleet.transport.failures import describe
from gslbdns.fleet.transport.identity import Identity, identify_peer
from gslbdns.fleet.transport.link import MESSAGE_LIMIT, PATH, Link
from gslbdns.fleet.transport.links import Links
from gslbdns.model.fault import Fault, FaultError

log = logging.getLogger(__name__)
_http_log = logging.Logger(f"{__name__}.http", logging.CRITICAL)
"""aiohttp would log a traceback for each malformed request."""

MAX_HANDSHAKES = 128
MAX_LINKS_PER_TAG = 32
HANDSHAKE_SECONDS = 5.0
_ACCEPT_PAUSE_SECONDS = 0.002
_COMPLAINTS_PER_PERIOD, _COMPLAINT_PERIOD_SECONDS = 20, 600.0


class Listener:
    def __init__(self, endpoint: Endpoint, links: Links) -> None:
        self._socket = _bind(endpoint)
        self._links = links
        self._handshakes = Evictor[asyncio.Task[None]](MAX_HANDSHAKES)
        self._accepted: Counter[str] = Counter()
        self._complaints: set[str] = set()

    def close(self) -> None:
        self._socket.close()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        async with asyncio.TaskGroup() as connections:
            while True:
                try:
                    connection, (source, *_) = await loop.sock_accept(self._socket)
                except OSError as error:
                    self._complain(f"cannot accept fleet connections: {describe(error)}")
                    await asyncio.sleep(0.1)
                    continue
                task = connections.create_task(self._serve(connection, source))
                for evicted in self._handshakes.add(task, source):
                    evicted.cancel()
                await asyncio.sleep(_ACCEPT_PAUSE_SECONDS)  # Handshakes must not fill the loop.

    async def _serve(self, connection: socket.socket, source: str) -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        credentials = self._links.folder.current
        upgraded: asyncio.Future[web.WebSocketResponse] = loop.create_future()
        finished = asyncio.Event()
        http = web.Server(
            partial(self._upgrade, upgraded, finished), access_log=None, logger=_http_log
        )
        transport = None
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                transport, _ = await loop.connect_accepted_socket(
                    http, connection, ssl=credentials.server
                )
                peer = identify_peer(transport.get_extra_info("ssl_object"))
                websocket = await upgraded
            self._handshakes.discard(task)
            await self._carry(Link(websocket, transport, peer, credentials.roots))
        except (ConnectionError, TimeoutError):
            pass  # A load balancer's health check looks like this.
        except (OSError, ValueError) as error:
            self._complain(f"refused a link from {source}: {describe(error)}")
        except Exception:
            log.exception("the link from %s failed", source)
        finally:
            self._handshakes.discard(task)
            if transport is not None:
                abort(transport)
            upgraded.cancel()
            finished.set()

    async def _carry(self, link: Link) -> None:
        tag = link.peer.tag
        if self._accepted[tag] >= MAX_LINKS_PER_TAG:  # Several were upgraded at once.
            return
        self._accepted[tag] += 1
        try:
            ending = await self._links.carry(link)
            log.debug("a link from %s ended: %s", tag, ending.reason)
        finally:
            self._accepted[tag] -= 1

    async def _upgrade(
        self,
        upgraded: asyncio.Future[web.WebSocketResponse],
        finished: asyncio.Event,
        request: web.BaseRequest,
    ) -> web.StreamResponse:
        try:
            status = self._refusal(identify_peer(request.get_extra_info("ssl_object")), request)
        except ValueError:
            status = 403
        if status is not None:
            response = web.Response(status=status)
            response.force_close()
            return response
        websocket = web.WebSocketResponse(
            compress=False, max_msg_size=MESSAGE_LIMIT, autoclose=False
        )
        await websocket.prepare(request)
        if not upgraded.done():
            upgraded.set_result(websocket)
            await finished.wait()
        return websocket

    def _refusal(self, peer: Identity, request: web.BaseRequest) -> int | None:
        if peer.tag not in self._links.tags:
            self._complain(f"refused a link from {peer.tag}, which is not in fleet.peers")
            return 403
        if self._accepted[peer.tag] >= MAX_LINKS_PER_TAG:
            self._complain(f"refused a link from {peer.tag}, which has {MAX_LINKS_PER_TAG} already")
            return 429
        return None if (request.method, request.path) == ("GET", PATH) else 404

    def _complain(self, message: str) -> None:
        """Strangers must not be able to fill the log."""
        if not self._complaints:
            asyncio.get_running_loop().call_later(_COMPLAINT_PERIOD_SECONDS, self._complaints.clear)
        if message not in self._complaints and len(self._complaints) < _COMPLAINTS_PER_PERIOD:
            self._complaints.add(message)
            log.warning("%s", message)


def _bind(endpoint: Endpoint) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        both = endpoint.host == "::"
        if both and not socket.has_dualstack_ipv6():
            return _bind(Endpoint("0.0.0.0", endpoint.port))
        listening = socket.create_server(endpoint, family=family, backlog=512, dualstack_ipv6=both)
    except OSError as error:
        problem = f"cannot listen on {endpoint} ({describe(error)})"
        remedy = "choose a free port on an address of this machine"
        raise FaultError(Fault("listen.fleet", problem, remedy)) from None
    listening.setblocking(False)
    return listening
