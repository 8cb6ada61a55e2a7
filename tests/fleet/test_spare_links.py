"""Two replicas that have dialled each other have two links, and need only one."""

from collections import Counter

import pytest
from msgspec.structs import replace

from gslbdns.engine.engine import Engine
from gslbdns.fleet.transport.link import SILENCE_SECONDS
from gslbdns.model.report import Head
from tests.lab.virtual import SYNCED, WALL, config_for, parts_of

TICK = 1 / 32


class Pair:
    def __init__(self, lost_after, tags=("eu", "us")):
        self._tags = tags
        self.now, self.stalled = 0.0, None
        self.eu, self.us = (self._engine(tag, lost_after) for tag in ("eu", "us"))
        self.links = [(self.eu.open_link("us"), self.us.open_link("eu")) for _ in range(2)]

    def _engine(self, tag, lost_after):
        config = config_for(tag, self._tags)
        config = replace(config, fleet=replace(config.fleet, lost_after_seconds=lost_after))
        engine = Engine(config, tag, 0.0)
        engine.set_source(SYNCED)
        return engine

    def run(self, seconds):
        """Returns how many frames eu has sent over each link, and how us has regarded it."""
        frames, contacts = Counter(), set()
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            for engine in (self.eu, self.us):
                engine.step(self.now, WALL + self.now)
            contacts.add(self.us.view.cluster("eu").contact)
            for number, (here, there) in enumerate(self.links):
                while number != self.stalled and (frame := here.next_frame()):
                    frames[number] += 1
                    there.receive(frame, self.now)
                while number != self.stalled and (frame := there.next_frame()):
                    here.receive(frame, self.now)
        return frames, contacts


def test_one_link_carries_every_heartbeat_and_the_other_enough_to_stay_open():
    pair = Pair(4)
    pair.run(5)
    frames, _ = pair.run(30)
    assert sorted(frames.values()) == [20, 60]
    assert 30 / min(frames.values()) <= SILENCE_SECONDS / 2


@pytest.mark.parametrize("phase", range(6))
@pytest.mark.parametrize("lost_after", [1, 4])
def test_the_spare_link_takes_over_before_the_cluster_is_lost(lost_after, phase):
    pair = Pair(lost_after)
    pair.run(5)
    [(pair.stalled, _)] = pair.run(5 + phase * lost_after / 16)[0].most_common(1)
    assert "lost" not in pair.run(5)[1]
    frames, contacts = pair.run(lost_after)
    assert (frames.total(), contacts) == (8, {"heard"})


def test_no_link_is_spare_beside_one_that_relays():
    pair = Pair(4, ("eu", "us", "ap"))
    parts_of(pair.eu).fleet.apply_changes(Head("ap", "ap", 1, 1, synced=True), 0, {})
    pair.run(5)
    assert "ap" in {origin.cluster for origin in parts_of(pair.us).mesh.routes}
    assert sorted(pair.run(3)[0].values()) == [6, 6]
