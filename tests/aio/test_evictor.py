"""A connection is named by its source's letter and a number."""

from gslbdns.aio.evictor import Evictor


def add(evictor, names):
    return [evicted for name in names.split() for evicted in evictor.add(name, name[0])]


def test_the_source_with_the_most_connections_loses_its_oldest():
    evictor = Evictor(3)
    assert add(evictor, "a1 b1 b2") == []
    assert add(evictor, "b3 c1") == ["b1", "b2"]
    assert list(evictor) == ["a1", "b3", "c1"]


def test_among_equal_sources_the_oldest_connection_goes():
    evictor = Evictor(2)
    add(evictor, "a1 b1")
    assert add(evictor, "a1") == []
    assert add(evictor, "c1 d1") == ["b1", "a1"]


def test_a_discarded_connection_leaves_room_and_does_not_count_against_its_source():
    evictor = Evictor(3)
    add(evictor, "a1 a2 a3")
    for name in ("a1", "a2", "a2", "z1"):
        evictor.discard(name)
    assert add(evictor, "b1 b2 c1") == ["b1"]


def test_connections_may_be_discarded_during_iteration():
    evictor = Evictor(3)
    add(evictor, "a1 a2 b1")
    for name in evictor:
        evictor.discard(name)
    assert list(evictor) == []


def test_a_lowered_limit_is_met_at_the_next_connection():
    evictor = Evictor(4)
    add(evictor, "a1 b1 b2 b3")
    evictor.limit = 2
    assert add(evictor, "c1") == ["b1", "b2", "a1"]


def test_by_idle_time_the_source_with_the_most_in_all_loses_its_idlest():
    active_at = {"a1": 99, "a2": 98, "a3": 99, "b1": 90}

    def evicted_at(now):
        evictor = Evictor(4, active_at=active_at.get, clock=lambda: now)
        return add(evictor, "a1 a2 a3 b1 c1")

    assert (evicted_at(100), evicted_at(110)) == (["b1"], ["a2"])
