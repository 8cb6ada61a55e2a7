import asyncio
import gc

import pytest

from gslbdns.aio.tasks import cancel_and_wait, run_one_for_each
from tests.lab.waiting import async_wait_for


async def test_cancelled_tasks_have_cleaned_up_on_return():
    events = []

    async def job():
        try:
            events.append("began")
            await asyncio.Future()
        finally:
            await asyncio.sleep(0)
            events.append("ended")

    tasks = [asyncio.create_task(job()) for _ in range(2)]
    await async_wait_for(lambda: len(events) == 2)
    await cancel_and_wait(tasks)
    assert events == ["began", "began", "ended", "ended"]
    await cancel_and_wait([])


async def test_a_task_that_is_slow_to_end_is_left_after_the_timeout():
    began, may_end = asyncio.Event(), asyncio.Event()

    async def job():
        try:
            began.set()
            await asyncio.Future()
        finally:
            await may_end.wait()

    task = asyncio.create_task(job())
    await began.wait()
    await cancel_and_wait([task], timeout=0.01)
    assert not task.done()
    may_end.set()
    await asyncio.wait([task])


@pytest.mark.parametrize("cancelled", [True, False])
async def test_an_earlier_failure_is_not_logged_once_its_task_is_cancelled(caplog, cancelled):
    async def job():
        raise OSError

    tasks = [asyncio.create_task(job())]
    await asyncio.wait(tasks)
    await cancel_and_wait(tasks if cancelled else [])
    tasks.clear()
    gc.collect()
    assert ("never retrieved" in caplog.text) == (not cancelled)


async def test_each_key_has_one_task_for_as_long_as_it_is_wanted():
    keys, started, running, changed = ["a", "b"], [], set(), asyncio.Event()

    async def job(key):
        started.append(key)
        running.add(key)
        try:
            await asyncio.Future()
        finally:
            running.remove(key)

    task = asyncio.create_task(run_one_for_each(lambda: keys, job, changed))
    await async_wait_for(lambda: running == {"a", "b"})
    keys[0] = "c"
    changed.set()
    await async_wait_for(lambda: running == {"b", "c"})
    await cancel_and_wait([task])
    assert (started, running) == (["a", "b", "c"], set())
