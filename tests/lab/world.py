"""Extends the product's simulator with the failures that only tests need: frozen replicas, skewed
clocks, slow and one-way links, redialling, and probes that time out."""

import math
from collections import deque
from itertools import combinations

from gslbdns.cli.simulate.simulator import SimulatedReplica, Simulator
from gslbdns.model.answer import TableState
from gslbdns.model.probe import Outcome

IDLE_LINK = 3.0
"""A link that delivers no frame for this long is closed, as in the real transport."""
TIMED_OUT = Outcome(False, "timed out", cause="NoReply")


class Member(SimulatedReplica):
    """Also keeps the table that its worker process would build from the engine's updates."""

    def __init__(self, config, boot, world, skew):
        super().__init__(config, boot, lambda: world.now + skew)
        self.skew = skew
        self.started = world.now
        self.frozen = False
        self.due = -math.inf
        """When the engine wants its next step, by the world's clock."""
        self.state = TableState()
        self.nodes = {}
        self.timing_out = set()
        """The probes that got no reply, and fail when they are next due."""


class World(Simulator):
    """`reach` may also return None for no reply, which takes the probe's timeout."""

    def __init__(self, reach, tick, wall):
        super().__init__(reach, tick, wall)
        self.blocked = set()
        """Pairs of tags: frames from the first to the second are held back."""
        self.delays = {}
        """The seconds that frames take, by the same pairs."""
        self._in_flight = {}
        self._delivered_at = {}

    def start(self, config, boot, skew=0.0):
        self.members.append(member := Member(config, boot, self, skew))
        return member

    def stop(self, member):
        self.members.remove(member)
        for pair in [pair for pair in self.links if member in pair]:
            self.disconnect(*pair)

    def cut(self, one, other):
        self.blocked |= {(one, other), (other, one)}

    def wall(self, member):
        return self._wall + member.clock()

    def takes_a_step(self, member):
        """By default all step at every tick, so that tests may give engines input directly."""
        return True

    def may_link(self, one, other):
        return one.tag == other.tag or super().may_link(one, other)

    def connect(self, one, other):
        super().connect(one, other)
        for direction in self.links[one, other]:
            self._in_flight[direction], self._delivered_at[direction] = deque(), self.now
        one.due = other.due = self.now

    def disconnect(self, one, other):
        for direction in self.links[one, other]:
            del self._in_flight[direction], self._delivered_at[direction]
        super().disconnect(one, other)
        one.due = other.due = self.now

    def _run_tick(self, members):
        self._redial()
        super()._run_tick([member for member in members if not member.frozen])

    def _settle(self, members):
        super()._settle(list(filter(self.takes_a_step, members)))

    def _redial(self):
        for pair, directions in list(self.links.items()):
            idle = any(self.now - self._delivered_at[each] > IDLE_LINK for each in directions)
            if idle or not self.may_link(*pair):
                self.disconnect(*pair)
        for one, other in combinations((m for m in self.members if not m.frozen), 2):
            if (one, other) in self.links or not self.may_link(one, other):
                continue
            if self.blocked.isdisjoint({(one.tag, other.tag), (other.tag, one.tag)}):
                self.connect(one, other)

    def _probe(self, member, probe):
        check, timed_out = probe.check, probe in member.timing_out
        outcome = TIMED_OUT if timed_out else self._reach(member.tag, probe)
        if outcome is None:
            member.timing_out.add(probe)
            member.probes[probe] += check.timeout
            return
        member.timing_out.discard(probe)
        rest = max(check.interval - check.timeout, 0) if timed_out else check.interval
        member.probes[probe] = self.now + rest
        if member.engine.probed(probe, outcome, member.clock()):
            member.due = self.now

    def _step(self, member):
        effects = super()._step(member)
        member.due = effects.due - member.skew
        member.timing_out.difference_update(effects.stop, effects.start)
        if effects.table is not None:
            member.state = effects.table.state or member.state
            for name, node in effects.table.nodes.items():
                if node is None:
                    del member.nodes[name]
                else:
                    member.nodes[name] = node
        return effects

    def _frames(self, link, senders):
        tags, queue = (link.sender.tag, link.receiver.tag), self._in_flight[link]
        for frame in super()._frames(link, senders):
            queue.append((self.now + self.delays.get(tags, 0.0), frame))
        if tags not in self.blocked and not link.receiver.frozen:
            while queue and queue[0][0] <= self.now:
                self._delivered_at[link] = self.now
                yield queue.popleft()[1]
