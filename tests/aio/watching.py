"""A clock, a mounted ConfigMap and a full inotify table, for the tests of watched files."""

import asyncio
import errno
import shutil

import yaml

from gslbdns.aio.file_watcher import BATCH_SECONDS, WatchClock
from tests.lab.waiting import async_wait_for


class ManualClock(WatchClock):
    """Stands still until a test advances it. It serves one sleeper."""

    def __init__(self):
        self.time, self.sleeps = 1000.0, []
        self._deadline = self._wake = None

    def now(self):
        return self.time

    async def sleep(self, seconds, wake=None):
        self.sleeps.append(seconds)
        if seconds > 0:
            self._deadline, self._wake = self.time + seconds, wake or asyncio.Event()
            await self._wake.wait()
            self._wake = None

    async def sleeping(self):
        await async_wait_for(lambda: self._wake and not self._wake.is_set(), interval=0.001)

    async def advance(self, seconds):
        """End each sleep that falls within `seconds`, and let the sleeper come to its next one."""
        end = self.time + seconds
        await self.sleeping()
        while self._deadline <= end:
            self.time = self._deadline
            self._wake.set()
            await self.sleeping()
        self.time = end

    async def pass_batch(self):
        """Wait for a real file event, and for the watcher's caller to take it in."""
        await async_wait_for(lambda: self.sleeps[-1] == BATCH_SECONDS)
        await self.advance(BATCH_SECONDS)


def out_of_watches(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def mount(root, version, files):
    """Publish YAML files in the order of the kubelet's atomic writer."""
    old = (root / "..data").resolve() if (root / "..data").exists() else None
    (root / f"..{version}").mkdir()
    for name, value in files.items():
        (root / f"..{version}" / name).write_text(yaml.safe_dump(value, sort_keys=False))
    (root / "..data_tmp").symlink_to(f"..{version}")
    (root / "..data_tmp").replace(root / "..data")
    for name in files:
        if not (root / name).is_symlink():
            (root / name).symlink_to(f"..data/{name}")
    if old:
        for gone in {path.name for path in old.iterdir()} - files.keys():
            (root / gone).unlink()
        shutil.rmtree(old)
