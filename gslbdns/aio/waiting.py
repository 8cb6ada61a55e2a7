"""Sleeps that an event can cut short."""

import asyncio
import time
from contextlib import suppress

from gslbdns.model.ticks import until_tick


async def wait_until_set(event: asyncio.Event, timeout: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await event.wait()


async def next_tick(period: float, wake: asyncio.Event | None = None) -> None:
    """Sleep until the clock is at a multiple of `period`, or until `wake` is set."""
    seconds = until_tick(time.monotonic(), period)
    await (wait_until_set(wake, seconds) if wake else asyncio.sleep(seconds))
