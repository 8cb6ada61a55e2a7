"""Follows many kinds for one observer, and sums up their states."""

import asyncio
from collections.abc import Sequence
from functools import partial

from gslbdns.aio.waiting import next_tick
from gslbdns.kube.api.client import Api
from gslbdns.kube.api.discovery import Discovery
from gslbdns.kube.api.kind_watcher import KindWatcher
from gslbdns.kube.api.reflector import Reflector
from gslbdns.kube.store import Observer
from gslbdns.model.objects import Change, Kind, SourceState

CHECK_SECONDS = 0.5


class WatchSet:
    def __init__(
        self, api: Api, discovery: Discovery, kinds: Sequence[Kind], observer: Observer
    ) -> None:
        self._observer = observer
        self._news = asyncio.Event()
        self._reflectors = {k: Reflector(api, k, partial(self._deliver, k)) for k in kinds}
        self._followers = [
            KindWatcher(api, discovery, kind, reflector, self._news.set)
            for kind, reflector in self._reflectors.items()
        ]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for follower in self._followers:
                tasks.create_task(follower.run())
            reported = SourceState()
            while True:
                if (state := self._state()) != reported:
                    self._observer.source_changed(reported := state)
                self._news.clear()
                await next_tick(CHECK_SECONDS, self._news)

    def _state(self) -> SourceState:
        states = [follower.state() for follower in self._followers]
        synced = all(state.synced for state in states)
        return SourceState(
            synced=synced,
            partial=synced and any(state.partial for state in states),
            stale=any(state.stale for state in states),
            unreadable=frozenset().union(*(state.unreadable for state in states)),
            faults=tuple(dict.fromkeys(fault for state in states for fault in state.faults)),
        )

    def _deliver(self, kind: Kind, changes: Sequence[Change]) -> None:
        """An object that leaves one selection of a kind is not gone while another holds it."""
        others = [reflector.held for k, reflector in self._reflectors.items() if k is not kind]
        news = [c for c in changes if c.object or not any(c.key in held for held in others)]
        if news:
            self._observer.changed(news)
