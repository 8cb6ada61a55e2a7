"""Sites on loopback that answer as they are told, and a Prober to point at them."""

import asyncio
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
    """Sends `pieces` (bytes, or seconds to pause), then holds the connection open unless told."""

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
            self.requests.append(await reader.readuntil(b"\r\n\r\n"))
            for piece in self.pieces:
                if isinstance(piece, bytes):
                    writer.write(piece)
                    await writer.drain()
                else:
                    await asyncio.sleep(piece)
            if not self.close:
                await reader.read()
        writer.close()
        self.open.discard(asyncio.current_task())


@asynccontextmanager
async def probing(*probes, concurrency=512):
    heard = []
    prober = Prober(lambda *result: heard.append(result), concurrency)
    for probe in probes:
        prober.start(probe)
    task = asyncio.create_task(prober.run())
    try:
        yield prober, heard
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def outcome_of(probe):
    async with probing(probe) as (_, heard):
        [(_, outcome)] = await async_wait_for(lambda: heard, interval=0.005)
    return outcome.passed, outcome.detail
