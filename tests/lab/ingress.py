"""Every site's ingress, for probes to try. It takes port 80, so it needs a `private_network`."""

import asyncio
import re
import threading
from collections import Counter
from contextlib import closing, suppress


class Ingresses:
    """Answers 200 at every address, but for what `failing`, `silent` and `unrouted` list."""

    def __init__(self):
        self.failing = set()
        """(address, host) pairs that get 503, as from a proxy with nothing behind it."""
        self.silent = set()
        """Addresses that accept a connection and say nothing, as a dead site's balancer does."""
        self.unrouted = {}
        """By address: the status of the page that a balancer with no cluster gives every name."""
        self.requests = Counter()
        """By (address, host)."""
        self._listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._listening.wait(60), "cannot listen on port 80"
        return self

    def __exit__(self, *_):
        self._stop()
        self._thread.join()

    async def _run(self):
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        self._stop = lambda: loop.call_soon_threadsafe(stopped.set)
        with closing(await asyncio.start_server(self._serve, "0.0.0.0", 80, backlog=4096)):
            self._listening.set()
            await stopped.wait()

    async def _serve(self, reader, writer):
        address = writer.get_extra_info("sockname")[0]
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            address_and_host = address, re.search(r"(?im)^host: *([^:\s]+)", head.decode())[1]
            self.requests[address_and_host] += 1
            if address in self.silent:
                await reader.read()
            elif own := self.unrouted.get(address):
                page = f"<h1>No backend for {address_and_host[1]}</h1>"
                fields = f"Content-Type: text/html\r\nContent-Length: {len(page)}"
                writer.write(f"HTTP/1.1 {own} No Backend\r\n{fields}\r\n\r\n{page}".encode())
            else:
                status = (
                    b"503 Service Unavailable" if address_and_host in self.failing else b"200 OK"
                )
                writer.write(b"HTTP/1.1 %b\r\nContent-Length: 0\r\n\r\n" % status)
