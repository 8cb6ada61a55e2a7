"""The objects under one directory, kept up to date file by file. It blocks: use a thread."""

# os.path, since Path's tests raise where permission is denied, and a Path a file slows a rescan.
# ruff: noqa: PTH112, PTH113, PTH114, PTH119, PTH120

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from gslbdns.kube.directory.file import ManifestFile, duplicate
from gslbdns.kube.directory.listing import (
    Listing,
    is_manifest_name,
    list_manifests,
    read_file,
    unreadable,
)
from gslbdns.kube.directory.parsing import FileParser, Found, cluster_scoped
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Kind, SourceState

_CLOCK_TICK_NS = 50_000_000
"""Two writes this close together may leave a file with the same stamp."""


class Tree:
    def __init__(
        self, root: Path, kinds: Sequence[Kind], now: Callable[[], float], *, once: bool = False
    ) -> None:
        """A tree that is read only `once` does not wait for a file's writer to finish."""
        self.root = str(root)
        self.listing = Listing()
        self.scan_seconds = 0.0
        self._now = now
        self._once = once
        self._cluster_scoped = cluster_scoped(kinds)
        self._files: dict[str, ManifestFile] = {}
        self._troubled: dict[str, ManifestFile] = {}
        """Those with a fault, a pending change or unknown content: an event costs no walk."""
        self._recent: set[str] = set()
        self._holders: dict[Key, tuple[ManifestFile, ...]] = {}
        self._shared: set[Key] = set()
        self._touched: dict[Key, None] = {}
        self._unknown_folders: set[str] = set()
        self.lost: Fault | None = None
        self._synced = False

    def scan(self) -> None:
        started = time.thread_time()
        known = self.listing.folders | self.listing.unreadable.keys()
        try:
            self.listing = listing = list_manifests(self.root, known)
        except OSError as error:
            self.lost = unreadable(self.root, error)
            for kept in self._files.values():
                kept.freeze()
            return
        self.scan_seconds = time.thread_time() - started
        self.lost = None
        for path in sorted(listing.files):
            file, stamp = self._files.get(path), listing.files[path]
            if not file or not stamp or file.stamp != stamp or path in self._recent:
                self.refresh(path)
        hidden = tuple(folder + "/" for folder in listing.unreadable)
        for path in self._files.keys() - listing.files.keys():
            if path.startswith(hidden):
                self._files[path].freeze()
            else:
                self._update(self._files[path], gone=True)
        unreadable_now = set(listing.unreadable)
        self._unknown_folders = unreadable_now & (
            self._unknown_folders if self._synced else unreadable_now
        )
        self._synced = True

    def follow_up(self, touched: Iterable[str]) -> None:
        """Take in these events, and look again at the files that are due."""
        now = self._now()
        due = {path for path, file in self._troubled.items() if file.due and file.due <= now}
        named = {path for path in touched if is_manifest_name(os.path.basename(path))}
        # Only a scan tells a deleted file from a lost directory.
        if (
            self.lost
            or any(self._needs_scan(path) for path in touched)
            or not all(os.path.isfile(path) for path in due | named)
        ):
            self.scan()
        for path in sorted(due | named):
            if not self.lost and (path in self.listing.files or self._is_new_file(path)):
                self.refresh(path)

    def refresh(self, path: str) -> None:
        file = self._files.get(path)
        if file is None:
            unknown = not self._synced or any(
                path.startswith(folder + "/") for folder in self._unknown_folders
            )
            file = ManifestFile(path, FileParser(path, self._cluster_scoped), unknown=unknown)
            self._files[path] = file
            self.listing.files.setdefault(path, None)
        self._update(file)

    def forget(self, path: str) -> None:
        """Drop a file that is known to be gone for good."""
        if file := self._files.pop(path, None):
            before, file.objects = file.objects, {}
            self._troubled.pop(path, None)
            self._recent.discard(path)
            self._index(file, before)

    def find(self, key: Key) -> tuple[str, Found] | None:
        """The object in use, and its file. Among several, the first path wins."""
        holders = self._holders.get(key)
        if not holders:
            return None
        file = min(holders, key=lambda file: (file.is_leaving(key), file.place))
        return file.place, file.objects[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._holders)

    def take_touched(self) -> list[Key]:
        touched, self._touched = self._touched, {}
        return list(touched)

    @property
    def due(self) -> float | None:
        return min((file.due for file in self._troubled.values() if file.due), default=None)

    @property
    def state(self) -> SourceState:
        troubled = [self._troubled[path] for path in sorted(self._troubled)]
        faults = [self.lost] if self.lost else list(self.listing.unreadable.values())
        faults += (fault for file in troubled for fault in file.faults)
        return SourceState(
            synced=self._synced,
            stale=self.lost is not None,
            partial=bool(self._unknown_folders) or any(file.unknown for file in troubled),
            faults=(*faults, *self._duplicates()),
        )

    def _needs_scan(self, path: str) -> bool:
        listing, (folder, name) = self.listing, os.path.split(path)
        if path in listing.folders or path in listing.unreadable:
            return True
        if folder in listing.link_folders or folder not in listing.folders:
            return True
        return not name.startswith(".") and (os.path.islink(path) or os.path.isdir(path))

    def _is_new_file(self, path: str) -> bool:
        in_tree = os.path.dirname(path) in self.listing.folders
        return in_tree and os.path.isfile(path) and not os.path.islink(path)

    def _update(self, file: ManifestFile, *, gone: bool = False) -> None:
        before = file.objects
        self._recent.discard(file.place)
        if gone:
            file.vanished(self._now())
        else:
            self._read(file)
        self._index(file, before)
        if gone and not file.due:
            self.forget(file.place)
        elif file.faults or file.due or file.unknown:
            self._troubled[file.place] = file
        else:
            self._troubled.pop(file.place, None)

    def _read(self, file: ManifestFile) -> None:
        started = time.time_ns()
        try:
            reading = read_file(file.place)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not os.path.islink(file.place):
                file.vanished(self._now())
            else:
                file.broke(unreadable(file.place, error))
            return
        if abs(started - reading.stamp[3]) < _CLOCK_TICK_NS:
            self._recent.add(file.place)
        file.read(reading._replace(writer=None) if self._once else reading, self._now())

    def _index(self, file: ManifestFile, before: dict[Key, Found]) -> None:
        for key in before.keys() - file.objects.keys():
            self._hold(key, tuple(other for other in self._holders[key] if other is not file))
        for key, found in file.objects.items():
            if key not in before:
                self._hold(key, (*self._holders.get(key, ()), file))
            elif found.encoded != before[key].encoded or key in self._shared:
                self._touched[key] = None

    def _hold(self, key: Key, holders: tuple[ManifestFile, ...]) -> None:
        self._touched[key] = None
        self._holders[key] = holders
        if not holders:
            del self._holders[key]
        if len(holders) > 1:
            self._shared.add(key)
        else:
            self._shared.discard(key)

    def _duplicates(self) -> Iterator[Fault]:
        for key in sorted(self._shared):
            staying = [file for file in self._holders[key] if not file.is_leaving(key)]
            staying.sort(key=lambda file: file.place)
            for file in staying[1:]:
                yield duplicate(
                    file.objects[key], file.place, staying[0].objects[key], staying[0].place
                )
