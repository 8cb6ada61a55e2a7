"""Adapts the engine's links, which do no I/O, to the fleet transport's `LinkSession`."""

import asyncio
import time
from collections.abc import Callable

from gslbdns.engine.engine import Engine


class EngineSessions:
    def __init__(self, engine: Engine, wake: Callable[[], None]) -> None:
        self.engine = engine
        self.wake = wake
        self.all: set[EngineSession] = set()
        self.relaying: set[EngineSession] = set()

    def open(self, cluster: str) -> "EngineSession":
        return EngineSession(self, cluster)

    def wake_senders(self) -> None:
        for session in self.all:
            session.wake_sender()


class EngineSession:
    def __init__(self, owner: EngineSessions, cluster: str) -> None:
        self.link = owner.engine.open_link(cluster)
        self.sendable = asyncio.Event()
        self._owner = owner
        owner.all.add(self)

    def receive(self, frame: bytes) -> None:
        owner = self._owner
        if self.link.receive(frame, time.monotonic()):
            owner.wake()
        (owner.relaying.add if self.link.relays else owner.relaying.discard)(self)
        # A received frame can cause new frames only on its own link and on links that relay.
        for session in (self, *owner.relaying):
            session.wake_sender()

    def wake_sender(self) -> None:
        if not self.sendable.is_set() and self.link.has_frame:
            self.sendable.set()

    async def next_frame(self) -> bytes:
        while (frame := self.link.next_frame()) is None:
            self.sendable.clear()
            await self.sendable.wait()
        return frame

    def close(self) -> None:
        self._owner.all.remove(self)
        self._owner.relaying.discard(self)
        self._owner.engine.close_link(self.link)
        self._owner.wake()
