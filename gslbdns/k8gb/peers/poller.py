"""Polls one k8gb cluster's nameservers for every host."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress

from gslbdns.aio.waiting import wait_until_set
from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.section import Endpoint
from gslbdns.engine.view import EngineView
from gslbdns.fleet.timing import HEARTBEAT, LOST, timing_for
from gslbdns.k8gb.peers.wire import NoAnswerError, local_targets
from gslbdns.model.names import local_targets_name

TIMEOUTS = (0.5, 1.0, 2.0)
"""The timeout of each attempt. Each attempt goes to the cluster's next nameserver."""
CONCURRENCY = 32
SILENT = timing_for(LOST).silent

Results = dict[str, tuple[str, ...] | None]
"""Each host's healthy addresses in the cluster. None for a host that is no longer polled."""


class K8gbPoller:
    """Only an answer counts as hearing the cluster. After a timeout, SERVFAIL or REFUSED, the last
    results stand, and the engine probes the sites as it does those of any silent cluster."""

    def __init__(self, view: EngineView, on_answer: Callable[[Results], None]) -> None:
        """`on_answer` is called whenever the cluster has answered, even with no results."""
        self.servers: Sequence[Endpoint] = ()
        self.error = ""
        self.given_up: dict[str, str] = {}
        """The hosts whose queries keep failing while the cluster answers others, and why."""
        self._view = view
        self._on_answer = on_answer
        self._hosts: OrderedDict[str, None] = OrderedDict()
        """The least recently polled comes first."""
        self._new: dict[str, None] = {}
        self._polls: dict[str, asyncio.Task[None]] = {}
        self._failing_since: dict[str, float] = {}
        self._answered_at: dict[Endpoint, float] = {}
        self._heard_at = self._heard_since = -math.inf
        self._last_answered_name = ""
        self._unsent: Results = {}
        self._withheld: Results | None = None
        self._must_catch_up = False
        self._slots = asyncio.Semaphore(CONCURRENCY)
        self._woken = asyncio.Event()

    def add(self, host: str) -> None:
        if local_targets_name(host):
            self._hosts[host] = self._new[host] = None
            self._woken.set()
        else:
            self._unsent[host] = ()  # Its `localtargets-` name is too long, so it counts as down.

    def remove(self, host: str) -> None:
        self._unsent[host] = None
        for known in (self._hosts, self._new, self._failing_since, self.given_up):
            known.pop(host, None)
        if task := self._polls.pop(host, None):
            task.cancel()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._heartbeat(tasks))
            due = 0.0
            while True:
                self._woken.clear()
                if self._must_catch_up:
                    await self._catch_up(tasks)
                if self.servers:
                    self._start(tasks, list(self._new))
                    self._new.clear()
                if time.monotonic() >= due:
                    due = time.monotonic() + HEARTBEAT
                    self._start(tasks, self._next_batch())
                await wait_until_set(self._woken, max(due - time.monotonic(), 0.001))

    def _next_batch(self) -> list[str]:
        """No host is polled more than once a second, unless it is the only one."""
        rate = (self._view.config.k8gb or K8gbConfig()).queries_per_second
        count = math.ceil(min(len(self._hosts), rate) * HEARTBEAT)
        hosts = [self._hosts.popitem(last=False)[0] for _ in range(count)]
        self._hosts.update(dict.fromkeys(hosts))
        return hosts

    def _start(self, tasks: asyncio.TaskGroup, hosts: Sequence[str]) -> None:
        for host in hosts:
            if host not in self._polls or self._polls[host].done():
                self._polls[host] = tasks.create_task(self._poll(host))

    async def _catch_up(self, tasks: asyncio.TaskGroup) -> None:
        """Hearing a lost cluster would revive its old results, so poll every host first."""
        self._must_catch_up = False
        for task in self._polls.values():
            task.cancel()
        self._polls.clear()
        self._start(tasks, list(self._hosts))
        if self._polls:
            await asyncio.wait(self._polls.values())
        if self._must_catch_up:
            return  # The cluster was lost again meanwhile, so `run` starts this over.
        results, self._withheld = self._withheld or {}, None
        if time.monotonic() - self._heard_at < LOST:
            self._deliver(results)

    async def _heartbeat(self, tasks: asyncio.TaskGroup) -> None:
        """Queries every nameserver, bypassing the queue, to keep contact and find those alive."""

        async def ping(server: Endpoint, zone: str) -> None:
            name = self._last_answered_name or local_targets_name(f"gslbdns.{zone}")
            with suppress(NoAnswerError):
                await self._query(server, name or zone, TIMEOUTS[-1])
                self._deliver({})

        while True:
            zones = self._view.config.zones
            for server in self.servers if zones else ():
                tasks.create_task(ping(server, zones[0].name))
            await asyncio.sleep(HEARTBEAT)

    async def _poll(self, host: str) -> None:
        name = local_targets_name(host)
        assert name is not None
        async with self._slots:
            servers = sorted(self.servers, key=lambda s: -self._answered_at.get(s, -math.inf))
            problem = "it has no address"
            for attempt, timeout in enumerate(TIMEOUTS if servers else ()):
                try:
                    addresses = await self._query(servers[attempt % len(servers)], name, timeout)
                except NoAnswerError as error:
                    problem = str(error)
                    continue
                self._failing_since.pop(host, None)
                self.given_up.pop(host, None)
                self._deliver({host: addresses})
                return
        # Nothing probes the sites of a heard cluster, so a result that cannot be renewed expires.
        now = time.monotonic()
        since = max(self._failing_since.setdefault(host, now), self._heard_since)
        if self._heard_at - since >= LOST and now - self._heard_at < SILENT:
            self.given_up[host] = problem
            self._deliver({host: ()})

    async def _query(self, server: Endpoint, name: str, timeout: float) -> tuple[str, ...]:
        try:
            addresses = await local_targets(server, name, timeout)
        except NoAnswerError as error:
            self.error = str(error)
            raise
        now = time.monotonic()
        if now - self._heard_at >= SILENT:
            self._heard_since = now
        # Once this replica serves, a lost cluster's results must all return at once.
        if now - self._heard_at >= LOST and self._view.state.ready:
            self._withheld, self._must_catch_up = {}, True
            self._woken.set()
        self._heard_at = self._answered_at[server] = now
        self._last_answered_name = name
        return addresses

    def _deliver(self, results: Results) -> None:
        if self._withheld is None:
            unsent, self._unsent = self._unsent, {}
            self._on_answer(unsent | results)
        else:
            self._withheld.update(results)
