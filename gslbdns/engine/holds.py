"""When to hold a tier out after it fails, and when to let it back.

Only a replica that hears a majority of the fleet imposes a hold or times its end, so an isolated
cluster does neither. Half of the fleet, as one cluster of two, cannot tell a dead peer from a dead
link: its hold is provisional, and stands only if the peer turns out to have restarted.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from gslbdns.engine.ledger import Ledger
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import SETTLE
from gslbdns.model.decision import Decision, SiteHealth
from gslbdns.model.entries import Hold
from gslbdns.model.policy import Failback, Policy, Tier
from gslbdns.policy.chain import runs
from gslbdns.policy.decide import healthy
from gslbdns.policy.steps.tier import TIER, has_enough

RETRY = 0.25


@dataclass(slots=True)
class _History:
    """What this replica has seen of one tier."""

    up: bool
    since: float
    owes_hold: bool = False
    """It has been up since it last cost a hold. A tier that was never up has not failed."""
    falls: list[float] = field(default_factory=list)
    hold: str = ""
    held_since: float = 0.0


def _holds_tiers(policy: Policy) -> bool:
    failback = policy.failback
    return (failback.mode != "Immediate" or failback.damping is not None) and runs(TIER, policy)


def _wait(failback: Failback, *, flapping: bool) -> float | None:
    if failback.mode == "Manual":
        return None
    delay = failback.delay if failback.mode == "Delayed" else 0.0
    return max(delay, failback.damping.hold if flapping and failback.damping else 0.0)


class Holds:
    def __init__(self, fleet: Fleet, ledger: Ledger) -> None:
        self.unreviewed: OrderedDict[str, None] = OrderedDict()
        """The hosts that have been decided since their holds were last reviewed."""
        self._fleet = fleet
        self._ledger = ledger
        self._histories: dict[str, dict[Tier, _History]] = {}
        self._due: dict[str, float] = {}

    def in_force(self, host: str, policy: Policy) -> list[Hold]:
        if host not in self._ledger.holds or not _holds_tiers(policy):
            return []
        return [
            hold
            for _, hold in sorted(self._ledger.holds[host].items())
            if hold.tier in policy.tiers and hold.state != "released" and not self._is_void(hold)
        ]

    def note(self, host: str, decision: Decision | None) -> None:
        """A host has been decided. It must be reviewed before it is decided again."""
        holds_tiers = decision is not None and _holds_tiers(decision.claim.policy)
        if holds_tiers or host in self._histories or host in self._ledger.holds:
            self.unreviewed[host] = None

    def take_due(self) -> list[str]:
        due = [host for host, at in self._due.items() if at <= self._fleet.now]
        for host in due:
            del self._due[host]
        return due

    def review(self, host: str, decision: Decision | None, *, complete: bool) -> None:
        """`complete`: no claim on the host is missing, so a hold that none calls for may end."""
        del self.unreviewed[host]
        policy = decision.claim.policy if decision else Policy()
        tiers = policy.tiers if _holds_tiers(policy) else ()
        for hold in list(self._ledger.holds.get(host, {}).values()):
            if hold.state != "released" and (
                self._is_void(hold)
                or (complete and hold.tier not in tiers and self._has_caught_up(host))
            ):
                self._ledger.move(hold, "released")
        before = self._histories.pop(host, {})
        if decision is None or not tiers:
            return
        now = self._fleet.now
        histories = self._histories[host] = {}
        candidates = healthy(verdict.state for verdict in decision.sites)
        serving = (decision.tier or 0) if decision.mode == "Standby" else 0
        for index, tier in enumerate(tiers):
            up = has_enough(policy, tier, candidates)
            history = histories[tier] = before.get(tier) or _History(up, now)
            if history.up != up:
                history.up, history.since = up, now
            history.owes_hold |= up
            held = next((hold for hold in decision.holds if hold.tier == tier), None)
            if held is not None and held.id != history.hold:
                history.hold, history.held_since = held.id, now
            if up and held is not None:
                self._time_release(held, history, policy.failback)
            elif not up and history.owes_hold and index < serving and not self._fleet.is_clone:
                self._note_fall(decision, tier, history, held)

    def _note_fall(
        self, decision: Decision, tier: Tier, history: _History, held: Hold | None
    ) -> None:
        fleet, failback = self._fleet, decision.claim.policy.failback
        sites = [verdict.state for verdict in decision.sites if verdict.name in tier]
        boots: tuple[str, ...] = ()
        if fleet.majority_since is None:
            boots = self._silent_boots(sites)
            if not boots or held is not None:
                return
        elif not self._is_confirmed(sites, history.since, fleet.majority_since):
            self._review_at(decision.host, fleet.now + RETRY)
            return
        else:
            history.owes_hold = False
            window = failback.damping.window if failback.damping else 0.0
            history.falls = [at for at in history.falls if fleet.now - at < window] + [fleet.now]

        flapping = failback.damping is not None and len(history.falls) >= failback.damping.flaps
        hold = Hold(decision.host, tier, 0, "Flapping", _wait(failback, flapping=flapping))
        if failback.mode == "Manual" or (failback.mode == "Delayed" and not flapping):
            hold = replace(hold, cause=failback.mode)
        elif not flapping:
            return
        if boots:
            self._ledger.begin(replace(hold, state="provisional", boots=boots))
        elif held is None or held.state != "active" or (hold.wait or 0) > (held.wait or 0):
            self._ledger.begin(hold)

    def _is_confirmed(self, sites: Sequence[SiteHealth], fell: float, majority: float) -> bool:
        """A cluster's own word is enough. Silence and failed probes may be our own link going or
        coming back, so a settled majority must have been heard since."""
        fleet = self._fleet
        if all(
            (not site.cluster or fleet.contact(site.cluster) == "heard")
            and site.health in ("NotReady", "NoAddress", "Healthy")
            for site in sites
        ):
            return True
        since = sum(fleet.clusters[peer].heard_at > fell for peer in fleet.peers)
        return fleet.is_majority(since) and fleet.now - majority >= SETTLE

    def _silent_boots(self, sites: Sequence[SiteHealth]) -> tuple[str, ...]:
        """The replicas of a tier's lost clusters, if this is half of the fleet."""
        fleet = self._fleet
        if 2 * (len(fleet.heard_peers()) + 1) < len(fleet.peers) + 1:
            return ()
        tags = {site.cluster for site in sites if site.health == "Lost"}
        lost = [cluster for tag, cluster in fleet.clusters.items() if tag in tags]
        return tuple(sorted(r.origin.boot for cluster in lost for r in cluster.members))

    def _is_void(self, hold: Hold) -> bool:
        return hold.state == "provisional" and any(
            report.origin.boot in hold.boots and report.contact(self._fleet.now) == "heard"
            for report in self._fleet.reports()
        )

    def _time_release(self, hold: Hold, history: _History, failback: Failback) -> None:
        majority = self._fleet.majority_since
        if majority is None:
            return
        start = max(history.since, history.held_since, majority)
        wait = _wait(failback, flapping=hold.cause == "Flapping")
        if wait is not None and self._has_passed(hold.host, start + wait):
            self._ledger.move(hold, "released")
        elif hold.state == "provisional" and self._has_passed(hold.host, start + SETTLE):
            self._ledger.move(hold, "active")

    def _has_caught_up(self, host: str) -> bool:
        """After links return, a hold may arrive ahead of the policy that calls for it."""
        majority = self._fleet.majority_since
        return majority is not None and self._has_passed(host, majority + SETTLE)

    def _has_passed(self, host: str, at: float) -> bool:
        if at > self._fleet.now:
            self._review_at(host, at)
        return at <= self._fleet.now

    def _review_at(self, host: str, at: float) -> None:
        self._due[host] = min(at, self._due.get(host, at))
