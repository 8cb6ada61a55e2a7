"""Sites on loopback that answer as they are told, and a Prober to point at them."""

import asyncio
import re
import ssl
from contextlib import asynccontextmanager, suppress

from gslbdns.health.probes.prober import Prober
from gslbdns.model.policy import Check
from gslbdns.model.probe import Probe
from tests.lab.ports import free_port
from tests.lab.waiting import async_wait_for

HOST = "app.cloud.example.com"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class Site:
    """Sends `pieces` (bytes, or seconds to pause), then holds the connection open unless told.

    In place of pieces it takes a function, which is given the request's Host and returns them.
    """

    def __init__(self, *pieces, address="127.0.0.1", credentials=None, close=False):
        self.pieces, self.address, self.close = pieces, address, close
        self.port = free_port()
        self.requests, self.server_names, self.open = [], [], set()
        self.context = None
        if credentials:
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(credentials / "tls.crt", credentials / "tls.key")
            self.context.sni_callback = lambda _, name, __: self.server_names.append(name)

    def probe(self, protocol="HTTP", *, serial=0, urgent=False, delay=0.0, host=HOST, **check):
        check = Check(protocol, self.port, **{"timeout": 60, "interval": 600, **check})
        return Probe(host, self.address, check, serial, urgent, delay)

    async def __aenter__(self):
        self.server = await asyncio.start_server(
            self._serve, self.address, self.port, ssl=self.context, backlog=1024
        )
        return self

    async def __aexit__(self, *_):
        self.server.close()
        for task in self.open:
            task.cancel()
        await asyncio.gather(*self.open)

    async def _serve(self, reader, writer):
        self.open.add(asyncio.current_task())
        with suppress(OSError, EOFError, RuntimeError, asyncio.CancelledError):
            self.requests.append(request := await reader.readuntil(b"\r\n\r\n"))
            pieces = self.pieces
            if pieces and callable(pieces[0]):
                pieces = pieces[0](re.search(r"Host: (.*)\r", request.decode())[1])
            for piece in pieces:
                if isinstance(piece, bytes):
                    writer.write(piece)
                    await writer.drain()
                else:
                    await asyncio.sleep(piece)
            if not self.close:
                await reader.read()
        writer.close()
        self.open.discard(asyncio.current_task())


class PlainSite(Site):
    """Speaks only plain HTTP, and so answers a TLS handshake with 400."""

    async def _serve(self, reader, writer):
        await reader.read(4096)
        writer.write(reply(400))
        writer.close()


@asynccontextmanager
async def probing(*probes, concurrency=512):
    outcomes = []
    prober = Prober(lambda *result: outcomes.append(result), concurrency)
    for probe in probes:
        prober.start(probe)
    task = asyncio.create_task(prober.run())
    try:
        yield prober, outcomes
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def reply(status, body="", **headers):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    return (
        f"HTTP/1.1 {status}\r\n{''.join(lines)}Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )


async def try_once(probe):
    async with probing(probe) as (_, outcomes):
        [(_, outcome)] = await async_wait_for(lambda: outcomes, interval=0.005)
    assert outcome.passed == (outcome.cause == "")
    return outcome


async def outcome_of(probe):
    outcome = await try_once(probe)
    return outcome.passed, outcome.detail


async def cause_of(probe):
    return (await try_once(probe)).cause
