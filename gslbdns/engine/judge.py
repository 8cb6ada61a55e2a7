"""Ranks a host's sites and has the policy decide, once for all hosts that are alike."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from gslbdns.engine.hosts import ClusterSite, Host
from gslbdns.fleet.cluster import Cluster
from gslbdns.fleet.state import Fleet
from gslbdns.health.ballots import AddressBallots
from gslbdns.health.evidence import gather, liveness_check
from gslbdns.health.rank import assess
from gslbdns.health.voter import Probing, probing_for
from gslbdns.model.decision import SiteHealth
from gslbdns.model.entries import Claim, Drain, Hold
from gslbdns.model.evidence import Evidence, Subject
from gslbdns.model.fault import Notice
from gslbdns.model.policy import Check
from gslbdns.policy.decide import Steering, steer

_REMEMBERED = 4096


@dataclass(frozen=True, slots=True, eq=False)
class SitePlan:
    """Sites under one policy, as their clusters now stand. It is compared by identity."""

    subjects: tuple[Subject, ...]
    """In order of name."""
    unprobed: tuple[SiteHealth | None, ...]
    """Of each subject whose health no vote bears on."""
    probing: Probing


class Judge:
    def __init__(self, fleet: Fleet) -> None:
        self.address_ballots = AddressBallots(fleet)
        self.absent: frozenset[str] = frozenset()
        """The clusters whose settings and records yield to others'."""
        self.computed = 0
        """How often hosts that are alike have been decided."""
        self._fleet = fleet
        self._plans: dict[Hashable, SitePlan] = {}
        self._steerings: dict[Hashable, Steering] = {}

    def forget(self) -> None:
        """Call when a fact about a cluster or an address has changed."""
        self._plans.clear()
        self._steerings.clear()
        clusters = self._fleet.clusters.items()
        self.absent = frozenset(tag for tag, c in clusters if c.currency in ("lost", "interrupted"))

    def plan(self, host: Host, claim: Claim) -> SitePlan:
        """`claim` is the winning one."""
        key = host.sites, claim.policy, claim.targets, claim.probe_networks
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _REMEMBERED:
                self._plans.clear()
            plan = self._plans[key] = self._plan(host.sites, claim)
        return plan

    def steering(
        self,
        host: Host,
        claim: Claim,
        plan: SitePlan,
        drains: Sequence[Drain],
        holds: Sequence[Hold],
    ) -> Steering:
        held = tuple([hold.tier for hold in holds])
        key = plan, host.votes, tuple(drains), held
        steering = self._steerings.get(key)
        if steering is None:
            if len(self._steerings) >= _REMEMBERED:
                self._steerings.clear()
            self.computed += 1
            sites, found = self._assess(host, plan)
            steering = replace(steer(claim.policy, sites, drains, held), notices=found)
            steering = self._steerings[key] = _same_steering(steering)
        return steering

    def evidence(self, host: Host, plan: SitePlan) -> list[Evidence]:
        return [gather(s, host.votes, self.address_ballots.votes) for s in plan.subjects]

    def _assess(self, host: Host, plan: SitePlan) -> tuple[list[SiteHealth], tuple[Notice, ...]]:
        sites: list[SiteHealth] = []
        refusals: list[Notice] = []
        for subject, health in zip(plan.subjects, plan.unprobed, strict=True):
            if health is None:
                evidence = gather(subject, host.votes, self.address_ballots.votes)
                health = assess(evidence)
                refusals += _refusals(evidence)
            sites.append(health)
        return sites, tuple(refusals[:1])

    def _plan(self, sites: Sequence[ClusterSite], claim: Claim) -> SitePlan:
        probe, networks = claim.policy.probe, claim.probe_networks
        found: dict[str, tuple[Subject, SiteHealth | None]] = {
            target.name: (Subject(target, probe=probe, probe_networks=networks), None)
            for target in claim.targets
        }
        for site in sites:
            subject, cluster = site.subject, self._fleet.clusters[site.subject.cluster]
            if probe is None and subject.currency == cluster.currency == "current":
                found[subject.cluster] = subject, site.health
            else:
                found[subject.cluster] = _with_probes(site, cluster, probe), None
        ordered = [found[name] for name in sorted(found)]
        subjects = tuple([subject for subject, _ in ordered])
        probing = probing_for((s for s, health in ordered if health is None), self._fleet.tag)
        return SitePlan(subjects, tuple([health for _, health in ordered]), probing)


def _with_probes(site: ClusterSite, cluster: Cluster, probe: Check | None) -> Subject:
    currency = site.subject.currency if cluster.currency == "current" else cluster.currency
    subject = replace(site.subject, currency=currency, probe=probe)
    heard = cluster.contact == "heard" and currency != "interrupted"
    return replace(subject, liveness=liveness_check(subject, site.ingress_check, heard=heard))


@lru_cache(maxsize=_REMEMBERED)
def _same_steering(steering: Steering) -> Steering:
    return steering


def _refusals(evidence: Evidence) -> Iterator[Notice]:
    for address, signal in evidence.probes.items():
        refusals = [ballot.vote for ballot in signal.ballots if not ballot.vote.assumed]
        if signal.is_untried and refusals:
            yield Notice(
                "ProbeRefused",
                f"{address} of {evidence.subject.site.name} is not probed, so its failure may go "
                f"unnoticed: it is {refusals[0].detail}",
            )
