"""When work that must not compete with a change may start."""

import asyncio

from gslbdns.controller.delay import Delay


async def test_work_waits_for_changes_to_stop_and_is_woken():
    woken = asyncio.Event()
    delay = Delay(woken.set)
    assert not delay.is_over(10.0)
    delay.note_change(10.15)
    await woken.wait()
    assert not delay.is_over(10.25)
    assert delay.is_over(10.4)
    delay.done()
    assert not delay.is_over(20.0)


async def test_endless_changes_hold_work_back_for_two_seconds_only():
    delay, started = Delay(print), []
    for tenth in range(30):
        delay.note_change(tenth / 10)
        started.append(delay.is_over(tenth / 10))
    assert started == [False] * 20 + [True] * 10
