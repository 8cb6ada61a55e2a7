import asyncio
import resource
import time

from gslbdns.health.probes.failures import TIMED_OUT
from tests.fleet.loops import on_both_loops
from tests.health.probes.sites import OK, Site, probing
from tests.lab.waiting import async_wait_for


@on_both_loops
async def test_attempts_repeat_on_fresh_connections_until_stopped():
    async with Site(OK) as site, Site(OK) as clock:
        probe = site.probe(interval=0.02)
        async with probing(probe, clock.probe(interval=0.02)) as (prober, outcomes):
            await async_wait_for(lambda: len(site.requests) >= 5)
            prober.stop(probe)
            outcomes.clear()
            await async_wait_for(lambda: len(outcomes) >= 5)
    assert probe not in dict(outcomes)


@on_both_loops
async def test_stopping_ends_the_attempt_under_way_with_no_outcome():
    async with Site() as site, probing(site.probe()) as (prober, outcomes):
        await async_wait_for(lambda: site.requests)
        prober.stop(site.probe())
        await async_wait_for(lambda: not site.open)
    assert outcomes == []


@on_both_loops
async def test_time_in_the_queue_does_not_count_against_an_attempt():
    async with Site(0.02, OK) as site:
        probes = [site.probe(serial=n, timeout=1) for n in range(60)]
        async with probing(*probes, concurrency=1) as (_, outcomes):
            await async_wait_for(lambda: len(outcomes) == 60)
    assert all(outcome.passed for _, outcome in outcomes)


@on_both_loops
async def test_a_stall_of_our_own_loop_is_not_a_timeout():
    async with Site(0.1, 0.1, OK) as site, probing(site.probe(timeout=1)) as (_, outcomes):
        await async_wait_for(lambda: site.requests, interval=0)
        time.sleep(1.2)  # noqa: ASYNC251
        [(_, outcome)] = await async_wait_for(lambda: outcomes)
    assert outcome.passed


async def test_addresses_that_hang_leave_room_for_those_that_answer():
    async with Site() as dead, Site(OK) as live:
        steady, urgent = live.probe(interval=0.02), live.probe(urgent=True)
        async with probing(steady, concurrency=16) as (prober, outcomes):
            await async_wait_for(lambda: outcomes)
            for serial in range(200):
                prober.start(dead.probe(serial=serial, timeout=600))
            prober.start(urgent)
            await async_wait_for(lambda: len(outcomes) > 10 and urgent in dict(outcomes))
            assert 0 < len(dead.open) < 16
    assert TIMED_OUT not in dict(outcomes).values()


@on_both_loops
async def test_running_out_of_descriptors_says_nothing_of_the_site():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    async with Site(OK) as site, probing() as (prober, outcomes):
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            prober.start(site.probe(interval=0.02))
            [fault] = await async_wait_for(lambda: outcomes or prober.faults())
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert outcomes == [] and "too many open files" in fault.problem
        assert (await async_wait_for(lambda: outcomes))[0][1].passed


async def test_an_idle_prober_sets_no_timer():
    async with Site(OK) as site, probing(site.probe()) as (prober, outcomes):
        await async_wait_for(lambda: outcomes)
        prober.stop(site.probe())
        timers = asyncio.get_running_loop()._scheduled
        await async_wait_for(lambda: all(timer.cancelled() for timer in timers), timeout=10)
