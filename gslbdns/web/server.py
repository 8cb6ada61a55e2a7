"""Starts the HTTP listener, and serves `/healthz`, `/readyz` and `/metrics`."""

import asyncio
import logging
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware
from prometheus_client.exposition import gzip_accepted

from gslbdns.model.fault import Fault, FaultError
from gslbdns.web.connections import Connection, Connections
from gslbdns.web.context import WebContext
from gslbdns.web.host_metrics import render_metrics
from gslbdns.web.page import page_routes
from gslbdns.web.system import system_routes

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_API_REQUESTS = 64
"""System API requests that are running or queued. Further ones get a 503."""
_CLIENT_ERRORS = (HttpProcessingError, web.RequestPayloadError, ConnectionError)

log = logging.getLogger(__name__)
# aiohttp would log a traceback for each malformed request, and each client that hangs up.
log.addFilter(lambda line: not (line.exc_info and isinstance(line.exc_info[1], _CLIENT_ERRORS)))


@asynccontextmanager
async def listening(
    replica: WebContext, draining: Callable[[], bool] = lambda: False
) -> AsyncIterator[None]:
    """`draining` tells whether the replica is shutting down, but still answers queries."""
    app = web.Application(middlewares=[_limiter()])
    app.add_routes(
        [
            web.get("/healthz", _healthz),
            web.get("/readyz", partial(_readyz, replica, draining)),
            web.get("/metrics", partial(_metrics, replica, asyncio.Lock())),
            *page_routes(),
            *system_routes(replica),
        ]
    )
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=log,
        shutdown_timeout=0.5,
        handler_cancellation=True,
        auto_decompress=False,
        lingering_time=0,  # No route reads a body.
    )
    await runner.setup()
    assert runner.server is not None
    connections, endpoint = Connections(), replica.config.listen.http
    replica.registry.register(connections)
    accept = partial(Connection, connections, runner.server)
    try:
        server = await asyncio.get_running_loop().create_server(accept, *endpoint, backlog=512)
    except OSError as error:
        await runner.cleanup()
        problem = f"cannot listen on {endpoint} ({error.strerror})"
        raise FaultError(Fault("listen.http", problem, "free it or choose another")) from None
    try:
        yield
    finally:
        server.close()
        await runner.cleanup()
        for connection in connections.open:
            connection.transport.abort()


def _limiter() -> Middleware:
    """Keeps API requests from filling the event loop, which also serves heartbeats and probes."""
    admitted, running = asyncio.Semaphore(MAX_API_REQUESTS), asyncio.Semaphore(2)

    @web.middleware
    async def limited(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.transport is not None and not request.transport.is_closing():
            connection = request.transport.get_protocol()
            assert isinstance(connection, Connection)
            connection.requested()
        if not request.path.startswith("/apis/"):
            return await handler(request)
        if admitted.locked():
            text = f"{MAX_API_REQUESTS} requests are in progress; try again\n"
            raise web.HTTPServiceUnavailable(headers={"Retry-After": "1"}, text=text)
        async with admitted, running:
            await asyncio.sleep(0)  # Otherwise a handler that never awaits would never queue.
            return await handler(request)

    return limited


async def _healthz(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _readyz(
    replica: WebContext, draining: Callable[[], bool], request: web.Request
) -> web.Response:
    """A shutdown fails a load balancer's check, but not the kubelet's, with `?exclude=shutdown`."""
    if replica.ready or ("shutdown" in request.query.getall("exclude", ()) and draining()):
        return web.Response(text="ok\n")
    return web.Response(status=503, text="starting or shutting down\n")


async def _metrics(
    replica: WebContext, lock: asyncio.Lock, request: web.Request
) -> web.StreamResponse:
    """The lock is released before each write, so that a stalled scrape blocks no other."""
    response = web.StreamResponse(headers={"Content-Type": METRICS_TYPE, "Vary": "Accept-Encoding"})
    parts = render_metrics(replica)
    if gzip_accepted(request.headers.get("Accept-Encoding", "")):
        response.headers["Content-Encoding"], parts = "gzip", _gzipped(parts)
    await response.prepare(request)
    while request.method != "HEAD":
        async with lock:
            await asyncio.sleep(0)  # The event loop runs between any two slices.
            part = next(parts, None)
        if part is None:
            break
        await response.write(part)
    return response


def _gzipped(parts: Iterator[bytes]) -> Iterator[bytes]:
    """aiohttp's own compression has a fixed level, and would run outside the scrapes' lock."""
    compressor = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, parts)
    yield compressor.flush()
