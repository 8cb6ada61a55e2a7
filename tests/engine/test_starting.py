"""Not knowing is not "no": a replica's first seconds, and its saved state."""

import pytest

from gslbdns.model.objects import SourceState
from gslbdns.web.listing import host_row
from tests.lab.virtual import HOST, STALE, ZONE, VirtualFleet, answer, claim, parts_of

UNSYNCED = SourceState()
OTHER = f"other.{ZONE}"


def test_a_replica_is_ready_as_soon_as_it_is_synced_and_hears_every_peer():
    fleet = VirtualFleet(2)
    fleet.put("eu", claim("eu"))
    fleet.boot("us")
    eu = fleet.boot("eu", source=UNSYNCED)
    fleet.run(1)
    assert fleet.answers() == {"SERVFAIL"}
    fleet.set_source(eu, SourceState(synced=True))
    fleet.advance()
    assert fleet.answers() == {"eu"}
    assert fleet.answers(OTHER) == {"NXDOMAIN"}


def test_without_a_peer_it_answers_after_five_seconds_but_denies_no_name():
    fleet = VirtualFleet(2)
    fleet.put("us", claim("us"))
    us = fleet.boot("us")
    fleet.run(4.8)
    assert answer(us) == "SERVFAIL"
    fleet.run(0.4)
    assert (answer(us), answer(us, OTHER)) == ("us", "SERVFAIL")


def test_a_replica_that_knows_nothing_never_becomes_ready():
    fleet = VirtualFleet(1)
    eu = fleet.boot("eu", source=UNSYNCED)
    fleet.run(20)
    assert not eu.state.ready


def test_an_unsynced_restart_withdraws_nothing():
    fleet = VirtualFleet.serving()
    fleet.kill("eu")
    fleet.boot("eu", source=UNSYNCED)
    assert fleet.watch(40) == {"eu"}
    assert fleet["eu"].state.ready
    assert parts_of(fleet["us"].engine).fleet.clusters["eu"].stale


def test_a_new_replica_learns_a_dead_clusters_names_from_a_peer():
    fleet = VirtualFleet.serving()
    fleet.put("eu", claim("eu", OTHER))
    fleet.run(1)
    fleet.lose("eu")
    fleet.run(60)
    fleet.kill("us")
    us = fleet.boot("us")
    assert fleet.watch(6) == {"us"}
    assert OTHER in us.nodes
    assert answer(us, f"absent.{ZONE}") == "NXDOMAIN"


def test_losing_the_api_keeps_the_last_readiness_and_marks_it_stale():
    fleet = VirtualFleet.serving()
    fleet.set_source(fleet["eu"], STALE)
    fleet.set_ready("eu", 0)
    assert fleet.watch(30) == {"eu"}
    engine = fleet["us"].engine
    assert {
        row.name for row in host_row(engine.view, engine.view.decisions[HOST]).sites if row.stale
    } == {"eu"}


def test_a_restart_with_an_unreadable_file_keeps_the_hosts_that_it_may_hold():
    fleet = VirtualFleet.serving()
    fleet.kill("eu")
    fleet.objects["eu"].clear()
    eu = fleet.boot("eu", source=SourceState(synced=True, partial=True))
    assert fleet.watch(30) == {"eu"}
    assert fleet.answers(OTHER) == {"SERVFAIL"}
    fleet.set_source(eu, SourceState(synced=True))
    fleet.advance()
    assert (fleet.answers(), fleet.answers(OTHER)) == ({"us"}, {"NXDOMAIN"})


@pytest.fixture
def restarted():
    """eu's saved state, and its fleet with every replica gone."""
    fleet = VirtualFleet.serving(clusters=2)
    saved = fleet["eu"].engine.view.snapshot()
    fleet.kill("eu")
    fleet.kill("us")
    return fleet, saved


def test_saved_state_is_served_only_after_five_seconds(restarted):
    fleet, saved = restarted
    eu = fleet.boot("eu", source=UNSYNCED, saved=saved)
    fleet.run(4.8)
    assert answer(eu) == "SERVFAIL"
    fleet.run(0.4)
    assert (answer(eu), answer(eu, OTHER)) == ("eu", "SERVFAIL")


def test_saved_state_is_never_sent_to_peers(restarted):
    fleet, saved = restarted
    fleet.boot("eu", source=UNSYNCED, saved=saved)
    us = fleet.boot("us")
    fleet.run(10)
    assert not us.engine.view.cluster("eu").entries


def test_a_live_source_beats_saved_state(restarted):
    fleet, saved = restarted
    fleet.set_ready("eu", 0)
    fleet.boot("eu", saved=saved)
    fleet.boot("us")
    assert fleet.watch(8) == {"us"}


def test_saved_state_expires_after_a_day_however_often_it_is_saved_again(restarted):
    fleet, saved = restarted
    fleet.now += 86400 - 30
    first = fleet.boot("eu", source=UNSYNCED, saved=saved)
    fleet.run(6)
    fleet.stop(first)
    eu = fleet.boot("eu", source=UNSYNCED, saved=first.engine.view.snapshot())
    fleet.run(6)
    assert answer(eu) == "eu"
    fleet.run(20)
    assert answer(eu) == "SERVFAIL"


def test_a_partial_source_waits_for_the_saved_state_that_fills_it_in(restarted):
    fleet, saved = restarted
    fleet.objects["eu"].clear()
    eu = fleet.boot("eu", source=SourceState(synced=True, partial=True), saved=saved)
    fleet.boot("us")
    fleet.run(1)
    assert answer(eu) == "SERVFAIL"
    fleet.run(2)
    assert answer(eu) == "eu"


def test_a_host_deleted_from_a_partial_source_does_not_go_back_to_the_last_whole_report():
    fleet = VirtualFleet.serving()
    fleet.put("eu", claim("eu", OTHER))
    fleet.run(1)
    fleet.kill("eu")
    fleet.set_ready("eu", 0)
    eu = fleet.boot("eu", source=SourceState(synced=True, partial=True))
    fleet.run(2)
    fleet.delete("eu", claim("eu"))
    fleet.delete("eu", claim("eu", OTHER))
    assert (fleet.watch(2), fleet.answers(OTHER)) == ({"us"}, {"SERVFAIL"})
    eu.engine.set_source(SourceState(synced=True))
    assert (fleet.watch(1), fleet.answers(OTHER)) == ({"us"}, {"NXDOMAIN"})


def test_a_replica_that_answers_while_it_lists_its_objects_has_its_own_persisted_hosts():
    fleet = VirtualFleet(2)
    fleet.boot("eu")
    us = fleet.boot("us", source=SourceState())
    us.engine.restore_hosts({"us": lambda: [claim("us")]})
    fleet.run(6)
    assert answer(us) == "us"
