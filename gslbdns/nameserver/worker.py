"""A worker process: it applies the main process's table changes, and answers queries."""

import asyncio
import socket
import time
import traceback
from collections import deque
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import msgpack

from gslbdns.config.query_log import QueryLogConfig
from gslbdns.dns.cookies import Cookies
from gslbdns.dns.ratelimit import RateLimiter
from gslbdns.dns.responder import Responder
from gslbdns.dns.signing_budget import SigningBudget
from gslbdns.dns.table import Changes, Table
from gslbdns.model.dnssec import SignedZone
from gslbdns.model.fault import Fault, FaultError
from gslbdns.nameserver.channel import Ack, Commit, Launch, Nodes, Settings, frame, read_frame
from gslbdns.nameserver.geoip import GeoipWatcher
from gslbdns.nameserver.sampler import Sampler
from gslbdns.nameserver.sockets import BACKLOG, bind_all
from gslbdns.nameserver.tcp import TcpConnection, TcpConnections
from gslbdns.nameserver.udp import UdpListener
from gslbdns.nameserver.updates import Updates

if TYPE_CHECKING:
    from gslbdns.querylog.log import QueryLog

_SWEEP_SLICE = 250


class Worker:
    def __init__(self, arguments: Launch) -> None:
        self._arguments = arguments
        self._table = Table()
        self._responder = Responder(self._table)
        self._responder.lookup.environment.clock = time.monotonic
        self._sampler = Sampler(self._responder.respond)
        events = self._responder.counters.events
        self._updates = Updates(events)
        self._connections = TcpConnections(self._sampler, events, self._updates)
        self._geoip = GeoipWatcher(self._responder.lookup.use_database)
        self._listeners: list[UdpListener | asyncio.Server] = []
        self._bind_faults: tuple[Fault, ...] = ()
        self._warnings: deque[str] = self._responder.lookup.problems
        self._last_commit = time.monotonic()
        self._log_config = QueryLogConfig()
        self._log: QueryLog | None = None
        self._signed_zones: tuple[SignedZone, ...] = ()
        self._budget = SigningBudget(1, time.monotonic)

    async def run(self) -> None:
        """Returns when the channel to the main process closes, for any reason."""
        asyncio.get_running_loop().set_exception_handler(self._report_exception)
        async with asyncio.TaskGroup() as tasks:
            background = [tasks.create_task(self._tick()), tasks.create_task(self._geoip.run())]
            try:
                await self._receive_updates()
            except (EOFError, ConnectionError):
                for task in background:
                    task.cancel()

    async def _receive_updates(self) -> None:
        channel = socket.socket(fileno=self._arguments.channel)
        reader, writer = await asyncio.open_connection(sock=channel)
        decoder = msgpack.Decoder(Settings | Nodes | Commit)
        while True:
            match decoder.decode(await read_frame(reader)):
                case Settings() as settings:
                    await self._configure(settings)
                case Nodes(nodes):
                    self._stage(nodes)
                case Commit(nodes, state, lease_ends, acme, responses, signed_zones):
                    self._stage(nodes)
                    self._table.commit(state)
                    self._use_keys(signed_zones)
                    self._responder.lookup.environment.lease_ends = lease_ends
                    if acme is not None:
                        self._responder.leaves_updates = self._updates.enabled = acme.takes_updates
                        self._responder.lookup.use_tokens(acme.tokens)
                    self._updates.respond(responses)
                    self._last_commit = time.monotonic()
                    await self._open_or_close()
                    if writer.is_closing():
                        raise EOFError
                    writer.write(frame(self._ack()))
                    while self._table.sweep(_SWEEP_SLICE):
                        await _yield_to_queries()
            await _yield_to_queries()

    def _stage(self, nodes: Changes) -> None:
        self._warnings += (f"{host!r} is no domain name" for host in self._table.stage(nodes))

    async def _configure(self, settings: Settings) -> None:
        self._responder.limiter = RateLimiter(settings.dns.rate_limit)
        self._responder.cookies = Cookies(settings.cookie_secret)
        self._responder.cookies.tick(time.time())
        self._responder.lookup.configure(settings.dns)
        self._budget.configure(settings.dns.signatures_per_second)
        self._connections.config = settings.dns.tcp
        if settings.query_log != self._log_config:
            self._replace_log(settings.query_log, settings.cluster)
        self._geoip.config = settings.geoip
        await self._geoip.refresh()

    def _use_keys(self, changed: tuple[SignedZone, ...] | None) -> None:
        responder = self._responder
        if changed is not None:
            self._signed_zones = changed
            responder.lookup.use_signed_zones(changed)
        if not self._signed_zones:
            responder.signer = None
            return
        if responder.signer is None:
            from gslbdns.dns.signer import Signer  # Its imports cost megabytes.

            events = responder.counters.events
            responder.signer = Signer(self._table, responder.lookup.has, events, self._budget)
        responder.signer.configure(self._signed_zones)
        responder.signer.tick(time.time())

    def _replace_log(self, config: QueryLogConfig, cluster: str) -> None:
        from gslbdns.querylog.log import QueryLog  # Its imports cost megabytes.

        if self._log is not None:
            self._log.close()
        self._log_config, self._log = config, QueryLog(config, cluster) if config.is_on else None
        self._responder.record = self._log.record if self._log else None

    async def _open_or_close(self) -> None:
        """Called only after a commit, so queries wait in the socket until the table is whole."""
        endpoints = self._arguments.internal_endpoints
        if endpoints and not self._table.state.ready:
            self._close()
        elif not self._listeners:
            try:
                sockets = bind_all(endpoints, "listen.clusterDns", shared=True)
            except FaultError as error:
                self._bind_faults = error.faults
                return
            self._bind_faults = ()
            for sock in [*sockets, *(socket.socket(fileno=fd) for fd in self._arguments.sockets)]:
                self._listeners.append(await self._listen(sock))

    async def _listen(self, sock: socket.socket) -> UdpListener | asyncio.Server:
        sock.setblocking(False)
        if sock.type == socket.SOCK_DGRAM:
            return UdpListener(sock, self._sampler, self._updates)
        accept = partial(TcpConnection, self._connections)
        return await asyncio.get_running_loop().create_server(accept, sock=sock, backlog=BACKLOG)

    def _close(self) -> None:
        """Close the ports. CoreDNS then tries its next upstream, but would relay a SERVFAIL."""
        while self._listeners:
            self._listeners.pop().close()
        self._connections.close_idle(0)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._responder.limiter.tick()
            self._updates.tick()
            self._responder.cookies.tick(time.time())
            self._connections.close_idle(self._connections.config.idle_seconds)
            if time.monotonic() - self._last_commit >= self._arguments.silence_seconds:
                self._table.suspend()
                if self._arguments.internal_endpoints:
                    self._close()

    def _ack(self) -> Ack:
        warnings = list(self._warnings)
        self._warnings.clear()
        sinks = self._log.sinks if self._log else ()
        faults = [*self._bind_faults, *filter(None, [self._geoip.fault, *(s.fault for s in sinks)])]
        counts, drops = self._responder.counters.take(), {s.key: s.take_dropped() for s in sinks}
        listening, updates = bool(self._listeners), self._updates.take()
        return Ack(counts, *self._sampler.take(), listening, faults, warnings, drops, updates)

    def _report_exception(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """Pass a callback's exception to the main process, which logs it."""
        error = context.get("exception")
        trace = "".join(traceback.format_exception(error)) if error else ""
        self._warnings.append(f"{context['message']}\n{trace}".strip())


async def _yield_to_queries() -> None:
    """Yield twice, because uvloop may run two rounds of callbacks between socket polls."""
    await asyncio.sleep(0)
    await asyncio.sleep(0)
