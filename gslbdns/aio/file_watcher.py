"""Notices changes to files. Events only make it quick: callers also look now and then."""

import asyncio
import fcntl
import logging
import os
import signal
import sys
import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from watchfiles import awatch

RESCAN_SECONDS = 2.0
QUIET_SECONDS = 0.75
"""How long a file that may be half written must stay as it is before it is believed."""
OPEN_SECONDS = 30.0
"""How long a writer may hold a file open before it is believed all the same."""

Stamp = tuple[int, int, int, int]

log = logging.getLogger(__name__)
logging.getLogger("watchfiles").setLevel(logging.WARNING)  # it logs a line for every event


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def open_to_read(path: str | Path) -> BinaryIO:
    """Never blocks, not even on a pipe."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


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


class Watcher:
    """Reports what is touched directly inside a changing set of folders."""

    def __init__(self, step_ms: int = 10) -> None:
        self._step_ms = step_ms
        self._folders: dict[str, int] = {}
        self._touched: set[str] = set()
        self._wake = asyncio.Event()
        self._stop = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def follow(self, folders: Iterable[str]) -> bool:
        """Return whether the set is new. Events may then have been missed, so look again."""
        inodes = {}
        for folder in folders:
            with suppress(OSError):
                inodes[folder] = Path(folder).stat().st_ino
        if inodes == self._folders:
            return False
        await self.close()
        self._folders = inodes
        if inodes:
            self._stop = asyncio.Event()
            self._task = asyncio.create_task(self._listen())
            await asyncio.sleep(0)  # its first step sets the watches
        return True

    async def wait(self, timeout: float) -> set[str]:
        """The paths touched since the last call. Empty after `timeout` with none."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._wake.wait()
        self._wake.clear()
        touched, self._touched = self._touched, set()
        return touched

    async def close(self) -> None:
        self._folders = {}
        if task := self._task:
            self._task = None
            self._stop.set()
            await asyncio.wait([task])

    async def _listen(self) -> None:
        try:
            async for events in awatch(
                *self._folders,
                watch_filter=None,
                recursive=False,
                step=self._step_ms,
                debounce=2 * self._step_ms,
                stop_event=self._stop,
            ):
                self._touched.update(path for _, path in events)
                self._wake.set()
                # A folder made anew may have its old inode number, but it has lost its watch.
                if any(path in self._folders and event.name == "deleted" for event, path in events):
                    self._folders = {}
        except FileNotFoundError:
            self._folders = {}
        except (OSError, RuntimeError) as error:
            log.warning(
                "cannot watch files (%s), so changes take some seconds to be seen; "
                "check the fs.inotify limits",
                error,
            )


async def changes(paths: Sequence[Path]) -> AsyncGenerator[None, None]:
    """Yield at once, and then whenever one of these files has changed and come to rest.

    Symlinks are followed, so a mounted ConfigMap's swap counts. So does a file's loss.
    """
    watcher = Watcher(step_ms=100)
    seen = _stamps(paths)
    try:
        yield
        while True:
            await watcher.follow({str(each.parent) for p in paths for each in (p, _real(p))})
            if _stamps(paths) == seen:
                await watcher.wait(RESCAN_SECONDS)
            else:
                seen = await _come_to_rest(paths)
                yield
    finally:
        await watcher.close()


async def _come_to_rest(paths: Sequence[Path]) -> list[Stamp | None]:
    give_up = time.monotonic() + OPEN_SECONDS
    while True:
        stamps = _stamps(paths)
        await asyncio.sleep(QUIET_SECONDS / 3)
        at_rest = stamps == _stamps(paths) and not any(map(_is_being_written, paths))
        if at_rest or time.monotonic() > give_up:
            return stamps


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a symlink loop


def _stamps(paths: Sequence[Path]) -> list[Stamp | None]:
    stamps: list[Stamp | None] = [None] * len(paths)
    for index, path in enumerate(paths):
        with suppress(OSError):
            stamps[index] = stamp_of(path.stat())
    return stamps


def _is_being_written(path: Path) -> bool:
    with suppress(OSError), open_to_read(path) as file:
        return bool(has_writer(file.fileno()))
    return False
