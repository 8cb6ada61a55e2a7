import math
import random
from collections import Counter, defaultdict
from itertools import pairwise

from gslbdns.health.probes.schedule import Schedule
from gslbdns.model.policy import Check
from gslbdns.model.probe import Probe


def probe(serial, **options):
    return Probe("app.example.com", "127.0.0.1", Check("TCP", 80), serial, **options)


def simulate(schedule, seconds, hangs=lambda probe: False):
    """When each probe was tried, in virtual time. An attempt that hangs takes 2 s."""
    starts, endings = defaultdict(list), defaultdict(list)
    for tick in range(seconds * 100):
        for job in endings.pop(tick, ()):
            schedule.finish(job, timed_out=hangs(job.probe))
        while job := schedule.take(tick / 100):
            starts[job.probe.serial].append(tick / 100)
            endings[tick + (200 if hangs(job.probe) else 1)].append(job)
        assert sum(map(len, endings.values())) <= schedule.concurrency
    return starts


def batch(count):
    random.seed(1)
    schedule = Schedule(512)
    for serial in range(count):
        schedule.add(probe(serial), 0)
    return schedule


def test_a_batch_spreads_out_and_no_gap_exceeds_the_interval():
    starts = simulate(batch(2000), 60).values()
    assert max(times[0] for times in starts) < 0.2
    assert max(b - a for times in starts for a, b in pairwise(times)) <= 10
    assert max(Counter(int(t) for times in starts for t in times[1:]).values()) < 350


def test_live_addresses_keep_their_interval_among_thousands_that_hang():
    starts = simulate(batch(5000), 120, hangs=lambda probe: probe.serial % 10 > 0)
    live = [times for serial, times in starts.items() if serial % 10 == 0]
    assert max(b - a for times in live for a, b in pairwise(times)) <= 10
    assert len(starts) == 5000 and min(map(len, starts.values())) >= 2


def test_an_urgent_first_attempt_goes_ahead_but_waits_for_its_delay():
    schedule = batch(2000)
    schedule.add(probe(-1, urgent=True), 0)
    schedule.add(probe(-2, urgent=True, delay=0.5), 0)
    starts = simulate(schedule, 1, hangs=lambda probe: True)
    assert (next(iter(starts)), starts[-1], starts[-2]) == (-1, [0], [0.5])


def test_a_probe_is_added_once_and_leaves_nothing_behind():
    schedule = batch(1)
    schedule.add(probe(0), 0)
    for serial in range(1, 1000):
        schedule.add(probe(serial, delay=5), 0)
        schedule.remove(probe(serial, delay=5))
    assert sum(map(len, schedule._queues.values())) <= 2
    job = schedule.take(10)
    assert job.probe == probe(0) and schedule.take(10) is None
    schedule.remove(job.probe)
    schedule.finish(job, timed_out=False)
    assert schedule.next_due() == math.inf
