"""Watches several kinds for one observer, and combines their states."""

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
        self._wake = asyncio.Event()
        kinds = list(dict.fromkeys(kinds))
        self._reflectors = [Reflector(api, kind, partial(self._deliver, kind)) for kind in kinds]
        self._watchers = [KindWatcher(discovery, each, self._wake.set) for each in self._reflectors]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for watcher in self._watchers:
                tasks.create_task(watcher.run())
            reported = SourceState()
            while True:
                if (state := self._state()) != reported:
                    self._observer.source_changed(reported := state)
                self._wake.clear()
                await next_tick(CHECK_SECONDS, self._wake)

    def _state(self) -> SourceState:
        states = [watcher.state() for watcher in self._watchers]
        synced = all(state.synced for state in states)
        return SourceState(
            synced=synced,
            partial=synced and any(state.partial for state in states),
            stale=any(state.stale for state in states),
            unreadable=frozenset().union(*(state.unreadable for state in states)),
            faults=tuple(dict.fromkeys(fault for state in states for fault in state.faults)),
        )

    def _deliver(self, kind: Kind, changes: Sequence[Change]) -> None:
        """Drop the deletion of an object that another watch of the same kind still selects."""
        others = [each.versions for each in self._reflectors if each.kind is not kind]
        kept = [c for c in changes if c.object or not any(c.key in keys for keys in others)]
        if kept:
            self._observer.changed(kept)
