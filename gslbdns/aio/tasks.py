"""Starts and cancels groups of tasks."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Hashable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


async def cancel_and_wait(
    tasks: Collection[asyncio.Task[object]], timeout: float | None = None
) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=timeout)


async def run_one_for_each(
    keys: Callable[[], Collection[K]],
    job: Callable[[K], Coroutine[object, object, None]],
    changed: asyncio.Event,
) -> None:
    """Keep one `job` running for each key. The caller sets `changed` when the keys change."""
    running: dict[K, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            changed.clear()
            for key in running.keys() - keys():
                running.pop(key).cancel()
            for key in keys():
                if key not in running:
                    running[key] = tasks.create_task(job(key))
            await changed.wait()
