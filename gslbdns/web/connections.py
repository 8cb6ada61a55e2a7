"""Limits the HTTP listener's connections, as aiohttp has no limit and no write timeout."""

import asyncio
from collections.abc import Callable, Iterator
from typing import cast

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.aio.evictor import Evictor
from gslbdns.feature.metrics import labelled

MAX_CONNECTIONS = 256
MAX_STALLED = 16
"""The most connections whose client is not reading its response. Each may buffer megabytes."""
IDLE_SECONDS = 60.0

_REFUSAL = (
    b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
    b"Content-Type: text/plain\r\nContent-Length: 21\r\n\r\ntoo many connections\n"
)


class Connections(Collector):
    """Idle clients are evicted, so that they cannot keep out the kubelet or Prometheus."""

    def __init__(self) -> None:
        self.open = Evictor[Connection](MAX_CONNECTIONS)
        self.stalled = Evictor[Connection](MAX_STALLED)
        self.closed = {"evicted": 0, "stalled": 0, "idle": 0}

    def collect(self) -> Iterator[Metric]:
        text = "HTTP connections that the server ended."
        yield labelled("http_closed_total", text, self.closed, "reason")


class Connection(asyncio.Protocol):
    """Wraps aiohttp's protocol, to enforce the limits and the idle timeout."""

    transport: asyncio.Transport

    def __init__(self, connections: Connections, http: Callable[[], asyncio.Protocol]) -> None:
        self._connections = connections
        self._http = http()
        self._deadline: asyncio.TimerHandle | None = None
        self._has_requested = False
        self.source = ""

    def requested(self) -> None:
        """Only a complete request resets the idle timeout, so a slow sender still times out."""
        self._has_requested = True
        self._note_activity()

    def end(self, reason: str) -> None:
        self._connections.closed[reason] += 1
        self._forget()
        # After a request, the 503 is not sent: it could land in the middle of a response.
        if reason == "evicted" and not self._has_requested and not self.transport.is_closing():
            self.transport.write(_REFUSAL)
            self.transport.close()
        else:
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.source = (transport.get_extra_info("peername") or ("",))[0]
        self._note_activity()
        self._http.connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)

    def pause_writing(self) -> None:
        for evicted in self._connections.stalled.add(self, self.source):
            evicted.end("stalled")
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._connections.stalled.discard(self)
        self._http.resume_writing()

    def _note_activity(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.end, "idle")
        for evicted in self._connections.open.add(self, self.source):
            evicted.end("evicted")

    def _forget(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
        self._connections.open.discard(self)
        self._connections.stalled.discard(self)
