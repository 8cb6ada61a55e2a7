"""Runs real engines on a virtual clock, with in-memory links and assumed probe outcomes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from gslbdns.config.schema import Config
from gslbdns.engine.effects import Effects
from gslbdns.engine.engine import Engine, LinkEnd
from gslbdns.model.exclusive import VoterRecord
from gslbdns.model.probe import Outcome, Probe


class SimulatedReplica:
    def __init__(self, config: Config, boot: str, clock: Callable[[], float]) -> None:
        self.tag = config.cluster
        self.clock = clock
        self.engine = Engine(config, boot, clock())
        self.engine.enable_voting()
        self.probes: dict[Probe, float] = {}
        """When each running probe is next due, by the simulator's clock."""


@dataclass(eq=False)
class LinkDirection:
    sender: SimulatedReplica
    receiver: SimulatedReplica
    sending_end: LinkEnd
    receiving_end: LinkEnd


class Simulator:
    """`reach(tag, probe)` gives the outcome of a probe that the cluster `tag` sends."""

    def __init__(self, reach: Callable[[str, Probe], Outcome], tick: float, wall: float) -> None:
        self.now = 0.0
        self.members: list[SimulatedReplica] = []
        self.links: dict[tuple[SimulatedReplica, SimulatedReplica], list[LinkDirection]] = {}
        self.votes: dict[str, VoterRecord] = {}
        """The vote that each cluster has stored, by its tag."""
        self._reach = reach
        self._tick = tick
        self._wall = wall

    def start(self, config: Config, boot: str) -> SimulatedReplica:
        self.members.append(member := SimulatedReplica(config, boot, lambda: self.now))
        return member

    def may_link(self, one: SimulatedReplica, other: SimulatedReplica) -> bool:
        ours, theirs = one.engine.view.config, other.engine.view.config
        return other.tag in ours.peers and one.tag in theirs.peers

    def connect(self, one: SimulatedReplica, other: SimulatedReplica) -> None:
        here, there = one.engine.open_link(other.tag), other.engine.open_link(one.tag)
        forward = LinkDirection(one, other, here, there)
        self.links[one, other] = [forward, LinkDirection(other, one, there, here)]

    def disconnect(self, one: SimulatedReplica, other: SimulatedReplica) -> None:
        for direction in self.links.pop((one, other)):
            direction.sender.engine.close_link(direction.sending_end)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self._tick)):
            self.advance()

    def advance(self) -> None:
        self.now += self._tick
        self._run_tick(self.members)

    def _run_tick(self, members: Sequence[SimulatedReplica]) -> None:
        for member in members:
            for probe in [probe for probe, due in member.probes.items() if due <= self.now]:
                self._probe(member, probe)
        self._settle(members)

    def _probe(self, member: SimulatedReplica, probe: Probe) -> None:
        member.probes[probe] = self.now + probe.check.interval
        member.engine.probed(probe, self._reach(member.tag, probe), member.clock())

    def _settle(self, members: Sequence[SimulatedReplica]) -> None:
        """Step `members`, then each replica that their frames wake, until all are idle."""
        while True:
            for member in members:
                while self._step(member).busy:
                    pass
            woken = self._exchange(set(members))
            if not (members := [member for member in self.members if member in woken]):
                return

    def _step(self, member: SimulatedReplica) -> Effects:
        effects = member.engine.step(member.clock(), self._wall + member.clock())
        for probe in effects.stop:
            del member.probes[probe]
        member.probes.update((probe, self.now + probe.delay) for probe in effects.start)
        if effects.vote_is_due:
            effects.busy |= self._vote(member)
        return effects

    def _vote(self, member: SimulatedReplica) -> bool:
        """Store and cast a vote. Returns whether it is cast: a subclass's store may be slow."""
        opened, tag = member.engine.open_vote(), member.tag
        self.votes[tag] = opened.vote(self.votes.get(tag, VoterRecord(tag)))
        member.engine.cast_vote(opened, self.votes[tag])
        return True

    def _exchange(self, senders: set[SimulatedReplica]) -> set[SimulatedReplica]:
        """Deliver the senders' frames and all replies. Returns the replicas that need a step."""
        woken = set()
        while True:
            receivers = set()
            for direction in chain.from_iterable(self.links.values()):
                for frame in self._frames(direction, senders):
                    receivers.add(receiver := direction.receiver)
                    if direction.receiving_end.receive(frame, receiver.clock()):
                        woken.add(receiver)
            if not (senders := receivers):
                return woken

    def _frames(self, link: LinkDirection, senders: set[SimulatedReplica]) -> Iterable[bytes]:
        return iter(link.sending_end.next_frame, None) if link.sender in senders else ()
