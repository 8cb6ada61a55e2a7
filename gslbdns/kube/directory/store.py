"""The store over a directory of manifests."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from gslbdns.aio.file_watcher import REAL_TIME, RESCAN_SECONDS, FileWatcher, WatchClock
from gslbdns.kube.directory import writing
from gslbdns.kube.directory.file import FileContent, ManifestFile
from gslbdns.kube.directory.parsing import FileParser, ManifestObject, cluster_scoped
from gslbdns.kube.directory.tree import ManifestTree
from gslbdns.kube.kinds import KINDS, is_kind
from gslbdns.kube.store import Observer, StoreError, defaulted_key
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Change, GroupKind, Key, Kind, Object, SourceState
from gslbdns.model.ticks import until_tick

T = TypeVar("T")
_BATCH = 500
_LOST_RESCAN_SECONDS = 0.25
_RESCAN_SHARE = 0.003
"""The largest share of a CPU core to spend on periodic rescans."""

_Update = tuple[Key, ManifestObject | None]


def read_directory(
    path: Path, kinds: Sequence[Kind] = KINDS, *, skip: Sequence[Path] = ()
) -> tuple[list[Change], list[Fault]]:
    """Read every object of any kind, once. `kinds` only says which are cluster-scoped."""
    tree = ManifestTree(path, kinds, REAL_TIME.now, once=True)
    tree.scan()
    skipped = [folder.resolve() for folder in skip]
    for name in tree.listing.files if skipped else ():
        if any(map(Path(name).parent.resolve().is_relative_to, skipped)):
            tree.forget(name)
    changes = [_change(key, tree.find(key)) for key in tree]
    return changes, list(tree.state.faults)


def read_manifests(
    data: bytes, place: str, kinds: Sequence[Kind] = KINDS
) -> tuple[list[Change], list[Fault]]:
    """As `read_directory`, for the bytes of one file."""
    file = ManifestFile(place, FileParser(place, cluster_scoped(kinds)), unknown=False)
    file.read(FileContent(data, (0, 0, 0, 0), writer=None), now=0)
    return [_change(key, found) for key, found in file.objects.items()], file.faults


class DirectoryStore:
    """Supports neither label selectors nor server-side apply, which only API clients need."""

    def __init__(self, path: Path, clock: WatchClock = REAL_TIME) -> None:
        self._path = path.absolute()
        self._clock = clock
        self._lock = threading.Lock()
        self._watched: dict[GroupKind, ManifestTree] = {}

    async def watch(self, kinds: Sequence[Kind], observer: Observer) -> None:
        now, watcher = self._clock.now, FileWatcher(self._clock)
        tree, publisher = ManifestTree(self._path, kinds, now), _ChangePublisher(kinds, observer)

        def refresh(touched: set[str] | None) -> tuple[list[_Update], SourceState, float | None]:
            with self._lock:
                if touched is None:
                    tree.scan()
                tree.handle_events(touched or ())
                return [(key, tree.find(key)) for key in tree.take_touched()], tree.state, tree.due

        touched: set[str] | None = None
        scanned = 0.0
        try:
            while True:
                updates, state, due = await asyncio.to_thread(refresh, touched)
                if touched is None:
                    scanned = now()
                    self._watched = {kind.group_kind: tree for kind in kinds}
                await publisher.deliver(updates, state)
                if watcher.follow(tree.listing.folders | tree.listing.link_folders):
                    touched = None
                    continue
                pause = max(RESCAN_SECONDS, tree.scan_seconds / _RESCAN_SHARE)
                pause = _LOST_RESCAN_SECONDS if state.stale else pause
                rescan = scanned + until_tick(scanned, pause)
                touched = await watcher.wait(min(rescan, due or rescan) - now())
                if now() >= rescan:
                    touched = None
        finally:
            self._watched = {}
            watcher.close()

    async def list(self, kind: Kind, namespace: str = "") -> Sequence[Object]:
        def objects(tree: ManifestTree) -> Sequence[Object]:
            within = {kind.namespace, namespace if kind.namespaced else ""} - {""}
            keys = [key for key in sorted(tree) if is_kind(key, kind) and within <= {key.namespace}]
            return [found.object() for found in map(tree.find, keys) if found]

        return await self._with_tree(kind, objects)

    async def get(self, kind: Kind, key: Key) -> Object | None:
        key = defaulted_key(kind, key.namespace, key.name)
        return await self._with_tree(kind, lambda tree: _change(key, tree.find(key)).object)

    async def create(self, kind: Kind, obj: Object) -> Object:
        return await self._with_tree(kind, lambda tree: writing.create(tree, kind, obj))

    async def apply(
        self, kind: Kind, obj: Object, *, status: bool = False, manager: str = "gslbdns"
    ) -> Object:
        problem, remedy = "objects in it cannot be updated", "use a Kubernetes source"
        raise StoreError(Fault(str(self._path), problem, remedy), 405)

    async def delete(self, kind: Kind, key: Key, *, uid: str = "") -> None:
        key = defaulted_key(kind, key.namespace, key.name)
        await self._with_tree(kind, lambda tree: writing.delete(tree, key, uid))

    async def close(self) -> None:
        """There is nothing to release: `watch` closes its own file watcher."""

    async def _with_tree(self, kind: Kind, work: Callable[[ManifestTree], T]) -> T:
        """Run `work` in a thread, on the watch's tree if it covers `kind`, else on a fresh one."""

        def run() -> T:
            with self._lock:
                tree = self._watched.get(kind.group_kind)
                if tree is None:
                    tree = ManifestTree(self._path, [kind], self._clock.now, once=True)
                    tree.scan()
                if tree.lost:
                    raise StoreError(tree.lost)
                return work(tree)

        return await asyncio.to_thread(run)


class _ChangePublisher:
    """Delivers to an observer only what differs from the last delivery."""

    def __init__(self, kinds: Sequence[Kind], observer: Observer) -> None:
        self._scopes = {(kind.group, kind.name, kind.namespace) for kind in kinds}
        self._observer = observer
        self._delivered: dict[Key, bytes] = {}
        self._state = SourceState()

    async def deliver(self, updates: Sequence[_Update], state: SourceState) -> None:
        for start in range(0, len(updates), _BATCH):
            if start:
                await asyncio.sleep(0)  # Yield, so that heartbeats are not delayed.
            batch = (self._difference(*update) for update in updates[start : start + _BATCH])
            if changes := [change for change in batch if change]:
                self._observer.changed(changes)
        if state != self._state:
            self._state = state
            self._observer.source_changed(state)

    def _difference(self, key: Key, found: ManifestObject | None) -> Change | None:
        if self._scopes.isdisjoint([(*key.group_kind, key.namespace), (*key.group_kind, "")]):
            return None
        change, delivered = _change(key, found), self._delivered.pop(key, None)
        if found:
            self._delivered[key] = found.encoded
        before = msgspec.json.decode(delivered) if delivered else None
        return None if change.object == before else change


def _change(key: Key, found: ManifestObject | None) -> Change:
    return Change(key, found.object(), found.place) if found else Change(key, None)
