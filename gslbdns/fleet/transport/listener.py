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
from gslbdns.fleet.transport.identity import PeerIdentity, identify_peer
from gslbdns.fleet.transport.link import MESSAGE_LIMIT, PATH, WebSocketLink
from gslbdns.fleet.transport.links import OpenLinks
from gslbdns.model.fault import Fault, FaultError

log = logging.getLogger(__name__)
_http_log = logging.Logger(f"{__name__}.http", logging.CRITICAL)
"""A silent logger, because aiohttp logs a traceback for each malformed request."""

MAX_HANDSHAKES = 128
MAX_LINKS_PER_TAG = 32
HANDSHAKE_SECONDS = 5.0
_ACCEPT_PAUSE_SECONDS = 0.002
_WARNINGS_PER_PERIOD, _WARNING_PERIOD_SECONDS = 20, 600.0


class LinkListener:
    def __init__(self, endpoint: Endpoint, links: OpenLinks) -> None:
        self._socket = _bind(endpoint)
        self._links = links
        self._handshakes = Evictor[asyncio.Task[None]](MAX_HANDSHAKES)
        self._accepted: Counter[str] = Counter()
        self._warned: set[str] = set()

    def close(self) -> None:
        self._socket.close()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        async with asyncio.TaskGroup() as connections:
            while True:
                try:
                    connection, (source, *_) = await loop.sock_accept(self._socket)
                except OSError as error:
                    self._warn(f"cannot accept fleet connections: {describe(error)}")
                    await asyncio.sleep(0.1)
                    continue
                task = connections.create_task(self._serve(connection, source))
                for evicted in self._handshakes.add(task, source):
                    evicted.cancel()
                await asyncio.sleep(_ACCEPT_PAUSE_SECONDS)  # Limits the rate of handshakes.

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
            await self._run_link(WebSocketLink(websocket, transport, peer, credentials.roots))
        except (ConnectionError, TimeoutError):
            pass  # A load balancer's health check looks like this.
        except (OSError, ValueError) as error:
            self._warn(f"refused a link from {source}: {describe(error)}")
        except Exception:
            log.exception("the link from %s failed", source)
        finally:
            self._handshakes.discard(task)
            if transport is not None:
                abort(transport)
            upgraded.cancel()
            finished.set()

    async def _run_link(self, link: WebSocketLink) -> None:
        tag = link.peer.tag
        if self._accepted[tag] >= MAX_LINKS_PER_TAG:  # Concurrent upgrades all passed the check.
            return
        self._accepted[tag] += 1
        try:
            closed = await self._links.run(link)
            log.debug("a link from %s ended: %s", tag, closed.reason)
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

    def _refusal(self, peer: PeerIdentity, request: web.BaseRequest) -> int | None:
        if peer.tag not in self._links.tags:
            self._warn(f"refused a link from {peer.tag}, which is not in fleet.peers")
            return 403
        if self._accepted[peer.tag] >= MAX_LINKS_PER_TAG:
            self._warn(f"refused a link from {peer.tag}, which has {MAX_LINKS_PER_TAG} already")
            return 429
        return None if (request.method, request.path) == ("GET", PATH) else 404

    def _warn(self, message: str) -> None:
        """Log a limited number of distinct warnings, so that clients cannot flood the log."""
        if not self._warned:
            asyncio.get_running_loop().call_later(_WARNING_PERIOD_SECONDS, self._warned.clear)
        if message not in self._warned and len(self._warned) < _WARNINGS_PER_PERIOD:
            self._warned.add(message)
            log.warning("%s", message)


def _bind(endpoint: Endpoint) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        dual = endpoint.host == "::"
        if dual and not socket.has_dualstack_ipv6():
            return _bind(Endpoint("0.0.0.0", endpoint.port))
        listening = socket.create_server(endpoint, family=family, backlog=512, dualstack_ipv6=dual)
    except OSError as error:
        problem = f"cannot listen on {endpoint} ({describe(error)})"
        remedy = "choose a free port on an address of this machine"
        raise FaultError(Fault("listen.fleet", problem, remedy)) from None
    listening.setblocking(False)
    return listening
