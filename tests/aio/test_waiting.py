import asyncio

from gslbdns.aio.waiting import next_tick, wait_until_set


async def test_a_wait_ends_without_an_error_when_its_time_is_up():
    async with asyncio.timeout(60):
        await wait_until_set(asyncio.Event(), 0.001)
        await next_tick(0.001, asyncio.Event())
        await next_tick(0.001)


async def test_an_event_cuts_a_wait_short():
    event = asyncio.Event()
    asyncio.get_running_loop().call_soon(event.set)
    async with asyncio.timeout(60):
        await asyncio.gather(wait_until_set(event, 3600), next_tick(3600, event))
