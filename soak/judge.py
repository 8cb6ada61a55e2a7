"""Compares each reply with what the model allowed while the query was under way."""

from collections import Counter
from dataclasses import dataclass, field

from soak.answers import Answer, Views, right_answers
from soak.exclusive import ExclusiveHosts
from soak.script import LOSSES, Host, Name, Step

LOST_SHARE = 0.001
"""Of the queries to running nameservers. A silent fleet gives no wrong answer, and must fail."""


@dataclass(eq=False)
class Phase:
    began: float
    step: Step | None
    """The last one taken."""
    states: list[Views]
    """One where the fleet has settled, and more while a step is being detected."""
    done: float | None = None
    """When the step had been carried out, from which its detection time counts."""
    _answers: dict[tuple[str, Name], set[Answer]] = field(default_factory=dict)

    def answers(self, server: str, host: Name) -> set[Answer]:
        if (server, host) not in self._answers:
            views = (state[server] for state in self.states)
            self._answers[server, host] = right_answers(views, host)
        return self._answers[server, host]


@dataclass(frozen=True)
class Mistake:
    phase: Phase
    server: str
    host: Name
    answer: Answer
    rule: str = ""
    """The rule for exclusive hosts that it breaks."""
    came: float = field(default=0.0, compare=False)
    """When the first such reply came."""

    def __str__(self) -> str:
        when = "during" if len(self.phase.states) > 1 else "after"
        right = sorted(map(_show, self.phase.answers(self.server, self.host)))
        return (
            f"{when} `{self.phase.step or 'the start'}`, {self.server} answered "
            f"{self.host.label} with {_show(self.answer)}, "
            + (self.rule or f"not {' or '.join(right)}")
        )


def _show(answer: Answer) -> str:
    return answer if isinstance(answer, str) else "+".join(sorted(answer)) or "no address"


class Judge:
    """One thread adds phases, in order of time, and another brings replies."""

    def __init__(self, views: Views, now: float) -> None:
        self.phases = [Phase(now, None, [views])]
        self.exclusive = ExclusiveHosts(views, now)
        self.right = self.validated = self.lost = self.lost_while_down = 0
        self.mistakes: Counter[Mistake] = Counter()
        self.slowest: dict[str, float] = {}
        """By action: the longest after a step that an answer was still on its way to the new."""

    @property
    def too_many_lost(self) -> bool:
        return self.lost >= LOST_SHARE * (self.right + self.lost)

    def begin(self, step: Step, states: list[Views], now: float) -> None:
        """Before the step is carried out."""
        self.exclusive.begin(step, states, now)
        self.phases.append(Phase(now, step, states))

    def finish(self, now: float, detection: float, slack: float = 0) -> None:
        """Once it has been carried out."""
        phase = self.phases[-1]
        phase.done = now
        self.phases.append(Phase(now + detection + slack, phase.step, phase.states[-1:]))
        # The bound for a promotion includes the time until a cluster is lost.
        is_loss = phase.step is not None and phase.step.action in LOSSES
        self.exclusive.expect(phase.states[-1], now + slack + (0 if is_loss else detection))

    def replied(
        self, server: str, host: Name, answer: Answer, sent: float, now: float, signed: bool = False
    ) -> None:
        phases, rule = self._between(sent, now), ""
        if isinstance(host, Host) and host.strategy == "exclusive":
            rule = self.exclusive.broken_rule(server, host, answer, sent, now)
        if rule or not any(answer in phase.answers(server, host) for phase in phases):
            self.mistakes[Mistake(phases[-1], server, host, answer, rule, now)] += 1
            return
        self.right += 1
        self.validated += signed and answer != "SERVFAIL"
        asked_in, latest = phases[-1], self.phases[-1]
        if asked_in.done and asked_in.step and asked_in.step is latest.step:
            settled = latest.states[-1][server].answering and len(latest.states) == 1
            if settled and answer not in latest.answers(server, host):
                action = asked_in.step.action
                self.slowest[action] = max(sent - asked_in.done, self.slowest.get(action, 0))

    def unanswered(self, server: str, sent: float, now: float) -> None:
        states = (state for phase in self._between(sent, now) for state in phase.states)
        if all(state[server].answering for state in states):
            self.lost += 1
        else:
            self.lost_while_down += 1

    def _between(self, start: float, end: float) -> list[Phase]:
        """The latest first."""
        found = []
        for phase in reversed(self.phases):
            if phase.began <= end:
                found.append(phase)
            if phase.began <= start:
                break
        return found
