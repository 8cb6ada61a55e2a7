"""Decides each host's answer from its claims, votes, drains and holds, and plans its probes."""

from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.engine.agreement import AnswersDigest
from gslbdns.engine.drains import Drains
from gslbdns.engine.effects import Effects
from gslbdns.engine.holds import Holds
from gslbdns.engine.hosts import Host, equal_but_for_counts, read_host
from gslbdns.engine.steering_cache import SitePlan, SteeringCache
from gslbdns.exclusive.elections import Elections
from gslbdns.fleet.state import Fleet
from gslbdns.health.ballots import votes_on
from gslbdns.health.evidence import gather
from gslbdns.health.liveness import TIMEOUT
from gslbdns.health.voter import NO_PROBES, ProbeVoter
from gslbdns.model.decision import PLAIN_SITUATION, Decision, Situation
from gslbdns.model.entries import Claim, Drain
from gslbdns.model.evidence import Ballot, Evidence, Signal, State, Subject
from gslbdns.model.report import Entry
from gslbdns.policy.claims import notices, reaches, winner
from gslbdns.policy.restrictions import STILL_EXCLUSIVE, restricted


class Decisions:
    def __init__(
        self, fleet: Fleet, voter: ProbeVoter, drains: Drains, holds: Holds, elections: Elections
    ) -> None:
        self.by_host: dict[str, Decision] = {}
        self.digest = AnswersDigest()
        self.cache = SteeringCache(fleet)
        self._fleet = fleet
        self._voter = voter
        self._drains = drains
        self._holds = holds
        self._elections = elections
        self._hosts: dict[str, Host] = {}

    def read(self, name: str, *, served: bool, effects: Effects) -> None:
        """Call before `decide`, when the host's claims or votes have changed."""
        before = self._hosts.pop(name, None)
        claims = self._fleet.claims(name) if served else {}
        # k8gb peers are polled only for the fleet's hosts, so their claims must not keep one alive.
        if any(tag not in self._fleet.polled for tag in claims):
            host = self._hosts[name] = read_host(self._fleet, name, claims)
            effects.should_persist |= not (
                before
                and before.tags == host.tags
                and all(map(equal_but_for_counts, before.claims, host.claims))
            )

    def decide(self, name: str, effects: Effects) -> Decision | None:
        before, decision = self.by_host.get(name), None
        if host := self._hosts.get(name):
            decision = self.by_host[name] = self._decide(name, host, before)
        else:
            self._voter.plan(name, NO_PROBES, {})
            self.by_host.pop(name, None)
        if not _are_equivalent(before, decision):
            effects.decisions.append((before, decision))
            old = before.answer if before else None
            self.digest.replace(name, old, decision.answer if decision else None)
        return decision

    def _decide(self, name: str, host: Host, before: Decision | None) -> Decision:
        absent = self.cache.absent
        index = winner(host.tags, host.claims, absent, self._fleet.polled)
        won, claim = host.tags[index], host.claims[index]
        assignment = self._elections.assigned.get(name)
        if host.is_restricted or assignment:
            claim = restricted(host.claims, claim, is_assigned=assignment is not None)
        plan, policy = self.cache.plan(host, claim), claim.policy
        if self._voter.planned(name) != plan.probing:
            known = _probe_results(before, claim) if before and plan.probing.checks else {}
            if self._voter.plan(name, plan.probing, known):
                host.votes = votes_on(self._fleet, name)
        drains = self._drains.on(name)
        drains = drains and _applicable(drains, host, claim, plan)
        holds, situation = self._holds.in_force(name, policy), PLAIN_SITUATION
        if policy.exclusive:
            situation = Situation(assignment=assignment, has_lease=self._elections.has_lease)
        elif holds or policy.strategy == "latency":
            distances = self.cache.distances if policy.strategy == "latency" else ()
            situation = Situation(tuple([hold.tier for hold in holds]), distances)
        steering = self.cache.steering(plan, host.votes, tuple(drains), situation)
        found = steering.notices
        if host.has_notices:
            found = (*notices(host.claims_by_tag(), won, self._fleet.clusters, absent), *found)
        if assignment and not any(each.policy.exclusive for each in host.claims):
            found = (*found, STILL_EXCLUSIVE)
        answer, mode, sites, tier = steering.answer, steering.mode, steering.sites, steering.tier
        return Decision(
            name,
            answer,
            mode,
            sites,
            won,
            claim,
            tier,
            tuple(holds),
            found,
            situation,
            plan.settings,
        )

    def is_unaffected(self, old: Entry | None, new: Entry | None) -> bool:
        """Whether a claim has changed only in endpoint counts that its host's answer ignores."""
        if not (isinstance(old, Claim) and isinstance(new, Claim)):
            return False
        host = self._hosts.get(new.host)
        return host is not None and not host.counts_endpoints and equal_but_for_counts(old, new)

    def endpoints(self, name: str) -> dict[str, int]:
        if name not in self._hosts or name not in self.by_host:
            return {}
        host, targets = self._hosts[name], self.by_host[name].claim.targets
        counts = {target.name: target.endpoints for target in targets}
        for tag, claim in zip(host.tags, host.claims, strict=True):
            if claim.site is not None and claim.site.name == tag:
                counts[tag] = claim.site.endpoints
        return counts

    def evidence(self, name: str) -> dict[str, Evidence]:
        """The current evidence on each site, with the full sites and ages that `explain` shows."""
        if not (claims := self._fleet.claims(name)):
            return {}
        host = read_host(self._fleet, name, claims)
        claim = self.by_host[name].claim if name in self.by_host else host.claims[0]
        sites = self.cache.plan(host, claim).sites
        return {s.site.name: self._site_evidence(name, host, s) for s, _ in sites}

    def _site_evidence(self, name: str, host: Host, subject: Subject) -> Evidence:
        fleet, voter = self._fleet, self._voter

        def with_ages(signals: dict[str, Signal], period: float) -> dict[str, Signal]:
            return {
                address: replace(signal, ballots=tuple(with_age(b, period) for b in signal.ballots))
                for address, signal in signals.items()
            }

        def with_age(ballot: Ballot, period: float) -> Ballot:
            if ballot.vote.assumed or ballot.vote.result == "refused":
                return ballot
            if ballot.cluster == fleet.tag:
                vote, tried_at = voter.latest(name, ballot.vote)
                if tried_at is not None:
                    return replace(ballot, vote=vote, age=fleet.now - tried_at)
            # Voters publish only changes, so the last try may be a `period` before the heartbeat.
            return replace(ballot, age=period + fleet.now - fleet.clusters[ballot.cluster].heard_at)

        found = gather(subject, host.votes, self.cache.address_ballots.votes)
        probe_period = subject.probe.interval + subject.probe.timeout if subject.probe else 0.0
        probes = with_ages(found.probes, probe_period)
        liveness = with_ages(found.liveness, voter.round_seconds(subject.cluster) + TIMEOUT)
        claim = host.claims_by_tag().get(subject.cluster)
        if claim is None or claim.site is None:
            return Evidence(subject, probes, liveness)
        report, site = fleet.clusters[subject.cluster].source_of(claim.key), claim.site
        if site.unread_since is not None:
            age = None if site.readiness_unknown else max(fleet.wall - site.unread_since, 0.0)
        else:
            age = fleet.now - report.fresh_at if report else None
        return Evidence(replace(subject, site=site), probes, liveness, age)


def _applicable(drains: Sequence[Drain], host: Host, claim: Claim, plan: SitePlan) -> list[Drain]:
    sites = {subject.site.name for subject, _ in plan.sites}
    claims = dict(zip(host.tags, host.claims, strict=True))
    return [drain for drain in drains if drain.site in sites and reaches(drain, claim, claims)]


def _probe_results(decision: Decision, claim: Claim) -> dict[str, State]:
    """Each address's result for the host's probe. If the host had no probe, all count as up.

    A healthy CNAME target's new addresses count as up too, since clients reach them regardless.
    """
    states = [verdict.state for verdict in decision.sites]
    healthy = {state.site.cname for state in states if state.rank == "Healthy"} - {""}
    results: dict[str, State] = {
        address: "up"
        for each in claim.targets
        if each.cname in healthy
        for address in each.addresses
    }
    if decision.claim.policy.probe is None:
        return results | {address: "up" for state in states for address in state.site.addresses}
    return results | {address: result for state in states for address, result in state.probes}


def _are_equivalent(one: Decision | None, other: Decision | None) -> bool:
    if one is None or other is None:
        return one is other
    return (
        one.answer == other.answer
        and one.sites == other.sites
        and (one.mode, one.cluster, one.tier) == (other.mode, other.cluster, other.tier)
        and (one.holds, one.notices, one.situation) == (other.holds, other.notices, other.situation)
        and equal_but_for_counts(one.claim, other.claim)
    )
