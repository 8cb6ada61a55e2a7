"""`fleet.lostAfterSeconds`, and what an idle engine asks for."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from tests.lab.virtual import HOST, VirtualFleet, claim, parts_of


def fleet_at(**lost_after):
    fleet = VirtualFleet(2, tick=0.025)
    for tag in fleet.tags:
        fleet.put(tag, claim(tag))
        engine = fleet.boot(tag).engine
        settings = replace(engine.view.config.fleet, lost_after_seconds=lost_after[tag])
        engine.configure(replace(engine.view.config, fleet=settings))
    fleet.run(2)
    return fleet


@pytest.mark.parametrize(("eu", "us"), [(1, 1), (1, 4), (4, 1), (10, 2)])
def test_a_peer_is_judged_by_the_larger_of_the_two_values(eu, us):
    fleet, limit = fleet_at(eu=eu, us=us), max(eu, us)
    fleet.lose("eu")
    assert fleet.watch(limit - min(eu / 8, 0.5) - 0.05) == {"eu"}
    fleet.run(min(eu / 8, 0.5) + 0.1)
    assert fleet.answers() == {"us"}


@pytest.mark.parametrize(("lost_after", "heartbeats"), [(1, 80), (4, 20), (60, 20)])
def test_heartbeats_follow_it_but_are_never_slower_than_two_a_second(lost_after, heartbeats):
    fleet = fleet_at(eu=lost_after, us=4)
    before = parts_of(fleet["eu"].engine).fleet.heartbeats
    fleet.run(10)
    assert parts_of(fleet["eu"].engine).fleet.heartbeats - before == heartbeats


def test_an_engine_that_steps_only_when_it_asks_to_loses_a_cluster_on_time():
    fleet = fleet_at(eu=4, us=4)
    engine, now = fleet["us"].engine, fleet.now
    heard_at = parts_of(engine).fleet.clusters["eu"].heard_at
    steps = []
    while engine.view.cluster("eu").contact != "lost":
        steps.append(now)
        now = max(engine.step(now, 0).due, now) + 0.001
    assert steps[-1] - heard_at == pytest.approx(4, abs=0.01)
    assert sum(at < heard_at + 1.5 for at in steps) <= 4


def test_a_count_that_changes_no_answer_waits_for_the_heartbeat_and_decides_nothing():
    fleet = fleet_at(eu=4, us=4)
    eu = fleet["eu"].engine
    revision = parts_of(eu).fleet.own.head.revision
    fleet.set_ready("eu", 7)
    effects = eu.step(fleet.now, 0)
    assert (parts_of(eu).fleet.own.head.revision, effects.entries) == (revision, set())
    effects = eu.step(effects.due, 0)
    assert (len(effects.entries), effects.decisions, effects.should_persist) == (1, [], False)
    fleet.run(1)
    assert fleet["us"].engine.view.endpoints(HOST) == {"eu": 7, "us": 1}


def test_only_a_change_that_bears_on_an_answer_asks_for_a_step():
    engine = VirtualFleet.serving()["eu"].engine
    asked = [
        engine.publish({each.key: each}) for each in (claim("eu", ready=2), claim("eu", ready=0))
    ]
    assert asked == [False, True]


@pytest.mark.parametrize("wall", [1000.07, 1000.31, 1000.495])
def test_heartbeats_fall_on_the_same_moments_whenever_a_replica_started(wall):
    fleet = fleet_at(eu=4, us=4)
    engine, now = fleet["eu"].engine, fleet.now + 0.5
    offset, own, sent_at = wall - now, parts_of(engine).fleet, []
    while len(sent_at) < 4:
        before = own.heartbeats
        due = engine.step(now, now + offset).due
        sent_at += [now + offset] * (own.heartbeats - before)
        now = max(due, now) + 0.001
    assert [round(at, 1) % 0.5 for at in sent_at[1:]] == [0, 0, 0]
    assert max(later - at for at, later in pairwise(sent_at)) < 0.502


def test_a_busy_replica_sends_no_more_heartbeats_than_an_idle_one():
    fleet = fleet_at(eu=4, us=4)
    engine, own = fleet["eu"].engine, parts_of(fleet["eu"].engine).fleet
    before = own.heartbeats
    for now in (fleet.now + 0.005 * step for step in range(2000)):
        engine.step(now, now + 1000)
    assert own.heartbeats - before in (19, 20)


def resume_alone(fleet, member):
    """Its peers have gone while it was frozen, so no link comes back."""
    member.frozen = True
    fleet.run(20)
    for other in set(fleet.members) - {member}:
        fleet.stop(other)
    member.frozen = False
    fleet.advance()


@pytest.mark.parametrize(("lost_after", "lost_at"), [(1, 2.5), (4, 4.5), (16, 16)])
def test_a_resumed_replica_has_two_seconds_to_reconnect(lost_after, lost_at):
    fleet = fleet_at(eu=lost_after, us=lost_after)
    us = fleet["us"]
    resume_alone(fleet, us)
    resumed = fleet.now
    for seconds, contact in (1.9, "heard"), (lost_at - 0.2, "silent"), (lost_at + 0.1, "lost"):
        fleet.run(resumed + seconds - fleet.now)
        assert us.engine.view.cluster("eu").contact == contact


def test_a_replica_that_freezes_again_and_again_still_notices_a_loss():
    fleet = VirtualFleet.serving()
    us = fleet["us"]
    for _ in range(6):
        resume_alone(fleet, us)
        fleet.run(0.5)
    assert us.engine.view.cluster("eu").contact == "lost"


def test_resuming_does_not_bring_back_a_lost_cluster():
    fleet = VirtualFleet.serving()
    fleet.lose("eu")
    fleet.run(5)
    resume_alone(fleet, fleet["us"])
    assert fleet["us"].engine.view.cluster("eu").contact == "lost"
