"""One listener's answering processes, as the rest of the program sees them."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import aclosing

from msgspec.structs import replace

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.file_watcher import watch_files
from gslbdns.aio.tasks import run_one_for_each
from gslbdns.config.section import Endpoint
from gslbdns.config.serving import DnsConfig, GeoipConfig, RateLimitConfig
from gslbdns.dns.cookies import SECRET_SIZE
from gslbdns.dns.steering import Whereabouts
from gslbdns.model.answer import Node, TableState, TableUpdate
from gslbdns.model.fault import Fault
from gslbdns.nameserver.channel import Report, Settings, Start
from gslbdns.nameserver.cookie_secret import read_secret
from gslbdns.nameserver.feed import Feed
from gslbdns.nameserver.sockets import bind_all
from gslbdns.nameserver.totals import Totals

log = logging.getLogger(__name__)

SILENCE_SECONDS = 10.0
"""With no word from the feeder for this long, a process no longer trusts its table."""
_RESTART_SECONDS = 0.05
_RETRY_SECONDS = (0.1, 5.0)
"""The first and the longest delay after a process that ended before it reported."""
_SECRET_SECONDS = 1.0


class Nameserver:
    """With `internal`, it stands behind CoreDNS: its ports are open only while it can answer."""

    def __init__(
        self,
        endpoints: Sequence[Endpoint],
        dns: DnsConfig,
        geoip: GeoipConfig | None,
        *,
        internal: bool = False,
    ) -> None:
        self.endpoints = list(dict.fromkeys(endpoints))
        self.internal = internal
        self.listener = "cluster" if internal else "dns"
        """Its label in metrics."""
        self.totals = Totals()
        self._sockets: list[socket.socket] = []
        self._nodes: dict[str, Node] = {}
        self._state = TableState()
        self._version = 0
        self._feeds: list[Feed] = []
        self._reported = asyncio.Event()
        self._reconfigured = asyncio.Event()
        self._settings = Settings(dns, geoip, secrets.token_bytes(SECRET_SIZE))
        self.configure(dns, geoip)

    def bind(self) -> None:
        """Take the ports, or raise FaultError. They stay ours while processes come and go."""
        if self.internal:
            # Only a trial: a frozen feeder could not let go of them.
            for sock in bind_all(self.endpoints, "listen.clusterDns"):
                sock.close()
        elif not self._sockets:
            self._sockets = bind_all(self.endpoints, "listen.dns")

    async def run(self) -> None:
        """Keep the processes alive until cancelled, then free the ports."""
        self.bind()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._follow_secret())
                await run_one_for_each(
                    lambda: range(self._settings.dns.workers),
                    lambda _: self._keep_one_alive(),
                    self._reconfigured,
                )
        finally:
            while self._sockets:
                self._sockets.pop().close()

    def update(self, update: TableUpdate) -> None:
        for host, node in update.nodes.items():
            if node is None:
                self._nodes.pop(host, None)
                self.totals.answers.pop(host, None)
            else:
                self._nodes[host] = node
        self._state = update.state or self._state
        self._push(update.nodes, update.state)

    def configure(self, dns: DnsConfig, geoip: GeoipConfig | None) -> None:
        if self.internal:
            dns = replace(dns, rate_limit=RateLimitConfig(responses_per_second=0))
        self._settings = Settings(dns, geoip, self._read_secret(dns))
        self._push({}, settings=self._settings)
        self._reconfigured.set()

    async def flushed(self) -> None:
        """Wait until every process serves all updates so far, and has handed in its counters."""
        self._push({})
        version = self._version
        while sum(feed.applied >= version for feed in self._feeds) < max(
            len(self._feeds), self._settings.dns.workers
        ):
            await self._reported.wait()

    @property
    def serving(self) -> bool:
        """Some process has the table and is reading queries."""
        return any(feed.report and feed.report.listening for feed in self._feeds)

    @property
    def pids(self) -> list[int]:
        return [feed.pid for feed in self._feeds if feed.pid]

    def faults(self) -> list[Fault]:
        reported = (fault for feed in self._feeds if feed.report for fault in feed.report.faults)
        return [*self._secret_faults, *dict.fromkeys(reported)]

    def locate(self, ip: str) -> Whereabouts | None:
        """What `steering.choose` needs to know of a client. None without a database."""
        from gslbdns.nameserver.geoip import locate

        return locate(self._settings.geoip, ip) if self._settings.geoip else None

    def _push(
        self,
        nodes: Mapping[str, Node | None],
        state: TableState | None = None,
        settings: Settings | None = None,
    ) -> None:
        self._version += 1
        for feed in self._feeds:
            feed.push(self._version, nodes, state, settings)

    def _read_secret(self, dns: DnsConfig) -> bytes:
        secret = read_secret(dns.cookie_secret_file) if dns.cookie_secret_file else None
        self._secret_faults = [secret] if isinstance(secret, Fault) else []
        return secret if isinstance(secret, bytes) else self._settings.cookie_secret

    async def _follow_secret(self) -> None:
        """A mounted Secret changes with no change to the config."""
        looks = watch_files(lambda: [self._settings.dns.cookie_secret_file], _SECRET_SECONDS)
        async with aclosing(looks):
            async for _ in looks:
                secret = self._read_secret(self._settings.dns)
                if secret != self._settings.cookie_secret:
                    self._settings = replace(self._settings, cookie_secret=secret)
                    self._push({}, settings=self._settings)

    async def _keep_one_alive(self) -> None:
        backoff = Backoff(*_RETRY_SECONDS)
        while True:
            feed = Feed(self._take_report)
            feed.push(self._version, self._nodes, self._state, self._settings)
            self._feeds.append(feed)
            try:
                reason = await feed.run(self._start)
            except OSError as error:
                reason = f"could not be started ({error})"
            finally:
                self._feeds.remove(feed)
            log.error("an answering process %s; starting another", reason)
            self.totals.restarts += 1
            if feed.report:
                backoff.reset()
            await asyncio.sleep(_RESTART_SECONDS if feed.report else backoff.next_delay())

    def _start(self, channel: int) -> Start:
        sockets = [sock.fileno() for sock in self._sockets]
        return Start(channel, sockets, self.endpoints if self.internal else [], SILENCE_SECONDS)

    def _take_report(self, report: Report) -> None:
        self.totals.add(report, self._nodes)
        for warning in report.warnings:
            log.warning("%s", warning)
        self._reported.set()
        self._reported.clear()
