"""Who is answered for an exclusive host, event by event."""

from itertools import product

import pytest
from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.exclusive import assigner
from gslbdns.model.entries import Drain
from gslbdns.model.policy import Policy
from tests.exclusive.fleet import MAJORITY, MANUAL, TIERS, TTL, VotingFleet
from tests.lab.virtual import HOST, ZONE, claim, config_for

DRAIN = Drain("ap", "gslbdns", "upgrade", "eu", operator=True)
FAILURES = {
    "pods": lambda fleet: fleet.set_ready("eu", 0),
    "cluster": lambda fleet: fleet.lose("eu"),
    "partition": lambda fleet: fleet.isolate("eu"),
    "drain": lambda fleet: fleet.put("ap", DRAIN),
    "deletion": lambda fleet: fleet.delete("eu", claim("eu")),
}


def assignment(member):
    return member.engine.view.decisions[HOST].situation.assignment


def voters(member):
    return member.engine.view.elections().voters


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("failure", FAILURES)
def test_a_majority_replaces_the_site_within_ten_seconds_and_the_ttl(failure, seed):
    fleet = VotingFleet(seed=seed)  # The seed decides which replica leads.
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, policy=MAJORITY))
        fleet.boot(tag)
    fleet.until("eu")
    fleet.run(3)
    FAILURES[failure](fleet)
    assert TTL < fleet.until("us", at=("us", "ap")) <= 10 + TTL
    assert (assignment(fleet["us"]).site, assignment(fleet["us"]).epoch) == ("us", 2)


@pytest.mark.parametrize("failure", FAILURES)
def test_with_manual_promotion_no_failure_moves_the_host(failure):
    fleet = VotingFleet.exclusive(MANUAL)
    FAILURES[failure](fleet)
    assert fleet.seen(20) <= {"eu", "SERVFAIL"}
    assert set(fleet.sites().values()) == {"SERVFAIL"}
    fleet.promote("us", "us")
    assert fleet.until("us", at=("us", "ap")) > TTL


def test_the_new_site_stays_after_a_recovery_an_undrain_and_a_restart_of_everything():
    fleet = VotingFleet.exclusive(MAJORITY)
    fleet.put("ap", DRAIN)
    fleet.until("us")
    fleet.delete("ap", DRAIN)
    assert fleet.seen(15) == {"us"}
    for tag in fleet.tags:
        fleet.kill(tag)
    for tag in fleet.tags:
        fleet.boot(tag)
    assert fleet.seen(20) - {"SERVFAIL"} == {"us"}


def test_a_brief_failure_promotes_nobody():
    fleet = VotingFleet.exclusive(MAJORITY)
    fleet.set_ready("eu", 0)
    fleet.run(1)
    fleet.set_ready("eu", 1)
    assert fleet.seen(15) == {"eu"}


def test_with_no_healthy_site_nothing_is_answered_and_the_site_stays_active():
    fleet = VotingFleet.exclusive(MAJORITY)
    for tag in fleet.tags:
        fleet.set_ready(tag, 0)
    assert fleet.seen(15) == {"SERVFAIL"}
    fleet.set_ready("eu", 1)
    assert fleet.until("eu") < 1


def test_losing_a_standby_or_replacing_a_pod_costs_no_answer():
    fleet = VotingFleet.exclusive(MAJORITY)
    for tag in ("us", "ap"):
        fleet.lose(tag)
        assert fleet.seen(8) == {"eu"}
        new = fleet.recover(tag)
        while not new.state.ready:
            fleet.advance()
        assert fleet.seen(3) == {"eu"}


def test_after_a_freeze_health_is_acted_on_only_two_seconds_after_the_links_return():
    fleet = VotingFleet.serving(MAJORITY)
    fleet.run(10)
    before = assignment(fleet["us"])
    for member in fleet.members:
        member.frozen = True
        fleet.isolate(member.tag)
    fleet.put("ap", DRAIN)
    fleet.run(10)
    for member in fleet.members:
        member.frozen = False
    fleet.run(1.5)
    fleet.heal()
    fleet.run(1.75)
    assert assignment(fleet["us"]) == before
    fleet.run(10)
    assert assignment(fleet["us"]).site == "us"


def test_a_freeze_restarts_the_quorums_age_though_reports_arrive_before_the_first_step():
    fleet = VotingFleet.exclusive(MAJORITY)
    ap = fleet["ap"]
    ap.frozen = True
    fleet.run(20)
    for peer in fleet["eu"], fleet["us"]:
        here, there = ap.engine.open_link(peer.tag), peer.engine.open_link("ap")
        there.receive(here.next_frame(), peer.clock())
        for frame in iter(there.next_frame, None):
            here.receive(frame, ap.clock())
    ap.engine.step(ap.clock(), fleet.wall(ap))
    assert ap.engine._elections._leader.quorum_since == ap.clock()


def test_a_frozen_replicas_worker_stops_answering_by_itself():
    fleet = VotingFleet.exclusive(MANUAL)
    fleet["ap"].frozen = True
    assert fleet.until("SERVFAIL", at=["ap"]) <= 4
    assert fleet["ap"].nodes[HOST].answer.pools


def test_two_clusters_are_warned_and_both_stop_when_parted():
    fleet = VotingFleet.exclusive(MAJORITY, clusters=2)
    assert "NoWitness" in [each.reason for each in fleet["eu"].engine.view.decisions[HOST].notices]
    fleet.isolate("eu")
    fleet.until("SERVFAIL")
    assert fleet.seen(20) == {"SERVFAIL"}


def test_a_forced_promotion_stands_when_the_stopped_clusters_return():
    fleet = VotingFleet.exclusive(MANUAL)
    fleet.lose("eu")
    fleet.lose("ap")
    fleet.until("SERVFAIL")
    fleet.promote("us", "us")
    fleet.promote("us", "us", force=True, namespace="shop")
    assert fleet.seen(15) == {"SERVFAIL"}
    fleet.promote("us", "us", force=True)
    assert fleet.until("us") > TTL
    fleet.recover("eu")
    fleet.recover("ap")
    assert fleet.seen(15) - {"SERVFAIL"} == {"us"}
    assert (fleet.sites()["eu"], voters(fleet["eu"])) == ("us", ("ap", "eu", "us"))


def test_a_promotion_applies_once_and_only_from_the_hosts_namespace():
    fleet = VotingFleet.exclusive(MAJORITY)
    fleet.promote("us", "ap", namespace="another")
    assert fleet.seen(10) == {"eu"}
    fleet.promote("us", "ap", namespace="shop")
    fleet.until("ap")
    fleet.set_ready("ap", 0)
    fleet.until("eu")
    fleet.set_ready("ap", 1)
    assert fleet.seen(10) == {"eu"}


def test_a_voter_that_lost_its_store_counts_only_once_a_majority_has_admitted_it():
    fleet = VotingFleet.exclusive(MAJORITY)
    fleet.isolate("eu")
    fleet.kill("ap")
    del fleet.votes["ap"]
    fleet.boot("ap")
    assert fleet.seen(20) <= {"eu", "SERVFAIL"}
    assert set(fleet.sites().values()) == {"SERVFAIL"}
    fleet.heal()
    fleet.until("eu")
    fleet.run(3)
    fleet.lose("eu")
    fleet.until("us")


def test_new_clusters_cannot_outvote_the_old_one_that_they_do_not_hear():
    fleet = VotingFleet(3)
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, policy=MAJORITY))
    fleet.set_peers("eu", ["eu"])
    fleet.boot("eu")
    fleet.until("eu")
    fleet.boot("us")
    fleet.boot("ap")
    assert fleet.seen(30) == {"eu", "SERVFAIL"}
    fleet.set_peers("eu", fleet.tags)
    fleet.until("eu")
    fleet.run(3)
    assert voters(fleet["us"]) == ("ap", "eu", "us")


def test_a_cluster_stops_voting_once_most_voters_no_longer_list_it():
    fleet = VotingFleet.exclusive(MAJORITY, clusters=4)
    for tag, expected in (("eu", 4), ("us", 4), ("ap", 3)):
        fleet.set_peers(tag, fleet.tags[:3])
        fleet.run(6)
        assert len(voters(fleet["eu"])) == expected
    assert fleet.sites() == {"eu": "eu", "us": "eu", "ap": "eu", "sa": "SERVFAIL"}


def test_a_lowered_ttl_does_not_shorten_the_wait_for_answers_already_given():
    fleet = VotingFleet.exclusive(replace(MANUAL, ttl=20))
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, policy=MANUAL))
    fleet.run(1)
    fleet.promote("us", "us")
    assert fleet.until("us") > 20


def test_a_host_that_turns_exclusive_keeps_the_site_that_it_has():
    fleet = VotingFleet()
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, ready=int(tag != "eu")))
        fleet.boot(tag)
    fleet.until("us")
    fleet.run(1)
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, policy=MANUAL, ready=int(tag != "eu")))
    fleet.run(0.5)
    fleet.set_ready("eu", 1)
    assert fleet.seen(15) <= {"us", "SERVFAIL"}
    assert set(fleet.sites().values()) == {"us"}


def test_a_primary_that_gets_the_gslb_last_is_still_the_first_active_site():
    fleet = VotingFleet()
    for tag in fleet.tags:
        fleet.boot(tag)
    fleet.put("us", claim("us", policy=MAJORITY))
    assert fleet.seen(20) == {"SERVFAIL"}
    fleet.put("eu", claim("eu", policy=MAJORITY))
    assert fleet.until("eu") < 2


def test_exclusive_binds_until_every_cluster_has_dropped_it():
    fleet = VotingFleet.exclusive(MANUAL)
    fleet.promote("us", "us")
    fleet.until("us")
    ordinary = Policy("failover", TTL, tiers=TIERS)
    fleet.put("eu", claim("eu", policy=ordinary))
    fleet.put("ap", claim("ap", policy=ordinary))
    assert fleet.seen(10) == {"us"}
    fleet.put("us", claim("us", policy=ordinary))
    fleet.until("eu")
    fleet.run(2)
    assert not any(member.engine.step(member.clock(), 0).vote_is_due for member in fleet.members)


def test_a_deleted_and_recreated_gslb_keeps_its_site():
    fleet = VotingFleet.exclusive(MANUAL)
    fleet.promote("us", "us")
    fleet.until("us")
    for tag in fleet.tags:
        fleet.delete(tag, claim(tag))
    fleet.run(30)
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, policy=MANUAL))
    assert fleet.seen(10) == {"us"}


def test_a_host_past_the_limit_takes_no_others_place(monkeypatch):
    monkeypatch.setattr(assigner, "MAX_HOSTS", 1)
    fleet, late = VotingFleet.exclusive(MANUAL), f"a.{ZONE}"
    fleet.put("eu", claim("eu", late, MANUAL))
    assert (fleet.seen(5), fleet.seen(5, late)) == ({"eu"}, {"SERVFAIL"})


def test_a_fleet_with_no_exclusive_host_touches_no_store():
    fleet = VotingFleet()
    for tag in fleet.tags:
        fleet.put(tag, claim(tag))
        fleet.boot(tag)
    fleet.until("eu")
    fleet.run(5)
    assert fleet.votes == {}


OTHER, OLD, NEW = f"other.{ZONE}", "2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"


def with_a_rival(policy, *, valid):
    """Another namespace has a newer claim in ap."""
    fleet = VotingFleet()
    fleet.put("ap", claim("ap", namespace="rival", created=NEW, valid=valid))
    for tag in ("eu", "us"):
        fleet.put(tag, claim(tag, policy=policy, created=OLD))
    for tag in fleet.tags:
        fleet.boot(tag)
    fleet.until("eu")
    return fleet


def test_another_namespace_cannot_promote_while_the_owners_gslbs_have_a_mistake():
    fleet = with_a_rival(MANUAL, valid=True)
    fleet.promote("ap", "ap", namespace="rival")
    for tag in ("eu", "us"):
        fleet.put(tag, claim(tag, policy=MANUAL, created=OLD, valid=False))
    assert fleet.seen(15) == {"eu"}


def test_another_namespaces_mistake_keeps_no_host_exclusive():
    fleet = with_a_rival(MANUAL, valid=False)
    for tag in ("eu", "us"):
        fleet.put(tag, claim(tag, created=OLD))
    fleet.run(1)
    assert "StillExclusive" in str(fleet["eu"].engine.view.decisions[HOST].notices)
    fleet.run(6)
    assert assignment(fleet["eu"]) is None


def test_a_forced_promotion_lowers_no_epoch_and_returns_no_other_host_to_an_old_site():
    fleet = VotingFleet.exclusive(MAJORITY)
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, OTHER, MANUAL))
    fleet.until("eu", OTHER)
    fleet.isolate("eu")
    fleet.promote("us", "us", OTHER)
    for host in (HOST, OTHER):
        fleet.until("us", host, at=("us", "ap"))
    fleet.kill("us")
    fleet.kill("ap")
    fleet.promote("eu", "eu", force=True)
    fleet.until("eu")
    assert assignment(fleet["eu"]).epoch > 2
    assert fleet.seen(15, OTHER) == {"SERVFAIL"}
    fleet.promote("eu", "eu", OTHER)
    fleet.until("eu", OTHER)


def test_of_two_forced_promotions_the_later_stands():
    fleet = VotingFleet.exclusive(MANUAL)
    epochs = []
    for tag in ("eu", "us"):
        for each in fleet.tags:
            fleet.kill(each)
        fleet.boot(tag)
        fleet.run(15)
        fleet.promote(tag, tag, force=True)
        fleet.until(tag)
        epochs.append(assignment(fleet[tag]).epoch)
    fleet.boot("ap")
    fleet.boot("eu")
    assert fleet.seen(15) - {"SERVFAIL"} == {"us"}
    assert epochs[0] < epochs[1]


def test_a_cluster_that_lacks_the_zone_does_not_lead():
    others = ZoneConfig("b.example.com"), ZoneConfig("c.example.com")
    fleet = VotingFleet()
    for tag in fleet.tags:
        fleet.boot(tag)
    fleet["ap"].engine.configure(config_for("ap", fleet.tags, zones=others))
    fleet.put("eu", claim("eu", policy=MAJORITY))
    assert fleet.until("eu", at=("eu", "us")) < 10


def test_a_voter_that_cannot_reach_its_store_is_named_and_can_be_overruled():
    fleet = VotingFleet.exclusive(MANUAL)
    fleet.lose("eu")
    fleet.without_store.add(fleet["ap"])
    fleet.run(10)
    assert fleet["us"].engine.view.elections().unheard == ("ap", "eu")
    fleet.promote("us", "us", force=True)
    fleet.until("us")


def test_stores_that_are_replaced_one_after_another_are_each_admitted():
    fleet = VotingFleet.exclusive(MAJORITY)
    for tag in ("us", "ap"):
        fleet.kill(tag)
        del fleet.votes[tag]
        fleet.boot(tag)
        fleet.run(6)
    assert fleet.seen(5) == {"eu"}


def test_the_ttl_from_before_a_host_was_exclusive_is_waited_out():
    fleet = VotingFleet.serving(Policy("failover", 25, tiers=TIERS))
    for tag in fleet.tags:
        fleet.put(tag, claim(tag, policy=MANUAL))
    fleet.run(3)
    fleet.promote("us", "us")
    assert fleet.until("us", within=40) > 25


def test_an_assignment_that_outlasts_a_restart_ends_before_another_host_needs_the_voters():
    fleet = VotingFleet.exclusive(MANUAL)
    for tag in fleet.tags:
        fleet.kill(tag)
        fleet.put(tag, claim(tag))
    for tag in fleet.tags:
        fleet.boot(tag)
    fleet.run(15)
    assert [record.accepted.hosts for record in fleet.votes.values()] == [(), (), ()]


def test_a_sibling_that_cannot_read_the_store_grants_no_lease_for_the_old_site():
    fleet = VotingFleet.exclusive(MANUAL)
    sibling = fleet.boot("ap")
    fleet.run(3)
    side = {sibling, fleet["eu"]}
    fleet.apart |= set(map(frozenset, product(side, set(fleet.members) - side)))
    fleet.without_store.add(sibling)
    fleet.promote("us", "us")
    fleet.until("us", at=["us"])
    assert {fleet.site_at(member) for member in side} == {"SERVFAIL"}
