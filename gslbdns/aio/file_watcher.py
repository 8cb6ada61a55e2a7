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

RESCAN_SECONDS = 2.0
BATCH_SECONDS = 0.01
"""How long events are gathered after the first, since one save makes several."""
SETTLE_SECONDS = 0.25
"""The time between two looks at a file that is changing."""
OPEN_SECONDS = 30.0
"""How long a writer may hold a file open before the file is read all the same."""

Stamp = tuple[int, int, int, int]
"""Differs between two versions of a file."""

log = logging.getLogger(__name__)


class WatchClock:
    """The time, and waiting for it. Tests pass in one that they advance themselves."""

    def now(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float, wake: asyncio.Event | None = None) -> None:
        """Ends early once `wake` is set."""
        await wait_until_set(wake or asyncio.Event(), seconds)


REAL_TIME = WatchClock()


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_at(path: str) -> Stamp | None:
    """None where the file cannot be reached. Symlinks are followed."""
    try:
        return stamp_of(os.stat(path))  # noqa: PTH116 (a Path for each file slows a rescan)
    except OSError:
        return None


def open_to_read(path: str) -> BinaryIO:
    """Never blocks, not even on a pipe."""
    return open(path, "rb", opener=lambda name, mode: os.open(name, mode | os.O_NONBLOCK))


def has_writer(descriptor: int) -> bool | None:
    """Whether anyone holds this file open for writing, or None where that cannot be told.

    Linux refuses a read lease on such a file (fcntl(2)). Only the file's owner may ask.
    """
    if sys.platform != "linux":
        return None
    try:
        # A writer that arrives during the lease raises a signal, and the default one is fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


class FileWatcher:
    """Reports what is touched directly inside a changing set of folders."""

    def __init__(self, clock: WatchClock) -> None:
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self._inotify: INotify | None = None
        self._folders: dict[int, set[str]] = {}
        """By watch descriptor. Symlinks can give a folder several names."""
        self._touched: set[str] = set()
        self._wake = asyncio.Event()
        self._has_warned = False

    def follow(self, folders: Iterable[str]) -> bool:
        """Return whether the watches changed. Events may then have been missed, so look again."""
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
        """The paths touched since the last call. Empty after `timeout` with none."""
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
    """Yield after each look at the files: True once they are new or changed, and fully written.

    Symlinks are followed, so a mounted ConfigMap's swap is a change. So is a file's loss.
    """
    seen: dict[str, Stamp | None] = {}
    give_up = None
    with closing(FileWatcher(clock)) as watcher:
        while True:
            files = list(filter(None, paths()))
            # Not Path.resolve, which raises on a symlink loop.
            watcher.follow({str(Path(p).parent) for p in (*files, *map(os.path.realpath, files))})
            stamps = {path: stamp_at(path) for path in files}
            if stamps == seen:
                give_up = None
                yield False
                await watcher.wait(until_tick(clock.now(), rescan_seconds))
                continue
            give_up = give_up or clock.now() + OPEN_SECONDS
            await clock.sleep(SETTLE_SECONDS)
            whole = all(stamp_at(p) == stamps[p] and not _is_being_written(p) for p in files)
            if ready := whole or clock.now() >= give_up:
                seen, give_up = stamps, None
            yield ready


def _is_being_written(path: str) -> bool:
    with suppress(OSError), open_to_read(path) as file:
        return bool(has_writer(file.fileno()))
    return False
