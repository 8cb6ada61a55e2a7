"""Requests to one address, each on a connection of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import h11

from gslbdns.aio.transport import abort
from gslbdns.health.probes.failures import ERRORS, ExchangeError
from gslbdns.health.probes.http import (
    MAX_HEAD_BYTES,
    URL_PUNCTUATION,
    HttpError,
    Response,
    encode_request,
    host_header,
)
from gslbdns.health.probes.tls import Contexts

_REDIRECTS = (301, 302, 303, 307, 308)


class Request(NamedTuple):
    port: int
    host: str
    path: str = "/"
    server_name: str | None = None
    """For SNI. None means no TLS."""
    ca_bundle: str | None = None
    """None takes any certificate."""
    headers: tuple[tuple[str, str], ...] = ()

    def redirected_by(self, response: Response) -> "Request | None":
        """What `response` says to ask instead, if that is over HTTPS and of the same host."""
        if response.status not in _REDIRECTS:
            return None
        sent = host_header(self.host, self.headers)
        try:
            url = urlsplit(quote(response.headers.get(b"location", b""), URL_PUNCTUATION + "#"))
            port, host = url.port or 443, urlsplit(f"//{sent}").hostname
        except ValueError:
            return None
        if url.scheme != "https" or not host or (url.hostname or "").removesuffix(".") != host:
            return None
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        return Request(port, self.host, path, server_name=host, headers=self.headers)


class Client:
    """Its methods raise ExchangeError and LocalError. They set no time limit."""

    def __init__(self, address: str, contexts: Contexts) -> None:
        self.has_connected = False
        self._address = address
        self._contexts = contexts

    async def connect(self, port: int) -> None:
        try:
            _, writer = await self._open(Request(port, ""))
        except ERRORS as error:
            raise ExchangeError(error, self._address, connected=False) from error
        abort(writer.transport)

    @asynccontextmanager
    async def get(self, request: Request) -> AsyncIterator[Response]:
        """Gives the response once its head has been read."""
        http, writer = h11.Connection(h11.CLIENT), None
        try:
            encoded = encode_request(http, request.host, request.path, request.headers)
            reader, writer = await self._open(request)
            self.has_connected = True
            if not writer.is_closing():
                writer.write(encoded)
            response = Response(http, reader)
            await response.read_head()
            yield response
        except ERRORS as error:
            raise ExchangeError(error, self._address, connected=writer is not None) from error
        finally:
            if writer is not None:
                abort(writer.transport)

    async def _open(self, request: Request) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        address = str(ip_address(self._address))  # A name would be looked up, past the guard.
        context = None
        if request.server_name is not None:
            context = await self._contexts.get(request.ca_bundle)
            if context is None:
                raise HttpError("invalid CA bundle")
        return await asyncio.open_connection(
            address,
            request.port,
            ssl=context,
            server_hostname=request.server_name,
            limit=MAX_HEAD_BYTES,
        )
