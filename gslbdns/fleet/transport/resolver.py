"""Resolves the host names of peers and siblings with the system's resolver."""

import asyncio
import socket

from aiohttp.abc import AbstractResolver, ResolveResult

_REFRESH_WAIT_SECONDS = 0.25


class CachingResolver(AbstractResolver):
    """Keeps each name's last addresses, so that links can be opened while DNS is down."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, ...]] = {}
        self._lookups: dict[str, asyncio.Task[None]] = {}

    def known(self, name: str) -> tuple[str, ...]:
        return self._known.get(name, ())

    def refresh(self, name: str) -> asyncio.Task[None]:
        """Start a lookup unless one is running: each holds a thread that cannot be cancelled."""
        if name not in self._lookups:
            self._lookups[name] = asyncio.create_task(self._look_up(name))
        return self._lookups[name]

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        timeout = _REFRESH_WAIT_SECONDS if self.known(host) else None
        await asyncio.wait([self.refresh(host)], timeout=timeout)
        if not self.known(host):
            raise socket.gaierror(socket.EAI_NONAME, "no address")
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self.known(host)
        ]

    async def close(self) -> None:
        for lookup in self._lookups.values():
            lookup.cancel()
        self._lookups.clear()

    async def _look_up(self, name: str) -> None:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(name, 0, type=socket.SOCK_STREAM)
            self._known[name] = tuple(dict.fromkeys(str(entry[4][0]) for entry in found))
        except (OSError, UnicodeError):
            pass  # Stale addresses are safe to dial, because TLS verifies the peer's tag.
        finally:
            self._lookups.pop(name, None)
