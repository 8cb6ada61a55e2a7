"""Bounds the HTTP listener's connections. aiohttp counts none, and waits for ever on a client
that does not read."""

import asyncio
from collections.abc import Callable, Iterator
from typing import cast

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.aio.evictor import Evictor
from gslbdns.feature.metrics import labelled

MAX_CONNECTIONS = 256
MAX_STALLED = 16
"""Connections with a response that waits to be read. Each may hold megabytes."""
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

    def abort(self) -> None:
        for connection in self.open:
            connection.transport.abort()


class Connection(asyncio.Protocol):
    """Stands between a transport and aiohttp's protocol."""

    transport: asyncio.Transport

    def __init__(self, connections: Connections, http: Callable[[], asyncio.Protocol]) -> None:
        self._connections = connections
        self._http = http()
        self._deadline: asyncio.TimerHandle | None = None
        self._asked = False
        self.source = ""

    def requested(self) -> None:
        """Only a whole request counts as activity, so a trickle of bytes holds nothing open."""
        self._asked = True
        self._renew()

    def end(self, reason: str) -> None:
        self._connections.closed[reason] += 1
        self._forget()
        # After a request, the refusal could land in the middle of a response.
        if reason == "evicted" and not self._asked and not self.transport.is_closing():
            self.transport.write(_REFUSAL)
            self.transport.close()
        else:
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.source = (transport.get_extra_info("peername") or ("",))[0]
        self._renew()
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

    def _renew(self) -> None:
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
