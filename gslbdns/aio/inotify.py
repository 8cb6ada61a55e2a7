"""Linux's inotify(7), read by the event loop, so that nothing wakes until a file is touched."""

import asyncio
import ctypes
import os
import struct
from collections.abc import Callable
from contextlib import suppress

OVERFLOW = -1
"""The watch descriptor of the event which says that others were dropped."""
_EVENT = struct.Struct("iIII")  # watch descriptor, mask, cookie, length of the name
# IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVE, IN_CREATE, IN_DELETE, IN_DELETE_SELF and IN_MOVE_SELF.
# Not IN_MODIFY, which each line of a log would raise: a write is reported when its file is closed.
_EVENTS = 0x4 | 0x8 | 0xC0 | 0x100 | 0x200 | 0x400 | 0x800
_IN_MASK_ADD = 0x20000000  # Replacing a watch's mask, even by the same, can lose an event.
_LIBC = ctypes.CDLL(None, use_errno=True)


class Inotify:
    def __init__(self, on_event: Callable[[int, str], None]) -> None:
        """`on_event` gets a watch descriptor and a name, which is empty for the folder itself."""
        self._descriptor = _checked(_LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._descriptor, self._read, on_event)

    def add_watch(self, folder: str) -> int:
        """The same descriptor for as long as the name leads to the same folder."""
        name = os.fsencode(folder)
        return _checked(_LIBC.inotify_add_watch(self._descriptor, name, _EVENTS | _IN_MASK_ADD))

    def remove_watch(self, watch: int) -> None:
        _LIBC.inotify_rm_watch(self._descriptor, watch)  # It fails if the folder is gone.

    def close(self) -> None:
        self._loop.remove_reader(self._descriptor)
        os.close(self._descriptor)

    def _read(self, on_event: Callable[[int, str], None]) -> None:
        with suppress(BlockingIOError):
            data, end = os.read(self._descriptor, 65536), 0
            while end < len(data):
                watch, _, _, length = _EVENT.unpack_from(data, end)
                end += _EVENT.size + length
                on_event(watch, os.fsdecode(data[end - length : end].rstrip(b"\0")))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
