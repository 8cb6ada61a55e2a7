"""Ranks sites and runs the steering chain once for all hosts with equal settings and evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from gslbdns.engine.hosts import ClusterSite, Host
from gslbdns.fleet.state import Fleet
from gslbdns.health.ballots import AddressBallots
from gslbdns.health.evidence import gather, liveness_check
from gslbdns.health.rank import assess
from gslbdns.health.voter import ProbePlan, plan_probes
from gslbdns.model.decision import Distances, SiteHealth, Situation
from gslbdns.model.entries import Claim, Drain, Site, Vote
from gslbdns.model.evidence import Evidence, Subject
from gslbdns.model.fault import Notice
from gslbdns.model.policy import Check, Policy
from gslbdns.policy.capabilities import (
    PARTIAL_DRAINS,
    Unhonoured,
    not_honoured,
    settings_in_use,
    voting_notices,
)
from gslbdns.policy.decide import Steering, steer

_CACHE_SIZE = 4096


@dataclass(frozen=True, slots=True, eq=False)
class SitePlan:
    """A host's sites in order of name, and the probes that they need. Compared by identity."""

    policy: Policy
    sites: tuple[tuple[Subject, SiteHealth | None], ...]
    """Each with its health, or with None if that depends on votes."""
    probing: ProbePlan
    settings: tuple[str, ...]
    """Those in use that not every version honours."""


class SteeringCache:
    def __init__(self, fleet: Fleet) -> None:
        self.address_ballots = AddressBallots(fleet)
        self.absent: frozenset[str] = frozenset()
        """The clusters whose settings and static records yield to other clusters'."""
        self.unhonoured: Unhonoured = {}
        self.distances: tuple[Distances, ...] = ()
        self.misses = 0
        self.steering = lru_cache(_CACHE_SIZE)(self._steer)
        self._plans = lru_cache(_CACHE_SIZE)(self._plan)
        self._fleet = fleet

    def invalidate(self) -> None:
        """Call when the config, a contact, freshness, `address_ballots` or `unhonoured` change."""
        self._plans.cache_clear()
        self.steering.cache_clear()
        clusters = self._fleet.clusters.items()
        self.absent = frozenset(
            tag for tag, c in clusters if c.freshness in ("lost", "interrupted")
        )

    def plan(self, host: Host, winner: Claim) -> SitePlan:
        return self._plans(
            host.sites, winner.policy, winner.targets, winner.probe_networks, winner.probe_secrets
        )

    def _plan(
        self,
        sites: Sequence[ClusterSite],
        policy: Policy,
        targets: Sequence[Site],
        networks: tuple[str, ...] | None,
        secrets: tuple[str, ...],
    ) -> SitePlan:
        probe = _permitted(policy.probe, secrets)
        found: dict[str, tuple[Subject, SiteHealth | None]] = {
            target.name: (Subject(target, probe=probe, probe_networks=networks), None)
            for target in targets
        }
        for site in sites:
            subject, cluster = site.subject, self._fleet.clusters[site.subject.cluster]
            freshness = subject.freshness if cluster.freshness == "current" else cluster.freshness
            probe = _permitted(policy.probe, site.probe_secrets)
            if probe is None and freshness == "current":
                found[subject.cluster] = subject, site.health
            else:
                subject = replace(subject, freshness=freshness, probe=probe)
                heard = cluster.contact == "heard" and freshness != "interrupted"
                liveness = liveness_check(subject, site.liveness_probe, heard=heard)
                found[subject.cluster] = replace(subject, liveness=liveness), None
        ordered = tuple([found[name] for name in sorted(found)])
        probing = plan_probes((s for s, health in ordered if health is None), self._fleet.tag)
        settings = settings_in_use(policy, [subject.site for subject, _ in ordered])
        return SitePlan(policy, ordered, probing, settings)

    def _steer(
        self,
        plan: SitePlan,
        votes: tuple[tuple[str, Vote], ...],
        drains: Sequence[Drain],
        situation: Situation,
    ) -> Steering:
        self.misses += 1
        sites: list[SiteHealth] = []
        notices: list[Notice] = []
        for subject, health in plan.sites:
            if health is None:
                evidence = gather(subject, votes, self.address_ballots.votes)
                health = assess(evidence)
                notices += _refusal_notices(evidence)
            if plan.policy.probe and not subject.probe:
                notices.append(_secret_forbidden(subject))
            sites.append(health)
        steering = steer(plan.policy, sites, drains, situation)
        settings = plan.settings + (PARTIAL_DRAINS,) * any(drain.is_partial for drain in drains)
        found = (*not_honoured(settings, self.unhonoured), *steering.notices, *notices[:1])
        if plan.policy.exclusive:
            found += tuple(voting_notices(len(self._fleet.peers) + 1, self.unhonoured))
        return _interned(replace(steering, notices=found))


def _permitted(probe: Check | None, secrets: tuple[str, ...]) -> Check | None:
    """A mounted secret is sent only to the addresses of a claim whose HostPolicy allows it."""
    return probe if probe is None or probe.secrets.issubset(secrets) else None


def _secret_forbidden(subject: Subject) -> Notice:
    problem = f"{subject.site.name} is not probed, as no HostPolicy allows it the probe's files"
    return Notice("ProbeSecretForbidden", f"{problem}; apply one in every cluster")


@lru_cache(maxsize=256)
def _interned(steering: Steering) -> Steering:
    """Keeps the few steerings that many hosts share identical, and so quick to compare, when the
    cache is invalidated. It is small because each outage and drain leaves steerings behind."""
    return steering


def _refusal_notices(evidence: Evidence) -> Iterator[Notice]:
    for address, signal in evidence.probes.items():
        refusals = [ballot.vote for ballot in signal.ballots if not ballot.vote.assumed]
        if signal.all_abstain and refusals:
            yield Notice(
                "ProbeRefused",
                f"{address} of {evidence.subject.site.name} is not probed, so its failure may go "
                f"unnoticed: it is {refusals[0].detail}",
            )
