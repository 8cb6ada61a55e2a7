"""Two installations with one tag."""

import pytest
from msgspec.structs import replace

from gslbdns.fleet import incumbents
from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.entries import Drain, Lift
from gslbdns.model.objects import SourceState
from tests.lab.virtual import SYNCED, WALL, VirtualFleet, answer, claim

CLONE = "192.0.2.99"


def start(fleet, tag, installation, *, addresses=None, boot=None):
    member = fleet.boot(tag, source=SourceState(), boot=boot)
    member.engine.identify(installation)
    own = claim(tag, addresses=addresses)
    member.engine.publish({own.key: own})
    member.engine.set_source(SYNCED)
    return member


def cloned(real="real", clone="clone"):
    fleet = VirtualFleet(2)
    start(fleet, "eu", real, boot="z")
    start(fleet, "us", "us")
    fleet.run(3)
    return fleet, start(fleet, "eu", clone, addresses=(CLONE,), boot="0")


@pytest.fixture
def hour(monkeypatch):
    """Shortens the time after which an incumbent is replaced."""
    monkeypatch.setattr(incumbents, "REPLACE_AFTER_SECONDS", 60)
    return 60


def duplicates(member):
    return [each[:3] for each in member.engine.view.status().duplicates]


def test_the_first_installation_counts_through_every_roll_and_both_are_named():
    fleet, clone = cloned()
    assert fleet.watch(5) == {"eu"}
    for tag, installation in (("eu", "real"), ("us", "us"), ("eu", "real")):
        old = next(member for member in fleet.replicas(tag) if member is not clone)
        fleet.stop(old)
        start(fleet, tag, installation)
        assert fleet.watch(20) == {"eu"}
    assert all(duplicates(member) == [("eu", "real", "clone")] for member in fleet.members)
    fleet.stop(clone)
    fleet.run(5)
    assert duplicates(fleet["us"]) == []


def test_a_rebuilt_cluster_counts_once_the_first_is_lost_and_succeeds_it_after_an_hour(hour):
    fleet, _ = cloned()
    fleet.stop(fleet["eu"])
    fleet.run(5)
    assert fleet.answers() == {CLONE}
    returned = start(fleet, "eu", "real")
    fleet.run(1)
    assert fleet.answers() == {"eu"}
    fleet.stop(returned)
    fleet.run(5)
    fleet.run(hour + 5)
    start(fleet, "eu", "real")
    assert fleet.watch(10) == {CLONE}


def test_a_replica_that_was_frozen_for_the_hour_does_not_make_a_clone_the_incumbent(hour):
    fleet, _ = cloned()
    awake = start(fleet, "us", "us")
    fleet.stop(fleet["eu"])
    fleet.run(10)
    fleet["us"].frozen = True
    start(fleet, "eu", "real")
    fleet.run(hour + 5)
    fleet["us"].frozen = False
    fleet.delays["eu", "us"] = fleet.delays["us", "eu"] = fleet.delays["us", "us"] = 0.1
    fleet.run(5)
    assert (answer(awake), fleet.answers()) == ("eu", {"eu"})


@pytest.mark.parametrize("away", [6, 60])
def test_an_incumbent_that_returns_unsynced_counts_however_long_it_was_away(away):
    fleet, _ = cloned()
    fleet.stop(fleet["eu"])
    fleet.run(away)
    assert (fleet.answers(), duplicates(fleet["us"])) == ({CLONE}, [])
    fleet.boot("eu", source=SourceState()).engine.identify("real")
    fleet.run(2)
    assert duplicates(fleet["us"]) == [("eu", "real", "clone")]
    assert answer(fleet["us"]) != CLONE


def test_a_clones_drain_counts_nowhere_else_even_after_it_has_gone():
    fleet, clone = cloned()
    drain = Drain("eu", "gslbdns", "old", "eu", operator=True)
    clone.engine.publish({drain.key: drain})
    fleet.run(5)
    fleet.stop(clone)
    assert fleet.watch(20) == {"eu"}


def test_with_no_identity_the_longer_running_counts_and_a_lasting_difference_is_the_fault():
    fleet, _ = cloned(real="", clone="")
    assert fleet.watch(5) == {"eu"}
    assert duplicates(fleet["us"]) == []
    assert fleet.watch(15) == {"eu"}
    assert duplicates(fleet["us"]) == [("eu", "z", "0")]


def test_siblings_whose_pods_keep_changing_are_no_duplicates():
    fleet = VirtualFleet.serving(clusters=2)
    fleet.boot("eu")
    for turn in range(30):
        fleet.set_ready("eu", turn % 3)
        fleet.run(1)
        assert duplicates(fleet["us"]) == []


def test_a_clone_learns_the_last_report_of_an_original_that_is_still_listing():
    fleet, clone = cloned()
    fleet.stop(clone)
    fleet.stop(fleet["eu"])
    listing = fleet.boot("eu", source=SourceState())
    listing.engine.identify("real")
    fleet.run(6)
    start(fleet, "eu", "clone", addresses=(CLONE,))
    fleet.run(6)
    assert fleet.answers() == {"eu"}


@pytest.mark.parametrize("original_has_one", [False, True])
@pytest.mark.parametrize("restored_at_start", [False, True])
def test_the_original_undoes_a_drain_that_a_clone_began(restored_at_start, original_has_one):
    fleet, clone = cloned()
    own = Drain("eu", "gslbdns", "old", "eu", operator=True, uid="own")
    objects = {own.key: own} if original_has_one else {}
    fleet["eu"].engine.publish(objects)
    fleet.run(0 if restored_at_start else 3)
    clone.engine.publish({own.key: replace(own, uid="restored")})
    fleet.run(3)
    fleet.stop(fleet["eu"])
    fleet.run(11)
    assert fleet.answers() == {"us"}
    fleet.stop(clone)
    start(fleet, "eu", "real").engine.publish(objects)
    if original_has_one:
        assert fleet.watch(8) == {"us"}
        assert fleet["us"].engine.view.drains[own.key].uid == "own"
    else:
        fleet.run(1)
        assert fleet.answers() == {"eu"}


OWN = Drain("eu", "gslbdns", "old", "eu", operator=True, uid="own")
RESTORED = replace(OWN, uid="restored")


def put(fleet, member, drain):
    member.engine.publish({OWN.key: drain})
    fleet.run(3)


def lift(fleet):
    fleet.put("us", Lift("gslbdns", "undo", (fleet["us"].engine.view.drains[OWN.key].id,), True))
    fleet.run(3)


def lose_the_original(fleet):
    fleet.stop(fleet["eu"])
    fleet.run(11)


def bring_back_the_original(fleet, clone, drain):
    fleet.stop(clone)
    original = start(fleet, "eu", "real")
    put(fleet, original, drain)
    return original


@pytest.mark.parametrize(
    "copies", [[RESTORED, None], [OWN, None], [replace(RESTORED, expires=WALL - 100)]]
)
def test_the_originals_drain_outlives_a_clones_copy_that_has_ended(copies):
    fleet, clone = cloned()
    put(fleet, fleet["eu"], OWN)
    lose_the_original(fleet)
    for copy in copies:
        put(fleet, clone, copy)
    assert fleet.answers() == {CLONE}
    bring_back_the_original(fleet, clone, OWN)
    assert fleet.watch(12) == {"us"}


@pytest.mark.parametrize("lifted_first", [True, False])
def test_a_lifted_drain_stays_lifted_after_a_clone_was_active(lifted_first):
    fleet, clone = cloned()
    put(fleet, fleet["eu"], OWN)
    if lifted_first:
        lift(fleet)
    put(fleet, clone, RESTORED)
    lose_the_original(fleet)
    assert fleet.answers() == {"us"}
    if not lifted_first:
        lift(fleet)
    bring_back_the_original(fleet, clone, OWN)
    assert fleet.watch(12) == {"eu"}


def test_a_deleted_drain_stays_ended_after_a_clone_was_active():
    fleet, clone = cloned()
    for drain in (OWN, None):
        put(fleet, fleet["eu"], drain)
    put(fleet, clone, RESTORED)
    lose_the_original(fleet)
    bring_back_the_original(fleet, clone, OWN)
    assert fleet.watch(12) == {"eu"}


@pytest.mark.parametrize(("lifted", "expected"), [(False, "us"), (True, "eu")])
def test_a_clone_that_has_the_ledger_but_not_the_object_changes_no_drain(lifted, expected):
    fleet, first_clone = cloned()
    fleet.stop(first_clone)
    put(fleet, fleet["eu"], OWN)
    backup = fleet["eu"].engine.view.ledger_snapshot()
    clone = start(fleet, "eu", "clone", addresses=(CLONE,))
    clone.engine.restore_ledger(backup.ledger, backup.drain_objects, backup.incumbents)
    fleet.run(8)
    if lifted:
        lift(fleet)
    lose_the_original(fleet)
    bring_back_the_original(fleet, clone, OWN)
    assert fleet.watch(12) == {expected}


def test_the_original_undoes_the_drain_of_a_clone_that_restarted_before_it_heard_a_peer():
    fleet, clone = cloned()
    fleet.stop(clone)
    lose_the_original(fleet)
    fleet.cut("eu", "us")
    clone = start(fleet, "eu", "clone", addresses=(CLONE,))
    put(fleet, clone, RESTORED)
    fleet.run(4)
    stored = clone.engine.view.ledger_snapshot()
    fleet.stop(clone)
    clone = start(fleet, "eu", "clone", addresses=(CLONE,))
    clone.engine.restore_ledger(stored.ledger, stored.drain_objects, stored.incumbents)
    fleet.heal()
    put(fleet, clone, RESTORED)
    assert fleet.answers() == {"us"}
    bring_back_the_original(fleet, clone, None)
    assert fleet.watch(12) == {"eu"}


@pytest.mark.parametrize(("own", "expected"), [(OWN, "us"), (None, "eu")])
def test_the_original_undoes_two_clones_in_turn(own, expected):
    fleet, clone = cloned()
    put(fleet, fleet["eu"], own)
    lose_the_original(fleet)
    put(fleet, clone, RESTORED)
    fleet.stop(clone)
    fleet.run(5)
    clone = start(fleet, "eu", "second", addresses=(CLONE,))
    put(fleet, clone, replace(OWN, uid="restored again"))
    bring_back_the_original(fleet, clone, own)
    assert fleet.watch(12) == {expected}
    assert fleet["us"].engine.view.drains[OWN.key].uid == (own.uid if own else "")


def test_a_lift_stands_when_the_clones_copy_is_then_deleted():
    fleet, clone = cloned()
    put(fleet, fleet["eu"], OWN)
    lose_the_original(fleet)
    put(fleet, clone, RESTORED)
    lift(fleet)
    put(fleet, clone, None)
    bring_back_the_original(fleet, clone, OWN)
    assert fleet.watch(12) == {"eu"}


@pytest.mark.parametrize("last_copy", [RESTORED, None])
def test_the_original_undoes_the_drain_of_a_clone_that_read_its_uid_late(last_copy):
    fleet, clone = cloned()
    fleet.stop(clone)
    lose_the_original(fleet)
    clone = start(fleet, "eu", "", addresses=(CLONE,))
    put(fleet, clone, RESTORED)
    clone.engine.identify("clone")
    put(fleet, clone, last_copy)
    bring_back_the_original(fleet, clone, None)
    assert fleet.watch(12) == {"eu"}


@pytest.mark.parametrize(
    ("lifted", "copies", "expected"), [(False, [OWN, None], "us"), (True, [RESTORED], "eu")]
)
def test_a_clone_that_read_its_uid_late_leaves_the_originals_drain_as_it_was(
    lifted, copies, expected
):
    fleet, clone = cloned()
    fleet.stop(clone)
    put(fleet, fleet["eu"], OWN)
    if lifted:
        lift(fleet)
    lose_the_original(fleet)
    clone = start(fleet, "eu", "", addresses=(CLONE,))
    fleet.run(5)
    for copy in copies:
        put(fleet, clone, copy)
    fleet.run(6)
    clone.engine.identify("clone")
    fleet.run(6)
    bring_back_the_original(fleet, clone, OWN)
    assert fleet.watch(12) == {expected}


@pytest.mark.parametrize("reads_its_uid", [True, False])
@pytest.mark.parametrize(
    ("own", "copies", "expected"),
    [
        (None, [RESTORED], "eu"),
        (OWN, [RESTORED, None], "us"),
        (OWN, [replace(RESTORED, expires=WALL - 100)], "us"),
    ],
)
def test_a_clone_without_a_uid_changes_no_drain_while_the_original_is_heard(
    own, copies, expected, reads_its_uid
):
    fleet, clone = cloned()
    fleet.stop(clone)
    put(fleet, fleet["eu"], own)
    clone = start(fleet, "eu", "", addresses=(CLONE,))
    for copy in copies:
        put(fleet, clone, copy)
        fleet.run(6)
    if reads_its_uid:
        clone.engine.identify("clone")
        fleet.run(6)
    fleet.stop(clone)
    assert fleet.watch(30) == {expected}


@pytest.mark.parametrize("clone_stays", [True, False])
def test_a_drain_from_a_sibling_without_a_uid_counts_once_the_other_replica_is_lost(clone_stays):
    fleet, clone = cloned()
    identified = next(member for member in fleet.replicas("eu") if member is not clone)
    if not clone_stays:
        fleet.stop(clone)
    put(fleet, start(fleet, "eu", ""), OWN)
    fleet.stop(identified)
    fleet.run(5)
    assert fleet.watch(20) == {"us"}


@pytest.mark.parametrize("flaw", ["stale", "partial"])
def test_a_drain_from_a_sibling_without_a_uid_counts_if_the_other_replica_cannot_see_it(flaw):
    fleet, clone = cloned()
    fleet.stop(clone)
    fleet["eu"].engine.set_source(replace(SYNCED, **{flaw: True}))
    put(fleet, start(fleet, "eu", ""), OWN)
    assert fleet.watch(20) == {"us"}


def test_a_tag_undoes_nothing_of_another_that_once_shared_its_cluster():
    fleet = VirtualFleet(2)
    for tag in fleet.tags:
        start(fleet, tag, "shared")
    fleet.run(3)
    put(fleet, fleet["eu"], OWN)
    lose_the_original(fleet)
    moved = start(fleet, "eu", "its own")
    for drain in (RESTORED, None):
        put(fleet, moved, drain)
    assert fleet.watch(12) == {"eu"}


def test_an_installation_that_has_been_succeeded_undoes_nothing(hour):
    fleet, rebuilt = cloned()
    lose_the_original(fleet)
    put(fleet, rebuilt, RESTORED)
    fleet.run(hour + 5)
    bring_back_the_original(fleet, rebuilt, None)
    assert fleet.watch(12) == {"us"}


def test_a_drain_can_displace_only_one_version_of_itself():
    displacing = replace(RESTORED, displaced=OWN)
    assert decode_entry(encode(displacing)) == displacing
    for wrong in (replace(OWN, name="other"), displacing):
        assert decode_entry(encode(replace(RESTORED, displaced=wrong))) is None


def test_a_rebuilt_clusters_drain_counts_from_its_start():
    fleet = VirtualFleet(2)
    for tag in fleet.tags:
        start(fleet, tag, tag)
    fleet.run(3)
    fleet.lose("eu")
    fleet.run(5)
    drain = Drain("eu", "gslbdns", "new", "eu", operator=True)
    start(fleet, "eu", "rebuilt").engine.publish({drain.key: drain})
    assert fleet.watch(12) == {"us"}
