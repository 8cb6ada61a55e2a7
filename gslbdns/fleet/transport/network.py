"""Keeps a replica linked with its peers and its siblings."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import aiohttp

from gslbdns.aio.waiting import wait_until_set
from gslbdns.config.schema import Config, FleetConfig
from gslbdns.config.section import Endpoint
from gslbdns.fleet.transport.credentials import CredentialsFolder
from gslbdns.fleet.transport.dialler import Dialler, open_client
from gslbdns.fleet.transport.link import LinkSession
from gslbdns.fleet.transport.links import OpenLinks
from gslbdns.fleet.transport.listener import LinkListener
from gslbdns.fleet.transport.resolver import CachingResolver
from gslbdns.model.fault import Fault

REFRESH_SECONDS = 2.0
SIBLINGS_SECONDS = 2.0

_Target = tuple[str, Endpoint]


class FleetTransport:
    """`cluster` and `listen.fleet` are fixed at the start. `configure` changes the rest."""

    def __init__(self, config: Config, open_session: Callable[[str], LinkSession]) -> None:
        if config.fleet is None:
            raise ValueError("the config has no fleet")
        self._tag = config.cluster
        self._endpoint = config.listen.fleet
        self._settings = config.fleet
        self._open_session = open_session
        self._resolver = CachingResolver()
        self._links: OpenLinks | None = None
        self._listener: LinkListener | None = None
        self._diallers: dict[_Target, tuple[Dialler, asyncio.Task[None]]] = {}
        self._changed = asyncio.Event()

    @property
    def errors(self) -> Mapping[str, str]:
        """Why dialling fails, for each tag that has a failing endpoint."""
        return {d.tag: d.error for d, _ in reversed(self._diallers.values()) if d.error}

    @property
    def certificate_expiry(self) -> float | None:
        """The Unix time at which the certificate in use, or one in its chain, expires."""
        return self._links.folder.current.expiry.timestamp() if self._links else None

    def faults(self) -> Sequence[Fault]:
        return self._links.folder.faults() if self._links else ()

    def configure(self, config: Config) -> None:
        """Once this returns, no frame passes to or from a tag that was removed."""
        self._settings = config.fleet or FleetConfig(self._settings.credentials)
        if self._links:
            self._links.folder.path = Path(self._settings.credentials)
            self._links.allow([self._tag, *self._settings.peers])
        self._changed.set()

    async def start(self) -> None:
        """Load the credentials and bind the listener, or raise FaultError."""
        if self._links is None:
            folder = CredentialsFolder(Path(self._settings.credentials), self._tag)
            self._links = OpenLinks(folder, self._open_session)
            self._links.allow([self._tag, *self._settings.peers])
        if self._endpoint and self._listener is None:
            self._listener = LinkListener(self._endpoint, self._links)

    async def run(self) -> None:
        """Run until cancelled, then close every link and the listener."""
        await self.start()
        assert self._links is not None
        try:
            async with open_client(self._resolver) as client, asyncio.TaskGroup() as tasks:
                if self._listener:
                    tasks.create_task(self._listener.run())
                tasks.create_task(
                    self._links.folder.watch(REFRESH_SECONDS, self._links.reauthorize)
                )
                while True:
                    self._changed.clear()
                    await self._resolve_siblings()
                    self._reconcile(self._links, client, tasks)
                    await wait_until_set(self._changed, SIBLINGS_SECONDS)
        finally:
            self._diallers.clear()
            await self._resolver.close()
            if self._listener:
                self._listener.close()
                self._listener = None

    async def _resolve_siblings(self) -> None:
        """Wait only briefly, so a slow lookup does not delay dialling. A later pass uses it."""
        if lookups := [self._resolver.refresh(name) for name, _ in self._settings.siblings]:
            await asyncio.wait(lookups, timeout=0.1)

    def _reconcile(
        self, links: OpenLinks, client: aiohttp.ClientSession, tasks: asyncio.TaskGroup
    ) -> None:
        wanted = self._targets()
        for target, (dialler, task) in list(self._diallers.items()):
            # A terminating sibling leaves DNS first, and must still report its shutdown.
            if target not in wanted and not (dialler.tag == self._tag and dialler.linked):
                task.cancel()
                del self._diallers[target]
        for target in wanted:
            if target not in self._diallers:
                dialler = Dialler(*target, links)
                self._diallers[target] = dialler, tasks.create_task(dialler.run(client))

    def _targets(self) -> list[_Target]:
        peers = self._settings.peers
        return [(tag, endpoint) for tag in peers for endpoint in peers[tag]] + [
            (self._tag, Endpoint(address, port))
            for name, port in self._settings.siblings
            for address in self._resolver.known(name)
        ]
