"""Joins the engine's links to the fleet's connections."""

import asyncio
import time
from collections.abc import Callable

from gslbdns.engine.engine import Engine


class Sessions:
    def __init__(self, engine: Engine, wake: Callable[[], None]) -> None:
        self.engine = engine
        self.wake = wake
        self.all: set[Session] = set()
        self.relaying: set[Session] = set()

    def open(self, cluster: str) -> "Session":
        return Session(self, cluster)

    def nudge(self) -> None:
        """Rouse the senders that now have something to say."""
        for session in self.all:
            session.nudge()


class Session:
    def __init__(self, owner: Sessions, cluster: str) -> None:
        self.link = owner.engine.open_link(cluster)
        self.sendable = asyncio.Event()
        self._owner = owner
        owner.all.add(self)

    def receive(self, frame: bytes) -> None:
        owner = self._owner
        if self.link.receive(frame, time.monotonic()):
            owner.wake()
        (owner.relaying.add if self.link.relays else owner.relaying.discard)(self)
        # A frame can give something to say only to its own link, and to those that relay.
        for session in (self, *owner.relaying):
            session.nudge()

    def nudge(self) -> None:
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
