"""HTTP load balancers that route by host and path, and have replies of their own.

They take ports 80 and 443, so they need a `private_network`.
"""

import asyncio
import ssl
import threading
from collections import Counter
from dataclasses import dataclass, field

from aiohttp import web

from tests.lab.kubepki import Authority


@dataclass(frozen=True)
class Reply:
    """In `body` and `location`, {host} and {path} stand for the request's."""

    status: int
    body: str = ""
    content_type: str = "text/html"
    location: str = ""


OK = Reply(200, "<h1>Welcome</h1>")
# These three are Traefik's.
NOT_FOUND = Reply(404, "404 page not found\n", "text/plain")
UNAVAILABLE = Reply(503, "no available server\n", "text/plain")
TO_HTTPS = Reply(301, "Moved Permanently", "text/plain", "https://{host}{path}")


@dataclass
class Balancer:
    """A test may change any field but `address` while it runs."""

    address: str
    routes: dict[tuple[str, str], Reply] = field(default_factory=dict)
    """By host and path prefix. The longest prefix wins."""
    unrouted: Reply = NOT_FOUND
    redirects: bool = False
    """Port 80 sends every request to HTTPS, routed or not, as an entry point's redirection does."""
    silent: bool = False
    """It accepts connections and never replies."""
    requests: Counter = field(default_factory=Counter)
    """By host."""

    def reply_to(self, host, path, secure):
        if self.redirects and not secure:
            return TO_HTTPS
        matches = [
            (len(prefix), reply)
            for (name, prefix), reply in self.routes.copy().items()
            if name == host and f"{path}/".startswith(f"{prefix.rstrip('/')}/")
        ]
        return max(matches, key=lambda match: match[0])[1] if matches else self.unrouted

    async def handle(self, request):
        host = request.url.host
        self.requests[host] += 1
        if self.silent:
            await asyncio.Future()
        reply = self.reply_to(host, request.path, request.secure)
        asked = {"{host}": host, "{path}": request.path_qs}
        return web.Response(
            status=reply.status,
            text=_fill(reply.body, asked),
            content_type=reply.content_type,
            headers={"Location": _fill(reply.location, asked)} if reply.location else {},
        )


class Balancers:
    """Runs balancers in a thread. On 443 they show a certificate that is for another name."""

    def __init__(self, folder):
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(*Authority(folder).issue("default-certificate"))
        self._listeners = []
        self._running = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self):
        self._thread.start()
        self._running.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join()

    def add(self, address, ports=(80, 443), **fields):
        """Connections to any other port are refused."""
        balancer = Balancer(address, **fields)
        asyncio.run_coroutine_threadsafe(self._listen(balancer, ports), self._loop).result()
        return balancer

    async def _listen(self, balancer, ports):
        server = web.Server(balancer.handle, access_log=None, handler_cancellation=True)
        for port in ports:
            tls = self._tls if port == 443 else None
            listener = await self._loop.create_server(server, balancer.address, port, ssl=tls)
            self._listeners.append(listener)

    async def _run(self):
        self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
        self._running.set()
        await self._stopped.wait()
        for listener in self._listeners:
            listener.close()


def _fill(text, values):
    for placeholder, value in values.items():
        text = text.replace(placeholder, value)
    return text
