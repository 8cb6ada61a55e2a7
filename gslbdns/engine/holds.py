"""Holds a failed tier out of the answer, and releases it as the failback policy says.

Only a replica that hears a majority of the fleet imposes a hold or times its release. Exactly half
of the fleet, such as one cluster of two, cannot tell a dead peer from a dead link. Its hold is
provisional, and becomes active only if the peer turns out to have restarted.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.engine.ledger import FleetLedger
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import SETTLE
from gslbdns.model.decision import Decision, SiteHealth
from gslbdns.model.entries import Hold
from gslbdns.model.policy import Failback, Policy, Tier
from gslbdns.policy.chain import runs
from gslbdns.policy.ranking import healthy
from gslbdns.policy.steps.tier import TIER, has_enough

RETRY = 0.25


@dataclass(slots=True)
class _TierHistory:
    up: bool
    since: float
    armed: bool = False
    """The tier has been up since its last counted failure. One that was never up has not failed."""
    failed_at: list[float] = field(default_factory=list)
    hold_id: str = ""
    held_since: float = 0.0


def _uses_holds(policy: Policy) -> bool:
    failback = policy.failback
    waits = failback.mode != "Immediate" or failback.damping is not None
    return waits and runs(TIER, policy) and not policy.exclusive


def _release_delay(failback: Failback, *, flapping: bool) -> float | None:
    if failback.mode == "Manual":
        return None
    delay = failback.delay if failback.mode == "Delayed" else 0.0
    return max(delay, failback.damping.hold if flapping and failback.damping else 0.0)


class Holds:
    def __init__(self, fleet: Fleet, ledger: FleetLedger) -> None:
        self.unreviewed: OrderedDict[str, None] = OrderedDict()
        self._fleet = fleet
        self._ledger = ledger
        self._histories: dict[str, dict[Tier, _TierHistory]] = {}
        self._due: dict[str, float] = {}

    def in_force(self, host: str, policy: Policy) -> list[Hold]:
        if not (holds := self._ledger.holds_by_host.get(host)) or not _uses_holds(policy):
            return []
        return [
            hold
            for _, hold in sorted(holds.items())
            if hold.tier in policy.tiers and hold.state != "released" and not self._is_void(hold)
        ]

    def note_decision(self, host: str, decision: Decision | None) -> None:
        """A host that this adds to `unreviewed` must be reviewed before it is decided again."""
        uses_holds = decision is not None and _uses_holds(decision.claim.policy)
        if uses_holds or host in self._histories or host in self._ledger.holds_by_host:
            self.unreviewed[host] = None

    def take_due(self) -> list[str]:
        due = [host for host, at in self._due.items() if at <= self._fleet.now]
        for host in due:
            del self._due[host]
        return due

    def review(self, host: str, decision: Decision | None, *, complete: bool) -> None:
        """`complete`: all claims on the host are known, so a hold with no policy may end."""
        del self.unreviewed[host]
        policy = decision.claim.policy if decision else Policy()
        tiers = policy.tiers if _uses_holds(policy) else ()
        for hold in list(self._ledger.holds_by_host.get(host, {}).values()):
            if hold.state != "released" and (
                self._is_void(hold)
                or (complete and hold.tier not in tiers and self._has_caught_up(host))
            ):
                self._ledger.set_state(hold, "released")
        before = self._histories.pop(host, {})
        if decision is None or not tiers:
            return
        now = self._fleet.now
        histories = self._histories[host] = {}
        candidates = healthy(verdict.state for verdict in decision.sites)
        serving = (decision.tier or 0) if decision.mode == "Standby" else 0
        for index, tier in enumerate(tiers):
            up = has_enough(policy, tier, candidates)
            history = histories[tier] = before.get(tier) or _TierHistory(up, now)
            if history.up != up:
                history.up, history.since = up, now
            history.armed |= up
            held = next((hold for hold in decision.holds if hold.tier == tier), None)
            if held is not None and held.id != history.hold_id:
                history.hold_id, history.held_since = held.id, now
            if up and held is not None:
                self._time_release(held, history, policy.failback)
            elif not up and history.armed and index < serving and not self._fleet.is_clone:
                self._on_failure(decision, tier, history, held)

    def _on_failure(
        self, decision: Decision, tier: Tier, history: _TierHistory, held: Hold | None
    ) -> None:
        fleet, failback = self._fleet, decision.claim.policy.failback
        sites = [verdict.state for verdict in decision.sites if verdict.name in tier]
        boots: tuple[str, ...] = ()
        if fleet.majority_since is None:
            boots = self._lost_boots(sites)
            if not boots or held is not None:
                return
        elif not self._is_confirmed(sites, history.since, fleet.majority_since):
            self._review_at(decision.host, fleet.now + RETRY)
            return
        else:
            history.armed = False
            window = failback.damping.window if failback.damping else 0.0
            history.failed_at = [at for at in history.failed_at if fleet.now - at < window]
            history.failed_at.append(fleet.now)

        flapping = failback.damping is not None and len(history.failed_at) >= failback.damping.flaps
        delay = _release_delay(failback, flapping=flapping)
        hold = Hold(decision.host, tier, 0, "Flapping", delay)
        if failback.mode == "Manual" or (failback.mode == "Delayed" and not flapping):
            hold = replace(hold, cause=failback.mode)
        elif not flapping:
            return
        if boots:
            self._ledger.begin(replace(hold, state="provisional", boots=boots))
        elif held is None or held.state != "active" or (hold.wait or 0) > (held.wait or 0):
            self._ledger.begin(hold)

    def _is_confirmed(self, sites: Sequence[SiteHealth], failed_at: float, majority: float) -> bool:
        """A heard cluster's own report confirms a failure. Silence or a failed probe may be caused
        by this cluster's link, so it counts only once a stable majority has been heard since."""
        fleet = self._fleet
        if all(
            (not site.cluster or fleet.contact(site.cluster) == "heard")
            and site.health in ("NotReady", "NoAddress", "Healthy")
            for site in sites
        ):
            return True
        since = sum(fleet.clusters[peer].heard_at > failed_at for peer in fleet.peers)
        return fleet.is_majority(since) and fleet.now - majority >= SETTLE

    def _lost_boots(self, sites: Sequence[SiteHealth]) -> tuple[str, ...]:
        """The boot ids in the tier's lost clusters. Empty if under half of the fleet is heard."""
        fleet = self._fleet
        if not fleet.hears_half:
            return ()
        tags = {site.cluster for site in sites if site.health == "Lost"}
        lost = [cluster for tag, cluster in fleet.clusters.items() if tag in tags]
        return tuple(sorted(r.origin.boot for cluster in lost for r in cluster.members))

    def _is_void(self, hold: Hold) -> bool:
        """A provisional hold is void if a lost replica is heard again: only its link had failed."""
        return hold.state == "provisional" and any(
            report.origin.boot in hold.boots and report.contact(self._fleet.now) == "heard"
            for report in self._fleet.reports()
            if not report.predates_freeze
        )

    def _time_release(self, hold: Hold, history: _TierHistory, failback: Failback) -> None:
        majority = self._fleet.majority_since
        if majority is None:
            return
        start = max(history.since, history.held_since, majority)
        wait = _release_delay(failback, flapping=hold.cause == "Flapping")
        if wait is not None and self._has_passed(hold.host, start + wait):
            self._ledger.set_state(hold, "released")
        elif hold.state == "provisional" and self._has_passed(hold.host, start + SETTLE):
            self._ledger.set_state(hold, "active")

    def _has_caught_up(self, host: str) -> bool:
        """After a partition heals, a hold may arrive before the policy that requires it."""
        majority = self._fleet.majority_since
        return majority is not None and self._has_passed(host, majority + SETTLE)

    def _has_passed(self, host: str, at: float) -> bool:
        if at > self._fleet.now:
            self._review_at(host, at)
        return at <= self._fleet.now

    def _review_at(self, host: str, at: float) -> None:
        self._due[host] = min(at, self._due.get(host, at))
