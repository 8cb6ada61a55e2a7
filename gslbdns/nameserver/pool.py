"""Runs the worker processes of one DNS listener, and keeps their tables current."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.file_watcher import watch_files
from gslbdns.aio.tasks import run_one_for_each
from gslbdns.config.query_log import QueryLogConfig
from gslbdns.config.section import Endpoint
from gslbdns.config.serving import DnsConfig, GeoipConfig, RateLimitConfig
from gslbdns.dns import codes
from gslbdns.dns.cookies import SECRET_SIZE
from gslbdns.dns.reply import header_only
from gslbdns.dns.selector import GeoRecord
from gslbdns.documents.encoding import decode
from gslbdns.model.answer import Node, TableState, TableUpdate
from gslbdns.model.dnssec import SignedZone
from gslbdns.model.fault import Fault, FaultError
from gslbdns.nameserver.channel import Ack, AcmeSettings, Launch, Settings
from gslbdns.nameserver.process import ForwardedUpdate, WorkerProcess
from gslbdns.nameserver.sockets import bind_all
from gslbdns.nameserver.totals import Totals

log = logging.getLogger(__name__)

SILENCE_SECONDS = 10.0
"""A worker suspends its table after this long without a commit from the main process."""
_RESTART_SECONDS = 0.05
_RETRY_SECONDS = (0.1, 5.0)
"""The first and the longest restart delay for a worker that ended before its first Ack."""
_SECRET_SECONDS = 1.0


class Nameserver:
    """One DNS listener. An `internal` one, for CoreDNS, has open ports only while it can answer."""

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
        """The value of the `listener` label in metrics."""
        self.totals = Totals()
        self.acme = AcmeSettings()
        self.signed_zones: tuple[SignedZone, ...] = ()
        self.on_update: Callable[[ForwardedUpdate], bool] = lambda _: False
        """Returns whether it takes the update, and so will respond to it."""
        self._sockets: list[socket.socket] = []
        self._nodes: dict[str, Node] = {}
        self._state = TableState()
        self._version = 0
        self._lease_ends = 0.0
        self._workers: list[WorkerProcess] = []
        self._acked = asyncio.Event()
        self._reconfigured = asyncio.Event()
        self._settings = Settings(dns, geoip, secrets.token_bytes(SECRET_SIZE))
        self.configure(dns, geoip)

    def bind(self) -> None:
        """Bind the ports, or raise FaultError. They stay bound while workers restart."""
        if self.internal:
            # Only test the ports. The workers bind them, since a frozen main process could
            # not release them.
            for sock in bind_all(self.endpoints, "listen.clusterDns"):
                sock.close()
        elif not self._sockets:
            self._sockets = bind_all(self.endpoints, "listen.dns")

    async def run(self) -> None:
        """Keep the workers running until cancelled, then close the ports."""
        self.bind()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._watch_secret())
                await run_one_for_each(
                    lambda: range(self._settings.dns.workers),
                    lambda _: self._keep_worker_running(),
                    self._reconfigured,
                )
        finally:
            while self._sockets:
                self._sockets.pop().close()

    def update(self, update: TableUpdate) -> None:
        for host, node in update.nodes.items():
            if node is None:
                self._nodes.pop(host, None)
                self.totals.forget(host)
            else:
                self._nodes[host] = node
        self._state = update.state or self._state
        self._push(update.nodes, update.state)

    def renew_lease(self, ends: float) -> None:
        """Call after `update`, with no `await` between, so that both reach a worker together."""
        self._lease_ends = ends
        for worker in self._workers:
            worker.lease_ends = ends
        self._push({})

    def configure(self, dns: DnsConfig, geoip: GeoipConfig | None) -> None:
        if self.internal:
            dns = replace(dns, rate_limit=RateLimitConfig(responses_per_second=0))
        secret = self._read_secret(dns)
        self._settings = replace(self._settings, dns=dns, geoip=geoip, cookie_secret=secret)
        self._push({}, settings=self._settings)
        self._reconfigured.set()

    def set_acme(self, acme: AcmeSettings) -> None:
        self.acme = acme
        for worker in self._workers:
            worker.acme = acme
        self._push({})

    def set_signed_zones(self, zones: tuple[SignedZone, ...]) -> None:
        self.signed_zones = zones
        for worker in self._workers:
            worker.signed_zones = zones
        self._push({})

    def log_queries(self, config: QueryLogConfig, cluster: str) -> None:
        self._settings = replace(self._settings, query_log=config, cluster=cluster)
        self._push({}, settings=self._settings)

    async def flushed(self) -> None:
        """Wait until every worker serves all updates so far, and has reported its counters."""
        self._push({})
        version, workers = self._version, self._workers
        while len(workers) < self._settings.dns.workers or any(
            w.applied < version for w in workers
        ):
            await self._acked.wait()

    @property
    def serving(self) -> bool:
        """Whether at least one worker has the table and is reading queries."""
        return any(worker.ack and worker.ack.listening for worker in self._workers)

    def faults(self) -> list[Fault]:
        acks = (worker.ack for worker in self._workers if worker.ack)
        reported = (fault for ack in acks for fault in ack.faults)
        return [*self._secret_faults, *dict.fromkeys(reported)]

    def locate(self, ip: str) -> GeoRecord | None:
        """A client's location, for `explain`. None without a GeoIP database."""
        from gslbdns.nameserver.geoip import locate

        return locate(self._settings.geoip, ip) if self._settings.geoip else None

    def _push(
        self,
        nodes: Mapping[str, Node | None],
        state: TableState | None = None,
        settings: Settings | None = None,
    ) -> None:
        self._version += 1
        for worker in self._workers:
            worker.push(self._version, nodes, state, settings)

    def _read_secret(self, dns: DnsConfig) -> bytes:
        secret = _read_secret_file(dns.cookie_secret_file) if dns.cookie_secret_file else None
        self._secret_faults = [secret] if isinstance(secret, Fault) else []
        return secret if isinstance(secret, bytes) else self._settings.cookie_secret

    async def _watch_secret(self) -> None:
        """Reload the cookie secret, since a mounted Secret can change while the config does not."""
        checks = watch_files(lambda: [self._settings.dns.cookie_secret_file], _SECRET_SECONDS)
        async with aclosing(checks):
            async for _ in checks:
                secret = self._read_secret(self._settings.dns)
                if secret != self._settings.cookie_secret:
                    self._settings = replace(self._settings, cookie_secret=secret)
                    self._push({}, settings=self._settings)

    async def _keep_worker_running(self) -> None:
        backoff = Backoff(*_RETRY_SECONDS)
        while True:
            worker = WorkerProcess(self._on_ack)
            worker.push(self._version, self._nodes, self._state, self._settings)
            worker.lease_ends, worker.acme = self._lease_ends, self.acme
            worker.signed_zones = self.signed_zones
            self._workers.append(worker)
            try:
                reason = await worker.run(self._arguments)
            except OSError as error:
                reason = f"could not be started ({error})"
            finally:
                self._workers.remove(worker)
            log.error("an answering process %s; starting another", reason)
            self.totals.restarts += 1
            if worker.ack:
                backoff.reset()
            await asyncio.sleep(_RESTART_SECONDS if worker.ack else backoff.next_delay())

    def _arguments(self, channel: int) -> Launch:
        sockets = [sock.fileno() for sock in self._sockets]
        return Launch(channel, sockets, self.endpoints if self.internal else [], SILENCE_SECONDS)

    def _on_ack(self, worker: WorkerProcess, ack: Ack) -> None:
        for update in ack.updates:
            respond = partial(worker.respond, update.id)
            if not self.on_update(ForwardedUpdate(update.packet, update.sender, respond)):
                self.totals.events["updates_limited"] += 1
                respond(header_only(update.packet, codes.REFUSED))
        self.totals.add(ack, self._nodes)
        for warning in ack.warnings:
            log.warning("%s", warning)
        self._acked.set()
        self._acked.clear()


def _read_secret_file(path: str) -> bytes | Fault:
    """The fault never quotes the file's content."""
    place = "dns.cookieSecretFile"
    remedy = "write one with `openssl rand -hex 16`; until then the last secret is used"
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise OSError(0, "not a regular file")  # Opening a FIFO would block.
        with Path(path).open("rb") as file:
            secret = bytes.fromhex(decode(file.read(256), path))
    except OSError as error:
        return Fault(place, f"cannot read {path} ({error.strerror})", remedy)
    except (ValueError, FaultError):
        secret = b""
    if len(secret) != SECRET_SIZE:
        return Fault(place, f"{path} does not hold 32 hex digits", remedy)
    return secret
