"""Real engines, joined by make-believe links and probes, on a clock that is stepped."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations

from gslbdns.config.schema import Config
from gslbdns.engine.engine import Engine, LinkEnd
from gslbdns.model.answer import Node, TableState
from gslbdns.model.probe import Outcome, Probe

IDLE_LINK = 3.0
"""A link that has brought nothing for this long is closed, as the transport does."""

_TIMED_OUT = Outcome(False, "timed out", cause="NoReply")

Reach = Callable[[str, Probe], Outcome | None]
"""What a cluster's probe finds. None is no reply, which takes the probe's timeout."""


@dataclass(eq=False)
class Member:
    """A replica, and the table that its answering process would hold."""

    tag: str
    engine: Engine
    started: float
    skew: float = 0.0
    """Added to both of its clocks."""
    frozen: bool = False
    due: float = -math.inf
    """When its engine wants the next step, by the world's clock."""
    state: TableState = field(default_factory=TableState)
    nodes: dict[str, Node] = field(default_factory=dict)
    probes: dict[Probe, tuple[float, bool]] = field(default_factory=dict)
    """When each is next due, and whether that is a try timing out."""


@dataclass(eq=False)
class _Direction:
    sender: Member
    receiver: Member
    out: LinkEnd
    into: LinkEnd
    delivered_at: float
    frames: deque[tuple[float, bytes]] = field(default_factory=deque)


class World:
    def __init__(self, reach: Reach, *, tick: float = 0.1, wall: float = 0.0) -> None:
        self.now = 0.0
        self.members: list[Member] = []
        self.blocked: set[tuple[str, str]] = set()
        """From one tag to another, nothing gets through."""
        self.delays: dict[tuple[str, str], float] = {}
        self._reach = reach
        self._tick = tick
        self._wall = wall
        self._wires: dict[tuple[Member, Member], tuple[_Direction, _Direction]] = {}

    def start(self, config: Config, boot: str, skew: float = 0.0) -> Member:
        member = Member(config.cluster, Engine(config, boot, self.now + skew), self.now, skew)
        self.members.append(member)
        return member

    def stop(self, member: Member) -> None:
        self.members.remove(member)
        for pair in [pair for pair in self._wires if member in pair]:
            self._close(pair)

    def cut(self, one: str, other: str) -> None:
        self.blocked |= {(one, other), (other, one)}

    def wall(self, member: Member) -> float:
        return self._wall + self.now + member.skew

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self._tick)):
            self.advance()

    def advance(self) -> None:
        self.now += self._tick
        self._dial()
        running = [member for member in self.members if not member.frozen]
        for member in running:
            self._probe(member)
        waiting = list(filter(self.takes_a_step, running))
        while True:
            for member in waiting:
                self._step(member)
            woken = self._exchange(set(waiting))
            if not (waiting := [member for member in running if member in woken]):
                return

    def takes_a_step(self, member: Member) -> bool:
        """At this tick. By default all do, so that callers may give engines input directly."""
        return True

    def may_link(self, one: Member, other: Member) -> bool:
        return one.tag == other.tag or (
            other.tag in one.engine.view.config.peers and one.tag in other.engine.view.config.peers
        )

    def _step(self, member: Member) -> None:
        while True:
            effects = member.engine.step(self.now + member.skew, self.wall(member))
            if effects.table is not None:
                member.state = effects.table.state or member.state
                for name, node in effects.table.nodes.items():
                    if node is None:
                        del member.nodes[name]
                    else:
                        member.nodes[name] = node
            for probe in effects.stop:
                del member.probes[probe]
            member.probes.update((p, (self.now + p.delay, False)) for p in effects.start)
            if not effects.busy:
                member.due = effects.due - member.skew
                return

    def _probe(self, member: Member) -> None:
        for probe, (due, timing_out) in member.probes.items():
            if due > self.now:
                continue
            check = probe.check
            outcome = _TIMED_OUT if timing_out else self._reach(member.tag, probe)
            if outcome is None:
                member.probes[probe] = due + check.timeout, True
            else:
                rest = max(check.interval - check.timeout, 0) if timing_out else check.interval
                member.probes[probe] = self.now + rest, False
                if member.engine.probed(probe, outcome, self.now + member.skew):
                    member.due = self.now

    def _dial(self) -> None:
        for pair, directions in list(self._wires.items()):
            idle = any(self.now - way.delivered_at > IDLE_LINK for way in directions)
            if idle or not self.may_link(*pair):
                self._close(pair)
        for one, other in combinations((m for m in self.members if not m.frozen), 2):
            if (one, other) in self._wires or not self.may_link(one, other):
                continue
            if self.blocked.isdisjoint({(one.tag, other.tag), (other.tag, one.tag)}):
                here, there = one.engine.open_link(other.tag), other.engine.open_link(one.tag)
                self._wires[one, other] = (
                    _Direction(one, other, here, there, self.now),
                    _Direction(other, one, there, here, self.now),
                )
                one.due = other.due = self.now

    def _close(self, pair: tuple[Member, Member]) -> None:
        for way in self._wires.pop(pair):
            way.sender.engine.close_link(way.out)
            way.sender.due = self.now

    def _exchange(self, senders: set[Member]) -> set[Member]:
        """Carry frames until none is due. Returns who then asks for a step."""
        woken: set[Member] = set()
        ways = [way for directions in self._wires.values() for way in directions]
        while True:
            receivers = set()
            for way in (way for way in ways if way.frames or way.sender in senders):
                tags, receiver = (way.sender.tag, way.receiver.tag), way.receiver
                if way.sender in senders:
                    while (frame := way.out.next_frame()) is not None:
                        way.frames.append((self.now + self.delays.get(tags, 0.0), frame))
                if tags in self.blocked or receiver.frozen:
                    continue
                while way.frames and way.frames[0][0] <= self.now:
                    way.delivered_at = self.now
                    receivers.add(receiver)
                    frame = way.frames.popleft()[1]
                    if way.into.receive(frame, self.now + receiver.skew):
                        woken.add(receiver)
            if not (senders := receivers):
                return woken
