"""Indexes the objects under one directory. It does blocking I/O, so run it in a thread."""

# Uses os.path: Path.is_dir raises on a permission error, and a Path for each file slows a rescan.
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
from gslbdns.kube.directory.parsing import FileParser, ManifestObject, cluster_scoped
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Kind, SourceState

_CLOCK_TICK_NS = 50_000_000
"""Two writes this close together may leave a file with the same stamp."""


class ManifestTree:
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
        self._unsettled: dict[str, ManifestFile] = {}
        """Files with a fault, a pending change or unknown content: `state` reads only these."""
        self._recent: set[str] = set()
        """The files that were read within _CLOCK_TICK_NS of a write, so must be read again."""
        self._key_files: dict[Key, tuple[ManifestFile, ...]] = {}
        self._duplicated: set[Key] = set()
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
        if not self._synced:
            self._unknown_folders = set(listing.unreadable)
        self._unknown_folders &= listing.unreadable.keys()
        self._synced = True

    def handle_events(self, touched: Iterable[str]) -> None:
        """Read the files at the `touched` paths, and those whose pending changes are due."""
        now = self._now()
        due = {path for path, file in self._unsettled.items() if file.due and file.due <= now}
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
        """Drop a file's objects at once, without waiting for the file to return."""
        if file := self._files.pop(path, None):
            before, file.objects = file.objects, {}
            self._unsettled.pop(path, None)
            self._recent.discard(path)
            self._index(file, before)

    def find(self, key: Key) -> ManifestObject | None:
        """The object in use. If several files have it, the first in sorted order wins."""
        files = self._key_files.get(key, ())
        first = min(files, key=lambda file: (file.is_being_removed(key), file.place), default=None)
        return first.objects[key] if first else None

    def __iter__(self) -> Iterator[Key]:
        return iter(self._key_files)

    def take_touched(self) -> list[Key]:
        touched, self._touched = self._touched, {}
        return list(touched)

    @property
    def due(self) -> float | None:
        return min((file.due for file in self._unsettled.values() if file.due), default=None)

    @property
    def state(self) -> SourceState:
        unsettled = [self._unsettled[path] for path in sorted(self._unsettled)]
        faults = [self.lost] if self.lost else list(self.listing.unreadable.values())
        faults += (fault for file in unsettled for fault in file.faults)
        return SourceState(
            synced=self._synced,
            stale=self.lost is not None,
            partial=bool(self._unknown_folders) or any(file.unknown for file in unsettled),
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
            self._unsettled[file.place] = file
        else:
            self._unsettled.pop(file.place, None)

    def _read(self, file: ManifestFile) -> None:
        started = time.time_ns()
        try:
            content = read_file(file.place)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not os.path.islink(file.place):
                file.vanished(self._now())
            else:
                file.fail(unreadable(file.place, error))
            return
        if abs(started - content.stamp[3]) < _CLOCK_TICK_NS:
            self._recent.add(file.place)
        file.read(content._replace(writer=None) if self._once else content, self._now())

    def _index(self, file: ManifestFile, before: dict[Key, ManifestObject]) -> None:
        for key in before.keys() - file.objects.keys():
            self._set_files(key, tuple(f for f in self._key_files[key] if f is not file))
        for key, found in file.objects.items():
            if key not in before:
                self._set_files(key, (*self._key_files.get(key, ()), file))
            elif found.encoded != before[key].encoded or key in self._duplicated:
                self._touched[key] = None

    def _set_files(self, key: Key, files: tuple[ManifestFile, ...]) -> None:
        self._touched[key] = None
        self._key_files[key] = files
        if not files:
            del self._key_files[key]
        if len(files) > 1:
            self._duplicated.add(key)
        else:
            self._duplicated.discard(key)

    def _duplicates(self) -> Iterator[Fault]:
        for key in sorted(self._duplicated):
            copies = [f.objects[key] for f in self._key_files[key] if not f.is_being_removed(key)]
            copies.sort(key=lambda copy: copy.file)
            yield from (duplicate(copy, copies[0]) for copy in copies[1:])
