"""Every host's decision, and the probes and holds that follow from it."""

from collections.abc import Sequence

from gslbdns.engine.agreement import Digest
from gslbdns.engine.drains import Drains
from gslbdns.engine.effects import Effects
from gslbdns.engine.examine import examine
from gslbdns.engine.holds import Holds
from gslbdns.engine.hosts import Host, differ_only_in_counts, read_host
from gslbdns.engine.judge import Judge, SitePlan
from gslbdns.fleet.state import Fleet
from gslbdns.health.ballots import votes_on
from gslbdns.health.voter import NO_PROBING, Voter
from gslbdns.model.decision import Decision
from gslbdns.model.entries import Claim, Drain
from gslbdns.model.evidence import Evidence, State
from gslbdns.policy.claims import notices, reaches, winner


class Decisions:
    def __init__(self, fleet: Fleet, voter: Voter, drains: Drains, holds: Holds) -> None:
        self.by_host: dict[str, Decision] = {}
        self.digest = Digest()
        self.judge = Judge(fleet)
        self._fleet = fleet
        self._voter = voter
        self._drains = drains
        self._holds = holds
        self._hosts: dict[str, Host] = {}

    def ignores_counts(self, host: str) -> bool:
        """Whether the host is answered, and how many endpoints are ready has no bearing on it."""
        return host in self._hosts and not self._hosts[host].counts_endpoints

    def endpoints(self, name: str) -> dict[str, int]:
        """The ready endpoints of each of the host's sites."""
        if name not in self._hosts or name not in self.by_host:
            return {}
        host, targets = self._hosts[name], self.by_host[name].claim.targets
        counts = {target.name: target.endpoints for target in targets}
        for tag, claim in zip(host.tags, host.claims, strict=True):
            if claim.site is not None and claim.site.name == tag:
                counts[tag] = claim.site.endpoints
        return counts

    def evidence(self, name: str) -> dict[str, Evidence]:
        """On each of the host's sites, as it stands now."""
        if not (claims := self._fleet.claims(name)):
            return {}
        host = read_host(self._fleet, claims)
        host.votes = votes_on(self._fleet, name)
        claim = self.by_host[name].claim if name in self.by_host else host.claims[0]
        found = self.judge.evidence(host, self.judge.plan(host, claim))
        return {e.subject.site.name: examine(self._fleet, self._voter, host, e) for e in found}

    def read(self, name: str, *, served: bool, effects: Effects) -> None:
        """Take in the host's claims and votes, which have changed."""
        before = self._hosts.pop(name, None)
        claims = self._fleet.claims(name) if served else {}
        # k8gb peers are asked only about our hosts, so their replies alone keep none alive.
        if any(tag not in self._fleet.polled for tag in claims):
            host = self._hosts[name] = read_host(self._fleet, claims)
            host.votes = votes_on(self._fleet, name)
            same_tags = before is not None and before.tags == host.tags
            effects.lasting |= not (
                before and same_tags and all(map(differ_only_in_counts, before.claims, host.claims))
            )

    def decide(self, name: str, effects: Effects) -> Decision | None:
        before, host = self.by_host.get(name), self._hosts.get(name)
        if host is None:
            self._voter.plan(name, NO_PROBING, {})
            decision = None
        else:
            decision = self._decide(name, host, before)
        if decision is None:
            self.by_host.pop(name, None)
        else:
            self.by_host[name] = decision
        if not _are_alike(before, decision):
            effects.decisions.append((before, decision))
            old = before.answer if before else None
            self.digest.replace(name, old, decision.answer if decision else None)
        return decision

    def _decide(self, name: str, host: Host, before: Decision | None) -> Decision:
        index = winner(host.tags, host.claims, self.judge.absent, self._fleet.polled)
        won, claim = host.tags[index], host.claims[index]
        plan = self.judge.plan(host, claim)
        if self._voter.planned(name) != plan.probing:
            known = _standing(before) if plan.probing.checks else {}
            if self._voter.plan(name, plan.probing, known):
                host.votes = votes_on(self._fleet, name)
        drains = self._drains.on(name)
        drains = drains and _applying(drains, host, claim, plan)
        holds = self._holds.in_force(name, claim.policy)
        steering = self.judge.steering(host, claim, plan, drains, holds)
        found = steering.notices
        if host.has_notices:
            absent = self.judge.absent
            found = (*notices(host.claims_by_tag(), won, self._fleet.clusters, absent), *found)
        answer, mode, sites, tier = steering.answer, steering.mode, steering.sites, steering.tier
        return Decision(name, answer, mode, sites, won, claim, tier, tuple(holds), found)


def _applying(drains: Sequence[Drain], host: Host, claim: Claim, plan: SitePlan) -> list[Drain]:
    sites = {subject.site.name for subject in plan.subjects}
    claims = dict(zip(host.tags, host.claims, strict=True))
    return [drain for drain in drains if drain.site in sites and reaches(drain, claim, claims)]


def _standing(decision: Decision | None) -> dict[str, State]:
    """How each address has stood with the host's probe. With no probe, all have passed."""
    if decision is None:
        return {}
    states = [verdict.state for verdict in decision.sites]
    if decision.claim.policy.probe is None:
        return {address: "up" for state in states for address in state.site.addresses}
    return {address: result for state in states for address, result in state.probes}


def _are_alike(one: Decision | None, other: Decision | None) -> bool:
    """Endpoint counts that change no answer make no difference."""
    if one is None or other is None:
        return one is other
    return (
        one.answer == other.answer
        and one.sites == other.sites
        and (one.mode, one.cluster, one.tier) == (other.mode, other.cluster, other.tier)
        and (one.holds, one.notices) == (other.holds, other.notices)
        and differ_only_in_counts(one.claim, other.claim)
    )
