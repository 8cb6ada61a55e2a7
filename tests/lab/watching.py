"""Records what a store's watch delivers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from gslbdns.kube.store import Store
from gslbdns.model.objects import Change, Key, Kind, Object, SourceState
from tests.lab.waiting import async_wait_for


class Recorder:
    def __init__(self) -> None:
        self.objects: dict[Key, Object] = {}
        self.batches: list[Sequence[Change]] = []
        self.states = [SourceState()]
        self.names_at_sync: set[str] | None = None

    def changed(self, changes: Sequence[Change]) -> None:
        self.batches.append(changes)
        for key, obj, _ in changes:
            if obj is None:
                del self.objects[key]
            else:
                self.objects[key] = obj

    def source_changed(self, state: SourceState) -> None:
        if state.synced and not self.state.synced:
            self.names_at_sync = self.names
        self.states.append(state)

    @property
    def state(self) -> SourceState:
        return self.states[-1]

    @property
    def names(self) -> set[str]:
        return {key.name for key in self.objects}

    def history(self) -> list[str]:
        """`+name` for each object delivered, and `-name` for each deletion."""
        return [f"{'+' if c.object else '-'}{c.key.name}" for b in self.batches for c in b]

    async def holds(self, *names: str) -> None:
        await async_wait_for(lambda: self.names == set(names), f"exactly {names[:10]}")

    async def is_current(self) -> None:
        await async_wait_for(lambda: self.state == SourceState(synced=True), "a healthy source")

    async def is_stale(self) -> None:
        await async_wait_for(lambda: self.state.stale, "a stale source")


@contextlib.asynccontextmanager
async def watching(
    store: Store, *kinds: Kind, recorder: Recorder | None = None
) -> AsyncIterator[Recorder]:
    """Watch in the background, and close the store afterwards."""
    recorder = recorder or Recorder()
    task = asyncio.create_task(store.watch(kinds, recorder))
    try:
        yield recorder
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task
        await store.close()
