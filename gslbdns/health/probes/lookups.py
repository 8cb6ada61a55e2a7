"""Keeps the addresses of load balancers' hostnames fresh."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from gslbdns.aio.tasks import run_one_for_each
from gslbdns.config.section import Endpoint
from gslbdns.health.probes.addresses import Addresses

if TYPE_CHECKING:
    from gslbdns.health.probes.resolver import Resolver

log = logging.getLogger(__name__)

MAX_LOOKUPS = 256
"""Concurrent lookups. Failing names have a second pool of this size, so they delay no others."""
_RELOAD_SECONDS = 10.0
_PAUSE_SECONDS = 0.001


class Lookups:
    def __init__(
        self, resolvers: Sequence[Endpoint], report: Callable[[str, tuple[str, ...]], None]
    ) -> None:
        self._servers = tuple(resolvers)
        self._report = report
        self._wanted: dict[str, Addresses] = {}
        self._untried: set[str] = set()
        self._changed = asyncio.Event()
        self._resolver: Resolver | None = None
        self._resolver_until = 0.0
        self._pacing = asyncio.Lock()
        self._slots = {failing: asyncio.Semaphore(MAX_LOOKUPS) for failing in (False, True)}

    @property
    def settled(self) -> bool:
        """Each wanted name has been looked up at least once."""
        return not self._untried

    def want(self, hostnames: Iterable[str]) -> None:
        """Watch exactly these names.

        A name is reported with no addresses once it has been denied for DENIAL_SECONDS. A name
        whose lookups only fail is never reported.
        """
        names = set(hostnames)
        if names != self._wanted.keys():
            self._untried = (self._untried & names) | (names - self._wanted.keys())
            self._wanted = {name: self._wanted.get(name) or Addresses() for name in names}
            self._changed.set()

    def configure(self, resolvers: Sequence[Endpoint]) -> None:
        self._servers = tuple(resolvers)
        self._resolver_until = 0.0

    async def run(self) -> None:
        await run_one_for_each(
            lambda: self._wanted.items(), lambda item: self._watch(*item), self._changed
        )

    async def _watch(self, name: str, addresses: Addresses) -> None:
        failing = False
        while True:
            async with self._slots[failing]:
                replies = await (await self._paced_resolver()).ask(name)
            if self._wanted.get(name) is not addresses:
                return
            was_failing, failing = failing, not any(reply.addresses for reply in replies)
            if failing and not was_failing:
                log.warning("found no address for %r", name)
            before = addresses.known, addresses.current
            wait = addresses.update(replies, time.monotonic())
            self._untried.discard(name)
            if (addresses.known, addresses.current) != before:
                self._report(name, addresses.current)
            await asyncio.sleep(wait * random.uniform(0.9, 1))

    async def _paced_resolver(self) -> "Resolver":
        """Lookups start one at a time, so that a batch does not stall the event loop."""
        async with self._pacing:
            if self._resolver is None or time.monotonic() > self._resolver_until:
                self._resolver_until = time.monotonic() + _RELOAD_SECONDS
                self._resolver = await asyncio.to_thread(_open_resolver, self._servers)
            await asyncio.sleep(_PAUSE_SECONDS)
            return self._resolver


def _open_resolver(servers: Sequence[Endpoint]) -> "Resolver":
    from gslbdns.health.probes.resolver import Resolver

    return Resolver(servers)
