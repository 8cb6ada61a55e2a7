"""Takes a ramping drain's next step, or returns it to its start.

No replica owns a ramp. Each may take a step, and all would publish the same version, so a ramp
goes on without the command or the cluster that began it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec.structs import replace

from gslbdns.engine.agreement import agree
from gslbdns.engine.ledger import FleetLedger
from gslbdns.fleet.report import Report
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import SETTLE
from gslbdns.model.answer import Answer, Route
from gslbdns.model.decision import Decision, Situation, Verdict
from gslbdns.model.entries import Drain
from gslbdns.model.policy import Policy
from gslbdns.model.value import Value
from gslbdns.policy.decide import steer


class _Moved(Value, frozen=True):
    gaining: frozenset[str]
    ttl: int


@dataclass(slots=True)
class _Progress:
    drain: Drain
    step_at: float
    agreed_at: float | None = None
    ttl: int = 0
    """The longest that a moved host has had during this step."""
    moved: dict[str, _Moved] = field(default_factory=dict)
    """The hosts whose traffic the ramp moves."""
    failures: dict[str, str] = field(default_factory=dict)
    """By host, why the ramp must return to its start."""


class Ramps:
    def __init__(self, fleet: Fleet, ledger: FleetLedger) -> None:
        self.running: dict[str, _Progress] = {}
        """By the drain's id."""
        self._fleet = fleet
        self._ledger = ledger
        self._revision = -1
        self._unsure_until = fleet.now

    def follow_ledger(self) -> None:
        if self._revision == self._ledger.drains_revision:
            return
        self._revision, before, now = self._ledger.drains_revision, self.running, self._fleet.now
        self.running = {}
        for drain in self._ledger.drains.values():
            if drain.state == "active" and (drain.is_ramping or _has_undrained(drain)):
                progress = self.running[drain.id] = before.get(drain.id) or _Progress(drain, now)
                if progress.drain.step != drain.step:
                    progress.step_at, progress.agreed_at = now, None
                    progress.ttl = max((each.ttl for each in progress.moved.values()), default=0)
                progress.drain = drain

    def note_decision(self, host: str, decision: Decision | None) -> None:
        for progress in self.running.values():
            drain, before = progress.drain, progress.moved.pop(host, None)
            progress.failures.pop(host, None)
            if decision is None or not drain.is_ramping:
                continue
            if all(each.id != drain.id for each in decision.drains):
                continue
            policy = decision.claim.policy
            gaining = _gaining(policy, decision.sites, decision.situation, drain)
            if before and (failure := _failure(decision, before.gaining, gaining)):
                progress.moved[host], progress.failures[host] = before, failure
                self._abort_if_sure(progress)
            elif before and (
                _is_pending(decision, before.gaining)
                or (gaining is None and _is_down(decision, drain.site))
            ):
                progress.moved[host] = before  # Those sites may still fail.
            elif gaining:
                progress.moved[host] = _Moved(gaining, policy.ttl)
                progress.ttl = max(progress.ttl, policy.ttl)

    def step(self) -> None:
        """Call only when every host has been decided under the drains in force."""
        now = self._fleet.now
        if self.running and not self._may_decide():
            self._unsure_until = now + SETTLE
        for progress in self.running.values():
            drain = progress.drain
            assert drain.ramp is not None
            if progress.failures:
                self._abort_if_sure(progress)
            if progress.failures or not self._is_agreed(drain):
                continue
            if progress.agreed_at is None:
                progress.agreed_at = now
            interval = drain.ramp.seconds / drain.ramp.steps * (drain.step < drain.ramp.steps)
            if _has_undrained(drain):
                self._ledger.set_state(drain, "lifted")
            elif now >= max(progress.agreed_at + progress.ttl, progress.step_at + interval):
                self._ledger.merge([replace(drain, step=drain.step + 1)])

    def _abort_if_sure(self, progress: _Progress) -> None:
        """A minority cannot tell a failure from its own isolation, and the rest may be stepping."""
        if self._may_decide() and self._fleet.now >= self._unsure_until:
            self._ledger.merge([replace(progress.drain, aborted=min(progress.failures.values()))])

    def _may_decide(self) -> bool:
        fleet = self._fleet
        return fleet.hears_half and not (fleet.catching_up or fleet.is_clone)

    def _is_agreed(self, drain: Drain) -> bool:
        """Every heard replica that answers has this step, and their clusters are a majority."""
        fleet = self._fleet
        if fleet.is_reconnecting:
            return False
        answering = [
            report
            for cluster in fleet.clusters.values()
            for report in cluster.members
            if report.head.answers and report.contact(fleet.now) == "heard"
        ]
        peers = {report.origin.cluster for report in answering} - {fleet.tag}
        agreed = all(
            self._has_step(report, drain) for report in answering if report is not fleet.own
        )
        return agreed and fleet.is_majority(len(peers)) and not fleet.is_clone

    def _has_step(self, report: Report, drain: Drain) -> bool:
        theirs = report.entries.get(drain.key)
        if not isinstance(theirs, Drain) or (theirs.id, theirs.step) != (drain.id, drain.step):
            return False
        is_witness = report.origin.cluster in self._fleet.config.witnesses
        return is_witness or bool(
            agree(self._fleet.answers, report.head.answers, drain.host or None)
        )


def _has_undrained(drain: Drain) -> bool:
    return drain.ramp is not None and not (drain.is_ramping or drain.aborted or drain.percent)


def _failure(decision: Decision, gained: frozenset[str], gaining: frozenset[str] | None) -> str:
    """Why the ramp must return, given the sites that gained before this decision and after it."""
    for verdict in decision.sites:
        state = verdict.state
        if verdict.name in gained and state.rank != "Healthy" and state.health != "ProbePending":
            cause = state.health if state.health != "Healthy" else state.rank
            return f"{verdict.name} failed for {decision.host} ({cause}) while it gained traffic"
    if gaining == frozenset() and not _is_pending(decision, gained):
        sites = ", ".join(sorted(gained))
        return f"{sites} can no longer take the traffic of {decision.host}, and no other site can"
    return ""


def _is_down(decision: Decision, site: str) -> bool:
    return any(v.name == site and v.state.rank != "Healthy" for v in decision.sites)


def _is_pending(decision: Decision, sites: frozenset[str]) -> bool:
    return any(v.name in sites and v.state.health == "ProbePending" for v in decision.sites)


@lru_cache(maxsize=1024)
def _gaining(
    policy: Policy, sites: tuple[Verdict, ...], situation: Situation, drain: Drain
) -> frozenset[str] | None:
    """The healthy sites to which the ramp moves traffic. None if it has none to move."""
    assert drain.ramp is not None
    states = [verdict.state for verdict in sites]
    others = [d for v in sites for d in (*v.drains, *v.partial_drains) if d.site != drain.site]
    rises = drain.percent > drain.ramp.from_percent
    others += (d for v in sites for d in v.drains if rises and d.site == drain.site and not d.ramp)
    undrained = steer(policy, states, others, situation)
    if policy.exclusive or not any(v.name == drain.site and v.serving for v in undrained.sites):
        return None
    gaining = {drain.site}
    if rises:
        drained = steer(
            policy, states, [*others, replace(drain, percent=100, ramp=None)], situation
        )
        losing = {c for c, found in _choices(undrained.answer) if drain.site in found}
        after = list(_choices(drained.answer))
        # The clients of a route that the drain removes may fall to any other.
        to_any = not losing.issubset(clients for clients, _ in after)
        gaining = {s for clients, found in after if to_any or clients in losing for s in found}
        gaining -= {drain.site}
    return frozenset(v.name for v in sites if v.name in gaining and v.state.rank == "Healthy")


def _choices(answer: Answer, fence: tuple[str, ...] = ()) -> Iterator[tuple[object, set[str]]]:
    """Each group of clients, with the sites that it gets."""
    for inner in answer.fenced:
        yield from _choices(inner.answer, inner.sites)
    if answer.split:
        yield from _choices(answer.split.kept, fence)
        yield from _choices(answer.split.moved, fence)
    for route in (Route(answer.pools), *answer.routes):
        yield (fence, replace(route, pools=())), {s for pool in route.pools for s in pool.sites}
