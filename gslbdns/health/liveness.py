"""Liveness probes: whether what a cluster serves is alive, while the cluster cannot say.

Thousands of names at one address cannot each be tried in time. So they form a group with a finding
of its own: a pass stands for the names not yet tried, and a run of failures stands for them all.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, islice
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from gslbdns.health.orders import Orders
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome, Probe

G = TypeVar("G", bound=Hashable)

TRIES_PER_SECOND = {"TCP": 200, "HTTP": 200, "HTTPS": 40}
"""For each cluster, after the first round. A name is tried once a second at most. A TLS handshake
costs some milliseconds of the core that also sends heartbeats."""
FIRST_ROUND_HASTE = 4
BURST = 1 / FIRST_ROUND_HASTE
"""Seconds' worth of a group's first tries that need not wait. In a group that fits in this no pass
stands for another, since each of its names is tried at once."""
INTERVAL = 1.0
TIMEOUT = 2.0
"""Short enough that the first outcome is in before a cluster is lost, at the default 4 s."""
MAX_RUNNING = 256
MAX_UNANSWERED = 32
"""Tries at once in a group whose last try had no reply."""
DEAD_AFTER = 20, 2.0
"""So many failures, over at least so many seconds, with no pass between them."""
BARE_TCP_HOLDS = 300.0
"""A load balancer may accept connections long after its cluster has died, so an open port alone
passes only for this long."""
_STANDS_IN = Outcome(True, "another host answers at this address")


class Target(NamedTuple):
    name: str
    address: str


class Method(NamedTuple):
    check: Check
    unconfigured: bool
    """As `Probe.unconfigured`."""


@dataclass(slots=True)
class Finding:
    outcome: Outcome
    """The one that counts: after the first, a change takes `rise` or `fall` outcomes in a row."""
    latest: Outcome
    tried_at: float
    streak: int = 0
    assumed: bool = False
    """It is from before a freeze of this process, and the next outcome replaces it."""


@dataclass(slots=True, eq=False)
class _Group:
    refusal: str
    next_turn: float
    methods: dict[Target, Method] = field(default_factory=dict)
    load: float = 0.0
    """Seconds that one round of its tries takes of the cluster's budget."""
    waiting: deque[Target] = field(default_factory=deque)
    due: dict[Target, float] = field(default_factory=dict)
    """For each target that is neither waiting nor running."""
    running: dict[Target, Probe] = field(default_factory=dict)
    findings: dict[Target, Finding] = field(default_factory=dict)
    shared: Finding | None = None
    replying: bool = False
    sentinel: Target | None = None
    """One that passes, and is tried every second, so that the group's death is seen at once."""
    failures: list[Outcome] = field(default_factory=list)
    failing_since: float = 0.0


class Survey(Generic[G]):
    """The liveness probes of one cluster. Each try is ordered as a probe of its own."""

    def __init__(
        self,
        orders: Orders,
        refusal: Callable[[G], str] = lambda _: "",
        max_unanswered: int = MAX_UNANSWERED,
    ) -> None:
        """`refusal` says why a group may not be probed, or is empty."""
        self.heard_at = math.inf
        """When the cluster was last heard. The owner keeps it current."""
        self.changed_names: set[str] = set()
        self.changed_groups: set[G] = set()
        """What has a new result of `exception` and `shared`. The owner empties them."""
        self._orders = orders
        self._refusal = refusal
        self._max_unanswered = max_unanswered
        self._groups: dict[G, _Group] = {}
        self._load = 0.0
        self._backlog: dict[G, None] = {}
        self._timers: list[tuple[float, int, G, Target]] = []
        self._order = count()
        self._running: dict[Probe, tuple[G, Target, float]] = {}

    def __bool__(self) -> bool:
        return bool(self._groups)

    @property
    def round_seconds(self) -> float:
        """The time between two tries of one target."""
        return max(self._load, INTERVAL)

    # What to try.

    def add(self, key: G, target: Target, method: Method) -> None:
        """A target that is there already keeps its finding, and is tried in the new way."""
        group = self._groups.get(key)
        if group is None:
            group = self._groups[key] = _Group("", -math.inf)
            self._review_refusal(key, group)
        if old := group.methods.get(target):
            self._charge(group, -_cost(old))
        else:
            group.waiting.append(target)
            self._backlog[key] = None
        group.methods[target] = method
        self._charge(group, _cost(method))

    def remove(self, key: G, target: Target) -> None:
        group = self._groups[key]
        self._charge(group, -_cost(group.methods.pop(target)))
        self._halt(group, target)
        group.due.pop(target, None)
        group.findings.pop(target, None)
        if group.sentinel == target:
            group.sentinel = None
        if not group.methods:
            del self._groups[key]
            self._backlog.pop(key, None)
            self.changed_groups.add(key)

    def review_refusals(self) -> None:
        for key, group in self._groups.items():
            self._review_refusal(key, group)

    def try_afresh(self) -> None:
        """After a freeze: every finding is only assumed, until a new try replaces it."""
        for key, group in self._groups.items():
            if not group.refusal:
                self._requeue_all(key, group)
                for finding in filter(None, (group.shared, *group.findings.values())):
                    finding.assumed = True

    # What has been found.

    def finding(self, key: G, target: Target) -> Finding | None:
        """The target's own, or else its group's."""
        group = self._groups[key]
        return group.findings.get(target) or group.shared

    def shared(self, key: G) -> Finding | None:
        """What stands for the group's targets that have no finding of their own."""
        return self._groups[key].shared if key in self._groups else None

    def exception(self, key: G, target: Target) -> Finding | None:
        """The target's own finding, unless the group's says the same."""
        group = self._groups[key]
        own = group.findings.get(target)
        return None if own and group.shared and _gist(own) == _gist(group.shared) else own

    # The tries.

    def step(self, now: float) -> None:
        """Order the tries that are due. Call it ten times a second."""
        while self._timers and self._timers[0][0] <= now:
            due, _, key, target = heapq.heappop(self._timers)
            group = self._groups.get(key)
            if group is not None and group.due.get(target) == due:
                self._queue(key, group, target)
        for key in list(islice(self._backlog, MAX_RUNNING - len(self._running))):
            del self._backlog[key]
            group = self._groups[key]
            self._begin_some(key, group, now)
            if group.waiting and not group.refusal:
                self._backlog[key] = None

    def record(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether to step at once."""
        if probe not in self._running:
            return False
        key, target, began = self._running[probe]
        group = self._groups[key]
        self._halt(group, target)
        if outcome.passed and probe.check.protocol == "TCP" and self._has_outlasted_tcp(now):
            detail = f"only TCP has answered for {BARE_TCP_HOLDS:.0f} s of silence"
            outcome = Outcome(False, detail, cause="NoReply")
        was_replying, group.replying = group.replying, outcome.cause != "NoReply"
        shown = _shown(self.exception(key, target))
        finding = group.findings[target] = _updated(group.findings.get(target), outcome, probe, now)
        self._generalise(key, group, target, outcome, began, now)
        soon = finding.streak or target == group.sentinel
        group.due[target] = due = began + (INTERVAL if soon else self.round_seconds)
        heapq.heappush(self._timers, (due, next(self._order), key, target))
        if _shown(self.exception(key, target)) != shown:
            self.changed_names.add(target.name)
        unblocked = group.replying and not was_replying and bool(group.waiting)
        return unblocked or bool(self.changed_names or self.changed_groups)

    def _has_outlasted_tcp(self, now: float) -> bool:
        return now - self.heard_at > BARE_TCP_HOLDS

    def _begin_some(self, key: G, group: _Group, now: float) -> None:
        room = MAX_RUNNING - len(self._running)
        if not group.replying:
            room = min(room, self._max_unanswered - len(group.running))
        group.next_turn = max(group.next_turn, now - BURST)
        while group.waiting and room > 0 and group.next_turn <= now and not group.refusal:
            target = group.waiting.popleft()
            method = group.methods.get(target)
            if method is None or target in group.running or target in group.due:
                continue  # It was removed while it waited, and perhaps added again.
            probe = group.running[target] = self._orders.start(
                *target, _paced(method.check), urgent=True, unconfigured=method.unconfigured
            )
            self._running[probe] = key, target, now
            group.next_turn += _cost(method) / FIRST_ROUND_HASTE
            room -= 1

    def _generalise(
        self, key: G, group: _Group, target: Target, outcome: Outcome, began: float, now: float
    ) -> None:
        if outcome.passed:
            group.failures.clear()
            if len(group.methods) >= DEAD_AFTER[0]:
                group.sentinel = group.sentinel or target
            is_large = round(group.load, 6) > BURST * FIRST_ROUND_HASTE
            self._share(key, group, Finding(_STANDS_IN, _STANDS_IN, now) if is_large else None)
            return
        enough, seconds = DEAD_AFTER
        if len(group.methods) < enough and group.shared is None:
            return
        if not group.failures:
            group.failing_since = began
        group.failures.append(outcome)
        if target == group.sentinel:
            group.sentinel = None
            passing = (t for t in group.due if t in group.findings and _passes(group.findings[t]))
            for other in list(islice(passing, enough)):
                self._queue(key, group, other, first=True)
        if len(group.failures) >= enough and now - group.failing_since >= seconds:
            # The group has a cause that can overrule readiness only if every failure had it.
            typical = next((each for each in group.failures if each.cause != "Gateway"), outcome)
            group.failures.clear()
            detail = f"no host answers at this address ({typical.detail})"
            dead = replace(typical, detail=detail)
            self._share(key, group, Finding(dead, dead, now))
            for other in [t for t, finding in group.findings.items() if _passes(finding)]:
                del group.findings[other]
                self.changed_names.add(other.name)

    def _share(self, key: G, group: _Group, finding: Finding | None) -> None:
        before, group.shared = group.shared, finding
        if (before and _gist(before)) != (finding and _gist(finding)):
            self.changed_groups.add(key)
            self.changed_names.update(target.name for target in group.findings)

    def _review_refusal(self, key: G, group: _Group) -> None:
        if (refusal := self._refusal(key)) != group.refusal:
            self._requeue_all(key, group)
            group.findings.clear()
            outcome = Outcome(False, refusal, abstains=True)
            group.refusal, group.shared = refusal, Finding(outcome, outcome, 0) if refusal else None

    def _requeue_all(self, key: G, group: _Group) -> None:
        for target in list(group.running):
            self._halt(group, target)
        group.due.clear()
        group.failures.clear()
        group.waiting = deque(group.methods)
        self._backlog[key] = None
        self.changed_groups.add(key)
        self.changed_names.update(target.name for target in group.findings)

    def _queue(self, key: G, group: _Group, target: Target, *, first: bool = False) -> None:
        del group.due[target]
        finding = group.findings.get(target)
        if first or target == group.sentinel or (finding and finding.streak):
            group.waiting.appendleft(target)
        else:
            group.waiting.append(target)
        self._backlog[key] = None

    def _halt(self, group: _Group, target: Target) -> None:
        if probe := group.running.pop(target, None):
            del self._running[probe]
            self._orders.stop(probe)

    def _charge(self, group: _Group, seconds: float) -> None:
        group.load += seconds
        self._load += seconds


def _updated(finding: Finding | None, outcome: Outcome, probe: Probe, now: float) -> Finding:
    if finding is None or finding.assumed or finding.outcome.passed == outcome.passed:
        return Finding(outcome, outcome, now)
    if finding.streak + 1 >= (probe.check.rise if outcome.passed else probe.check.fall):
        return Finding(outcome, outcome, now)
    return Finding(finding.outcome, outcome, now, finding.streak + 1)


def _passes(finding: Finding) -> bool:
    return finding.outcome.passed


def _gist(finding: Finding) -> tuple[object, ...]:
    outcome = finding.outcome
    return outcome.passed, outcome.abstains, outcome.cause, finding.assumed


def _shown(finding: Finding | None) -> tuple[object, ...] | None:
    return (finding.outcome, finding.latest, finding.assumed) if finding else None


def _cost(method: Method) -> float:
    return 1 / TRIES_PER_SECOND[method.check.protocol]


@lru_cache(maxsize=256)
def _paced(check: Check) -> Check:
    return replace(check, interval=INTERVAL, timeout=min(check.timeout, TIMEOUT))
