"""A replica that was frozen or cut off must not impose what it knew before."""

from contextlib import suppress

import pytest
from msgspec.structs import replace

from gslbdns.model.entries import Drain
from gslbdns.model.objects import SourceState
from gslbdns.model.report import ProtocolError
from tests.engine.failback import DELAYED, MANUAL, flap
from tests.lab.virtual import ADDRESS, FAILOVER, HTTP, SYNCED, VirtualFleet, answer, claim, parts_of

SLOW = replace(FAILOVER, probe=replace(HTTP, rise=4, fall=4))


def test_a_heartbeat_that_waited_in_a_socket_does_not_revive_its_dead_sender():
    fleet = VirtualFleet.serving()
    fleet.kill("eu")
    eu, us = fleet.boot("eu", boot="0"), fleet["us"]
    fleet.run(1)
    here, there = us.engine.open_link("eu"), eu.engine.open_link("us")
    there.receive(here.next_frame(), fleet.now)
    here.receive(there.next_frame(), fleet.now)
    us.frozen = True
    fleet.run(1)
    waiting = list(iter(there.next_frame, None))
    assert waiting
    fleet.kill("eu")
    fleet.set_ready("eu", 0)
    fleet.boot("eu")
    fleet.run(20)
    us.frozen = False
    with suppress(ProtocolError):
        for frame in waiting:
            here.receive(frame, fleet.now)
    us.engine.close_link(here)
    assert fleet.watch(5) == {"us"}


def test_a_resumed_replica_does_not_displace_its_sibling_before_it_has_caught_up():
    fleet = VirtualFleet.serving()
    sibling, frozen = fleet["eu"], fleet.boot("eu", boot="0")
    fleet.run(1)
    frozen.frozen = True
    unready = claim("eu", ready=0)
    sibling.engine.publish({unready.key: unready})
    fleet.run(10)
    frozen.frozen = False
    assert fleet.watch(1) == {"us"}
    frozen.engine.publish({unready.key: unready})
    fleet.run(2)
    assert not parts_of(fleet["us"].engine).fleet.clusters["eu"].stale


def test_time_spent_frozen_does_not_count_towards_a_delayed_failback():
    fleet = VirtualFleet.serving(DELAYED)
    flap(fleet)
    fleet.run(1)
    fleet["ap"].frozen = True
    fleet.run(8)
    flap(fleet)
    fleet.run(2)
    fleet["ap"].frozen = False
    assert fleet.watch(7) == {"us"}
    fleet.run(2)
    assert fleet.answers() == {"eu"}


def resume_cut_off(fleet, *members):
    """They resume with their links to each other, and none to another cluster."""
    tag = members[0].tag
    for other in set(fleet.tags) - {tag}:
        fleet.cut(tag, other)
    for member in members:
        member.frozen = False


def test_a_siblings_head_from_before_their_freeze_does_not_make_a_peer_lost():
    fleet = VirtualFleet.serving(liveness_probe=None)
    first, second = fleet["ap"], fleet.boot("ap")
    fleet.run(1)
    first.frozen = True
    fleet.run(0.6)
    second.frozen = True
    fleet.run(20)
    resume_cut_off(fleet, first, second)
    assert fleet.watch(4.3) == {"eu"}


def test_a_pod_that_started_during_its_siblings_freeze_is_told_of_an_unreachable_peer():
    fleet = VirtualFleet.serving(clusters=2)
    resumed = fleet["us"]
    resumed.frozen = True
    fleet.cut("eu", "us")
    fleet.run(20)
    new = fleet.boot("us")
    fleet.run(3)
    resumed.frozen = False
    fleet.run(2.5)
    assert (answer(resumed), answer(new)) == ("eu", "eu")


@pytest.mark.parametrize("clusters", [2, 3])
def test_a_short_failure_is_held_though_a_pod_from_before_the_freeze_is_awaited(clusters):
    fleet = VirtualFleet.serving(MANUAL, clusters=clusters)
    gone = fleet.boot("us")
    fleet.run(2)
    for member in fleet.members:
        member.frozen = True
    fleet.run(4)
    fleet.stop(gone)
    for member in fleet.members:
        member.frozen = False
    fleet.run(0.4)
    fleet.set_ready("eu", 0)
    fleet.run(1.2)
    fleet.set_ready("eu", 1)
    assert fleet.watch(8) == {"us"}


def test_a_freeze_restarts_the_majoritys_age_though_there_is_no_peer_to_reconnect_to():
    fleet = VirtualFleet.serving(clusters=1)
    fleet["eu"].frozen = True
    fleet.run(20)
    fleet["eu"].frozen = False
    fleet.advance()
    state = parts_of(fleet["eu"].engine).fleet
    assert state.majority_since == state.now


def test_a_death_during_the_freeze_is_believed_as_soon_as_a_peer_tells_of_it():
    fleet = VirtualFleet.serving()
    fleet["ap"].frozen = True
    fleet.run(1)
    fleet.lose("eu")
    fleet.run(20)
    fleet["ap"].frozen = False
    fleet.run(0.3)
    assert fleet.answers() == {"us"}


def test_a_resumed_replica_releases_no_hold_until_it_has_heard_a_majority():
    fleet = VirtualFleet.serving(replace(DELAYED, failback=replace(DELAYED.failback, delay=1)))
    ap = fleet["ap"]
    flap(fleet)
    fleet.run(0.3)
    ap.frozen = True
    fleet.run(20)
    resume_cut_off(fleet, ap)
    fleet.run(1.8)
    assert [hold.state for hold in parts_of(ap.engine).ledger.entries()] == ["active"]


def test_a_resumed_replica_does_not_void_a_hold_on_a_cluster_that_died_during_the_freeze():
    fleet = VirtualFleet.serving(MANUAL, clusters=2)
    awake, frozen = fleet["us"], fleet.boot("us")
    fleet.run(1)
    frozen.frozen = True
    fleet.run(1)
    parts = parts_of(frozen.engine)
    fleet.lose("eu")
    fleet.run(8)
    (hold,) = parts_of(awake.engine).ledger.entries()
    fleet.stop(awake)
    frozen.engine.restore_ledger([hold])
    frozen.frozen = False
    fleet.run(1)
    assert [hold.state for hold in parts.ledger.entries()] == ["provisional"]


def test_a_cluster_that_missed_a_change_of_policy_does_not_end_its_hold():
    fleet = VirtualFleet.serving()
    fleet.isolate("ap")
    fleet.run(5)
    fleet.put("eu", claim("eu", policy=MANUAL, created="2001"))
    fleet.run(1)
    flap(fleet)
    fleet.run(1)
    (hold,) = parts_of(fleet["us"].engine).ledger.entries()
    # The hold is in the first report to arrive, and the policy in the second.
    ap, us = fleet["ap"].engine, fleet["us"].engine
    here, there = ap.open_link("us"), us.open_link("ap")
    withheld = []
    for _ in range(3):
        for frame in iter(here.next_frame, None):
            there.receive(frame, fleet.now)
        for frame in iter(there.next_frame, None):
            if frame.startswith(b'{"type":"changes","head":{"cluster":"eu"'):
                withheld.append(frame)
            else:
                here.receive(frame, fleet.now)
        ap.step(fleet.now, fleet.wall(fleet["ap"]))
    assert withheld
    assert parts_of(ap).ledger.find(hold.key).state == "active"


def test_a_sibling_whose_watch_lags_does_not_restart_a_deleted_drain():
    fleet = VirtualFleet.serving()
    prompt, lagging = fleet["ap"], fleet.boot("ap")
    drain = Drain("ap", "gslbdns", "upgrade", "eu", operator=True, uid="1")
    fleet.put("ap", drain)
    fleet.run(6)
    assert answer(lagging) == "us"
    prompt.engine.publish({drain.key: None})
    assert fleet.watch(12) == {"eu"}
    fleet.stop(prompt)
    fleet.set_source(lagging, SYNCED)  # The same object, as a backup would bring it back.
    assert fleet.watch(6) == {"eu"}
    fleet.put("ap", replace(drain, uid="2"))
    assert fleet.watch(1) == {"us"}


def break_ingress(fleet):
    fleet.status[ADDRESS["eu"]] = 503
    fleet.run(6)


def test_a_resumed_replicas_old_votes_do_not_count():
    fleet = VirtualFleet.serving(SLOW)
    fleet["ap"].frozen = True
    break_ingress(fleet)
    fleet["ap"].frozen = False
    assert fleet.watch(5) == {"us"}


def test_resuming_does_not_drop_a_site_that_lives_without_its_nameserver():
    fleet = VirtualFleet.serving(MANUAL, clusters=2)
    fleet.kill("eu")
    fleet.run(6)
    fleet["us"].frozen = True
    fleet.run(6)
    fleet["us"].frozen = False
    assert fleet.watch(5) == {"eu"}


def test_a_dead_replicas_dropped_votes_do_not_come_back_with_its_successor():
    fleet = VirtualFleet.serving(SLOW)
    fleet.kill("ap")
    break_ingress(fleet)
    fleet.boot("ap")
    assert fleet.watch(5) == {"us"}


def test_a_dead_site_stays_out_while_it_is_tried_again():
    fleet = VirtualFleet.serving(clusters=2)
    fleet.lose("eu")
    fleet.run(10)
    fleet.boot("eu", source=SourceState())
    for _ in range(40):
        fleet.advance()
        assert answer(fleet["us"]) == "us"


def test_nameservers_agree_on_a_site_that_cannot_be_tried_whatever_they_saw_before():
    fleet = VirtualFleet.serving(liveness_probe=None)
    fleet.kill("eu")
    fleet.run(10)
    fleet.boot("eu", source=SourceState())
    fleet.run(1)
    fleet.boot("us")
    fleet.run(10)
    assert len(fleet.answers()) == 1


@pytest.mark.parametrize("delay", [0.1, 0.3])
def test_a_lost_cluster_is_not_back_before_its_changes(delay):
    fleet = VirtualFleet.serving(clusters=2)
    fleet.isolate("eu")
    fleet.run(10)
    fleet.set_ready("eu", 0)
    fleet.heal()
    fleet.unreachable.add(("us", ADDRESS["eu"]))
    fleet.delays["eu", "us"] = delay
    for _ in range(40):
        fleet.advance()
        assert answer(fleet["us"]) == "us"


def test_another_hosts_pass_does_not_revive_one_that_is_being_tried_again():
    fleet, other = VirtualFleet(3), "alive.cloud.example.com"
    for tag in fleet.tags:
        fleet.put(tag, claim(tag), claim(tag, other))
        fleet.boot(tag)
    fleet.run(3)
    reach = fleet._reach
    fleet._reach = lambda tag, probe: reach(tag, probe) if probe.host == other else None
    fleet.kill("eu")
    fleet.cut("us", "ap")
    fleet.run(10)
    fleet.heal()
    assert "eu" not in fleet.watch(5)
    assert fleet.answers(other) == {"eu"}


def test_a_change_crosses_links_that_deliver_in_bursts():
    """The direct link and the way round take turns at looking the better."""
    fleet = VirtualFleet.serving()
    # Each way delivers once in so many ticks, at this offset.
    ways = {
        ("eu", "us"): (10, 0),
        ("us", "eu"): (10, 0),
        ("ap", "us"): (5, 0),
        ("us", "ap"): (5, 3),
    }
    for tick in range(70):
        if tick == 30:
            fleet.set_ready("eu", 0)
        fleet.blocked = {way for way, (period, offset) in ways.items() if (tick + offset) % period}
        fleet.advance()
    assert fleet.answers() == {"us"}


def test_a_subscription_is_not_withdrawn_as_soon_as_another_link_looks_better():
    fleet = VirtualFleet.serving()
    mesh, origin = parts_of(fleet["us"].engine).mesh, parts_of(fleet["eu"].engine).fleet.own.origin

    def subscribed_via():
        return sorted(link.cluster for link in mesh.links if origin in link.subscribed_until)

    fleet.cut("eu", "us")
    fleet.run(1.5)
    assert subscribed_via() == ["ap", "eu"]
    fleet.heal()
    fleet.run(5)
    assert subscribed_via() == ["eu"]
