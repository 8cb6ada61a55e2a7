"""Keeps asking one k8gb cluster about every host."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress

from gslbdns.aio.waiting import wait_until_set
from gslbdns.config.section import Endpoint
from gslbdns.engine.view import EngineView
from gslbdns.fleet.timing import HEARTBEAT, LOST, timing_for
from gslbdns.k8gb.peers.wire import NoAnswerError, local_targets
from gslbdns.model.names import local_targets_name

TRIES = (0.5, 1.0, 2.0)
"""The timeout of each. Each goes to the next of the cluster's nameservers."""
CONCURRENCY = 32

SILENT = timing_for(LOST).silent

Findings = dict[str, tuple[str, ...]]
"""Each host's healthy addresses in the cluster."""


class Peer:
    """Only an answer counts as hearing the cluster. After silence, SERVFAIL or REFUSED its last
    word stands, and the engine probes its sites as it does any silent cluster's."""

    def __init__(self, view: EngineView, heard: Callable[[Findings], None]) -> None:
        """`heard` is called whenever the cluster has answered, if only with no findings."""
        self.servers: Sequence[Endpoint] = ()
        self.rate = 1
        """Queries a second, once every host has been asked about."""
        self.zone = ""
        """What to ask about while there is no host."""
        self.error = ""
        """Why the last question had no answer."""
        self.given_up: dict[str, str] = {}
        """Hosts that it will not speak of though it answers for others, and why."""
        self._view = view
        self._heard = heard
        self._hosts: OrderedDict[str, None] = OrderedDict()
        """The longest unasked comes first."""
        self._new: dict[str, None] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._failing_since: dict[str, float] = {}
        self._answered_at: dict[Endpoint, float] = {}
        self._heard_at = self._heard_since = -math.inf
        self._answerable = ""
        """A name that it last answered for."""
        self._withheld: Findings | None = None
        self._is_back = False
        self._room = asyncio.Semaphore(CONCURRENCY)
        self._woken = asyncio.Event()

    def add(self, host: str) -> None:
        self._hosts[host] = self._new[host] = None
        self._woken.set()

    def remove(self, host: str) -> None:
        for known in (self._hosts, self._new, self._failing_since, self.given_up):
            known.pop(host, None)
        if task := self._asking.pop(host, None):
            task.cancel()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._pulse(tasks))
            due = 0.0
            while True:
                self._woken.clear()
                if self._is_back:
                    await self._catch_up(tasks)
                if self.servers:
                    self._start(tasks, list(self._new))
                    self._new.clear()
                if time.monotonic() >= due:
                    due = time.monotonic() + HEARTBEAT
                    self._start(tasks, self._next_turn())
                await wait_until_set(self._woken, max(due - time.monotonic(), 0.001))

    def _next_turn(self) -> list[str]:
        """No host is asked about more than once a second, unless it is the only one."""
        count = math.ceil(min(len(self._hosts), self.rate) * HEARTBEAT)
        hosts = [self._hosts.popitem(last=False)[0] for _ in range(count)]
        self._hosts.update(dict.fromkeys(hosts))
        return hosts

    def _start(self, tasks: asyncio.TaskGroup, hosts: Sequence[str]) -> None:
        for host in hosts:
            if host not in self._asking or self._asking[host].done():
                self._asking[host] = tasks.create_task(self._ask_about(host))

    async def _catch_up(self, tasks: asyncio.TaskGroup) -> None:
        """Hearing a lost cluster revives its last word, so all of that is replaced first."""
        self._is_back = False
        for task in self._asking.values():
            task.cancel()
        self._asking.clear()
        self._start(tasks, list(self._hosts))
        if self._asking:
            await asyncio.wait(self._asking.values())
        if self._is_back:
            return  # It was lost again meanwhile, so this starts over.
        findings, self._withheld = self._withheld or {}, None
        if time.monotonic() - self._heard_at < LOST:
            self._heard(findings)

    async def _pulse(self, tasks: asyncio.TaskGroup) -> None:
        """Stands for a heartbeat, whatever waits in the queue, and finds the live nameservers."""

        async def feel(server: Endpoint) -> None:
            name = self._answerable or local_targets_name(f"gslbdns.{self.zone}")
            with suppress(NoAnswerError):
                await self._ask(server, name or self.zone, TRIES[-1])
                self._tell({})

        while True:
            for server in self.servers if self.zone else ():
                tasks.create_task(feel(server))
            await asyncio.sleep(HEARTBEAT)

    async def _ask_about(self, host: str) -> None:
        name = local_targets_name(host)
        assert name is not None
        async with self._room:
            servers = sorted(self.servers, key=lambda s: -self._answered_at.get(s, -math.inf))
            problem = "it has no address"
            for turn, timeout in enumerate(TRIES if servers else ()):
                try:
                    addresses = await self._ask(servers[turn % len(servers)], name, timeout)
                except NoAnswerError as error:
                    problem = str(error)
                    continue
                self._failing_since.pop(host, None)
                self.given_up.pop(host, None)
                self._tell({host: addresses})
                return
        # While the cluster is heard nothing probes the site, so its last word must not last.
        now = time.monotonic()
        since = max(self._failing_since.setdefault(host, now), self._heard_since)
        if self._heard_at - since >= LOST and now - self._heard_at < SILENT:
            self.given_up[host] = problem
            self._tell({host: ()})

    async def _ask(self, server: Endpoint, name: str, timeout: float) -> tuple[str, ...]:
        try:
            addresses = await local_targets(server, name, timeout)
        except NoAnswerError as error:
            self.error = str(error)
            raise
        now = time.monotonic()
        if now - self._heard_at >= SILENT:
            self._heard_since = now
        # Once clients get answers, a lost cluster's report must not come back in parts.
        if now - self._heard_at >= LOST and self._view.state.ready:
            self._withheld, self._is_back = {}, True
            self._woken.set()
        self._heard_at = self._answered_at[server] = now
        self._answerable = name
        return addresses

    def _tell(self, findings: Findings) -> None:
        if self._withheld is None:
            self._heard(findings)
        else:
            self._withheld.update(findings)
