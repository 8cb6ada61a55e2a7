"""One open WebSocket, which carries a session's frames in both directions."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol, cast

from aiohttp import ClientError, ClientWebSocketResponse, WSCloseCode, WSMsgType, web

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.aio.waiting import next_tick
from gslbdns.fleet.transport.identity import PeerIdentity
from gslbdns.model.report import MAX_FRAME_BYTES, ProtocolError, SelfLinkError

log = logging.getLogger(__name__)

PATH = "/apis/controlplane.gslbdns.io/v1alpha1/reports"
MESSAGE_LIMIT = MAX_FRAME_BYTES + 1
"""aiohttp refuses a message of exactly its limit."""
SILENCE_SECONDS = 3.0
SELF_LINK = 4000
"""A close code from the range that RFC 6455 leaves to applications."""
_SILENCE_CHECKS = 6
_CLOSE_SECONDS = 0.5
_BUFFER_BYTES = 2**16

WebSocket = web.WebSocketResponse | ClientWebSocketResponse


class LinkSession(Protocol):
    """The protocol that a link carries. The dialling and accepting ends behave the same."""

    def receive(self, frame: bytes) -> None:
        """Handle a frame. Raising ProtocolError closes the link."""

    async def next_frame(self) -> bytes:
        """Wait for a frame to send. Called only when the socket is writable."""

    def close(self) -> None:
        """Called once, after the link has ended. No other call follows."""


class CloseReason(NamedTuple):
    reason: str
    code: int = WSCloseCode.GOING_AWAY


class WebSocketLink:
    def __init__(
        self,
        websocket: WebSocket,
        transport: asyncio.Transport,
        peer: PeerIdentity,
        roots: frozenset[bytes],
    ) -> None:
        if transport.is_closing():
            raise ConnectionResetError("connection closed")
        self.peer = peer
        self.roots = roots
        """The CA keys that were trusted when the peer's chain was verified."""
        self.established = asyncio.Event()
        """Set once the session has accepted a frame."""
        self._websocket = websocket
        self._monitor = _TransportMonitor(transport)
        self._closed: asyncio.Future[CloseReason] = asyncio.get_running_loop().create_future()

    def end(self, reason: str, code: int = WSCloseCode.GOING_AWAY) -> None:
        """Close the link. No frame is sent or delivered after this call."""
        if not self._closed.done():
            self._closed.set_result(CloseReason(reason, code))

    async def run(self, session: LinkSession) -> CloseReason:
        loops = partial(self._receive, session), partial(self._send, session), self._detect_silence
        tasks = [asyncio.create_task(self._end_on_error(loop)) for loop in loops]
        try:
            closed = await self._closed
        finally:
            try:
                await cancel_and_wait(tasks)
            finally:
                session.close()
        # Send the reason in the close frame, so that both ends can log it.
        with suppress(OSError, ClientError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                message = closed.reason.encode("ascii", "replace")[:120]
                await self._websocket.close(code=closed.code, message=message)
        return closed

    async def _end_on_error(self, loop: Callable[[], Awaitable[None]]) -> None:
        try:
            await loop()
        except SelfLinkError:
            self.end("linked to itself", SELF_LINK)
        except ProtocolError as error:
            self.end(f"protocol error: {error}", WSCloseCode.POLICY_VIOLATION)
        except (OSError, ClientError):
            self.end("connection closed")
        except Exception:
            log.exception("the link with %s failed", self.peer.tag)
            self.end("internal error", WSCloseCode.INTERNAL_ERROR)

    async def _receive(self, session: LinkSession) -> None:
        while True:
            message = await self._websocket.receive()
            if self._closed.done():
                return
            if message.type is WSMsgType.BINARY:
                session.receive(message.data)
                self.established.set()
                if len(message.data) > _BUFFER_BYTES:
                    await asyncio.sleep(0)  # Large frames must not starve handshakes.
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

    async def _send(self, session: LinkSession) -> None:
        while True:
            await self._monitor.writable.wait()
            frame = await session.next_frame()
            if self._closed.done():
                return
            await self._websocket.send_bytes(frame)
            await asyncio.sleep(0)  # The awaits above may not have yielded to other links.

    async def _detect_silence(self) -> None:
        # Count checks, not seconds, so a stall of this event loop is not taken for silence.
        while self._monitor.quiet_checks <= _SILENCE_CHECKS:
            self._monitor.quiet_checks += 1
            await next_tick(SILENCE_SECONDS / _SILENCE_CHECKS)
        self.end(f"nothing received for {SILENCE_SECONDS:g} s")


class _TransportMonitor(asyncio.Protocol):
    """Wraps aiohttp's protocol, to see partial messages arrive and the write buffer fill."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.quiet_checks = 0
        self.writable = asyncio.Event()
        self.writable.set()
        self._inner = cast(asyncio.Protocol, transport.get_protocol())
        transport.set_protocol(self)
        # Keep buffers small: buffered reports go stale, and delay the heartbeats behind them.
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
