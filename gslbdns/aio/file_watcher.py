"""Detects changes to files: at once by inotify on Linux, and everywhere by a periodic rescan.

The event loop reads the inotify descriptor, so an idle watcher has no thread and does not poll.
"""

import asyncio
import errno
import fcntl
import logging
import os
import signal
import sys
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from gslbdns.aio.waiting import wait_until_set
from gslbdns.model.ticks import until_tick

if sys.platform == "linux":
    from inotify_simple import INotify, flags, masks  # type: ignore[import-untyped]

    # Without MODIFY, which every line of a log would raise: a write is reported on close.
    _MASK = flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE | masks.MOVE
    # Without MASK_ADD, adding a watch again replaces its mask, which can lose an event.
    _MASK |= flags.DELETE_SELF | flags.MOVE_SELF | flags.MASK_ADD

RESCAN_SECONDS = 2.0 if sys.platform == "linux" else 0.1
"""Only Linux has file events here, so on other systems the rescan must be quick."""
BATCH_SECONDS = 0.01
"""How long to collect events after the first, because saving one file raises several."""
SETTLE_SECONDS = 0.25
"""The interval between checks of a file that is still changing."""
OPEN_SECONDS = 30.0
"""How long to wait for a writer to close a file before reading the file anyway."""

Stamp = tuple[int, int, int, int]
"""Inode, size, mtime and ctime, which together identify a version of a file."""

log = logging.getLogger(__name__)


class WatchClock:
    """The watcher's clock and sleep. Tests pass in a subclass that they advance by hand."""

    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float, wake: asyncio.Event | None = None) -> None:
        """Ends early once `wake` is set."""
        await wait_until_set(wake or asyncio.Event(), seconds)


REAL_TIME = WatchClock()


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_at(path: str) -> Stamp | None:
    """The file's stamp, following symlinks, or None if `stat` fails."""
    try:
        return stamp_of(os.stat(path))  # noqa: PTH116 (a Path for each file slows a rescan)
    except OSError:
        return None


def open_to_read(path: str) -> BinaryIO:
    """Open without blocking, even if the path is a FIFO with no writer."""
    return open(path, "rb", opener=lambda name, mode: os.open(name, mode | os.O_NONBLOCK))


def has_writer(descriptor: int) -> bool | None:
    """Whether any process has the file open for writing, or None if that is unknown.

    Linux refuses a read lease on such a file (fcntl(2)). Only the file's owner may take a lease.
    """
    if sys.platform != "linux":
        return None
    try:
        # Opening the file for writing during the lease signals us, and SIGIO would be fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


class FileWatcher:
    """Reports changed paths directly inside a set of folders. Subfolders are not watched."""

    def __init__(self, clock: WatchClock) -> None:
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self._inotify: INotify | None = None
        self._folders: dict[int, set[str]] = {}
        """Folder paths by watch descriptor. Symlinks can give one folder several paths."""
        self._touched: set[str] = set()
        self._wake = asyncio.Event()
        self._has_warned = False

    def follow(self, folders: Iterable[str]) -> bool:
        """Watch exactly `folders`. True if the watches changed, so the caller must rescan."""
        before, self._folders = self._folders, {}
        for folder in folders if sys.platform == "linux" else ():
            try:
                if not self._inotify:
                    self._inotify = INotify(nonblocking=True)
                    self._loop.add_reader(self._inotify.fd, self._read_events, self._inotify)
                self._folders.setdefault(self._inotify.add_watch(folder, _MASK), set()).add(folder)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EMFILE) and not self._has_warned:
                    self._has_warned = True
                    log.warning(
                        "cannot watch files (%s), so changes take some seconds to be seen; "
                        "check the fs.inotify limits",
                        error,
                    )
        if self._inotify:
            for watch in before.keys() - self._folders.keys():
                with suppress(OSError):  # The kernel removes a deleted folder's watch itself.
                    self._inotify.rm_watch(watch)
        return self._folders != before

    async def wait(self, timeout: float) -> set[str]:
        """The paths changed since the last call, or an empty set after `timeout` seconds."""
        await self._clock.sleep(timeout, self._wake)
        if self._touched:
            await self._clock.sleep(BATCH_SECONDS)
        self._wake.clear()
        touched, self._touched = self._touched, set()
        return touched

    def close(self) -> None:
        if self._inotify:
            self._loop.remove_reader(self._inotify.fd)
            self._inotify.close()

    def _read_events(self, inotify: "INotify") -> None:
        for watch, mask, _, name in inotify.read(timeout=0):
            # An overflow means that events were dropped, so every folder counts as touched.
            for each in self._folders if mask & flags.Q_OVERFLOW else (watch,):
                for folder in self._folders.get(each, ()):
                    self._touched.add(str(Path(folder, name)))
                    self._wake.set()


async def watch_files(
    paths: Callable[[], Iterable[str | None]],
    rescan_seconds: float = RESCAN_SECONDS,
    clock: WatchClock = REAL_TIME,
) -> AsyncGenerator[bool, None]:
    """Yield after each check of the files: True once they are new or changed, and fully written.

    Symlinks are followed, so an update of a mounted ConfigMap is a change. So is a deletion.
    """
    seen: dict[str, Stamp | None] = {}
    deadline = None
    with closing(FileWatcher(clock)) as watcher:
        while True:
            files = list(filter(None, paths()))
            # Not Path.resolve, which raises on a symlink loop.
            watcher.follow({str(Path(p).parent) for p in (*files, *map(os.path.realpath, files))})
            stamps = {path: stamp_at(path) for path in files}
            if stamps == seen:
                deadline = None
                yield False
                await watcher.wait(until_tick(clock.now(), rescan_seconds))
                continue
            deadline = deadline or clock.now() + OPEN_SECONDS
            await clock.sleep(SETTLE_SECONDS)
            complete = all(stamp_at(p) == stamps[p] and not _is_being_written(p) for p in files)
            if ready := complete or clock.now() >= deadline:
                seen, deadline = stamps, None
            yield ready


def _is_being_written(path: str) -> bool:
    with suppress(OSError), open_to_read(path) as file:
        return bool(has_writer(file.fileno()))
    return False
