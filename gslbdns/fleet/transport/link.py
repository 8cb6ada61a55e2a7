"""One open WebSocket, pumping a session's frames both ways."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple, cast

from aiohttp import ClientError, ClientWebSocketResponse, WSCloseCode, WSMsgType, web

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.aio.waiting import next_tick
from gslbdns.fleet.transport.identity import Identity
from gslbdns.fleet.transport.session import Session
from gslbdns.model.report import MAX_FRAME_BYTES, ProtocolError, SelfLinkError

log = logging.getLogger(__name__)

PATH = "/apis/controlplane.gslbdns.io/v1alpha1/reports"
MESSAGE_LIMIT = MAX_FRAME_BYTES + 1
"""aiohttp refuses a message of exactly its limit."""
SILENCE_SECONDS = 3.0
SELF_LINK = 4000
"""A close code from the range that RFC 6455 leaves to applications."""
_SILENCE_CHECKS = 6
_FAREWELL_SECONDS = 0.5
_BUFFER_BYTES = 2**16

WebSocket = web.WebSocketResponse | ClientWebSocketResponse


class Ending(NamedTuple):
    reason: str
    code: int = WSCloseCode.GOING_AWAY


class Link:
    def __init__(
        self,
        websocket: WebSocket,
        transport: asyncio.Transport,
        peer: Identity,
        roots: frozenset[bytes],
    ) -> None:
        if transport.is_closing():
            raise ConnectionResetError("connection closed")
        self.peer = peer
        self.roots = roots
        """What was trusted when the peer's chain was checked."""
        self.established = asyncio.Event()
        """Set once the session has accepted a frame."""
        self._websocket = websocket
        self._tap = _Tap(transport)
        self._ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()

    def end(self, reason: str, code: int = WSCloseCode.GOING_AWAY) -> None:
        """From now on, no frame passes either way."""
        if not self._ending.done():
            self._ending.set_result(Ending(reason, code))

    async def run(self, session: Session) -> Ending:
        pumps = (self._receive, self._send, self._watch)
        tasks = [asyncio.create_task(self._guard(pump, session)) for pump in pumps]
        try:
            ending = await self._ending
        finally:
            try:
                await cancel_and_wait(tasks)
            finally:
                session.close()
        # The reason goes along, so that both ends can log it.
        with suppress(OSError, ClientError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                message = ending.reason.encode("ascii", "replace")[:120]
                await self._websocket.close(code=ending.code, message=message)
        return ending

    async def _guard(self, pump: Callable[[Session], Awaitable[None]], session: Session) -> None:
        try:
            await pump(session)
        except SelfLinkError:
            self.end("linked to itself", SELF_LINK)
        except ProtocolError as error:
            self.end(f"protocol error: {error}", WSCloseCode.POLICY_VIOLATION)
        except (OSError, ClientError):
            self.end("connection closed")
        except Exception:
            log.exception("the link with %s failed", self.peer.tag)
            self.end("internal error", WSCloseCode.INTERNAL_ERROR)

    async def _receive(self, session: Session) -> None:
        while True:
            message = await self._websocket.receive()
            if self._ending.done():
                return
            if message.type is WSMsgType.BINARY:
                session.receive(message.data)
                self.established.set()
                if len(message.data) > _BUFFER_BYTES:
                    await asyncio.sleep(0)  # More may be buffered, and handshakes cannot wait.
            elif message.type is WSMsgType.TEXT:
                raise ProtocolError("a frame was text")
            elif message.type is WSMsgType.ERROR and not isinstance(message.data, OSError):
                raise ProtocolError(str(message.data))
            elif message.type is WSMsgType.CLOSE and message.data == SELF_LINK:
                raise SelfLinkError
            elif message.type is WSMsgType.CLOSE and message.extra:
                self.end(f"closed by the other end: {message.extra!r}")
                return
            else:
                raise ConnectionResetError

    async def _send(self, session: Session) -> None:
        while True:
            await self._tap.writable.wait()
            frame = await session.next_frame()
            if self._ending.done():
                return
            await self._websocket.send_bytes(frame)
            await asyncio.sleep(0)  # Nothing above need have waited, and other links have turns.

    async def _watch(self, _: Session) -> None:
        # Counts checks, not seconds: a stall of our own loop is one check, however long.
        while self._tap.quiet_checks <= _SILENCE_CHECKS:
            self._tap.quiet_checks += 1
            await next_tick(SILENCE_SECONDS / _SILENCE_CHECKS)
        self.end(f"nothing received for {SILENCE_SECONDS:g} s")


class _Tap(asyncio.Protocol):
    """Sits in front of aiohttp, which tells of whole messages only, to see bytes and room."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.quiet_checks = 0
        self.writable = asyncio.Event()
        self.writable.set()
        self._inner = cast(asyncio.Protocol, transport.get_protocol())
        transport.set_protocol(self)
        # What waits in a buffer is getting old, and heartbeats wait behind it.
        transport.set_write_buffer_limits(_BUFFER_BYTES)
        with suppress(OSError, AttributeError):
            raw = transport.get_extra_info("socket")
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _BUFFER_BYTES)

    def data_received(self, data: bytes) -> None:
        self.quiet_checks = 0
        self._inner.data_received(data)

    def eof_received(self) -> bool | None:
        return self._inner.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._inner.connection_lost(exc)

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()
