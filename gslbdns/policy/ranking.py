"""Sites of the best rank enter the steering chain. If none is usable, `allDown` applies."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from gslbdns.health.rank import USABLE, best, under_drains
from gslbdns.model.answer import Answer, Pool
from gslbdns.model.decision import SERVING_ROLES, Mode, Role, SiteHealth, Situation
from gslbdns.model.entries import Drain
from gslbdns.model.policy import Policy
from gslbdns.policy.chain import select
from gslbdns.policy.steps.interface import Candidate, Candidates

FALLBACK_SITE = "(fallback)"

DrainsBySite = Mapping[str, tuple[Drain, ...]]


class SteeredAnswer(NamedTuple):
    answer: Answer
    mode: Mode
    roles: dict[str, Role]
    """A site that is not listed is down."""
    tier: int | None = None

    @property
    def serving(self) -> dict[str, Role]:
        return {s: role for s, role in self.roles.items() if role in SERVING_ROLES}


def steer_best(
    policy: Policy, sites: Sequence[SiteHealth], drained: DrainsBySite, situation: Situation
) -> SteeredAnswer:
    by_name = {state.site.name: state for state in sites}
    ranks = {
        name: under_drains(state.rank, drained.get(name, ()))
        for name, state in by_name.items()
        if state.can_be_answered
    }
    rank = best(filter(None, ranks.values()))
    failing_open = rank not in USABLE
    # When failing open, the health checks may be what broke, so endpoint counts are ignored.
    candidates = {
        name: _candidate(state, max(policy.min_ready, 1) if failing_open else None)
        for name, state in by_name.items()
        if ranks.get(name) == rank and (policy.all_down == "FailOpen" or not failing_open)
    }
    roles: dict[str, Role] = {name: "LastResort" for name in ranks if ranks[name] == "LastResort"}
    serving: Collection[str] = ()
    mode: Mode
    tier = None
    if candidates:
        chosen = select(policy, candidates, situation)
        answer = Answer(policy.ttl, chosen.pools, chosen.routes, sticky=policy.sticky)
        serving, tier = candidates.keys() - chosen.passed_over.keys(), chosen.tier
        if failing_open:
            mode = "FailOpen"
        else:
            mode = "LastResort" if rank == "LastResort" else "Standby" if tier else "Normal"
            roles.update(chosen.passed_over)
    else:
        all_drained = bool(sites) and by_name.keys() <= drained.keys()
        mode, answer = _all_down(policy, all_drained=all_drained)
    roles.update(dict.fromkeys(drained, "Drained"))
    roles.update(dict.fromkeys(serving, "FailedOpen" if failing_open else "Serving"))
    return SteeredAnswer(answer, mode, roles, tier)


def healthy(sites: Iterable[SiteHealth]) -> Candidates:
    """The sites of rank Healthy, drained or not."""
    return {s.site.name: _candidate(s) for s in sites if s.rank == "Healthy" and s.can_be_answered}


def _candidate(state: SiteHealth, endpoints: int | None = None) -> Candidate:
    counted = state.site.endpoints if state.cluster or state.site.cname else len(state.addresses)
    return Candidate(state.addresses, endpoints or counted or 1, state.site.cname)


def _all_down(policy: Policy, *, all_drained: bool) -> tuple[Mode, Answer]:
    if all_drained or policy.all_down in ("FailOpen", "Fallback"):
        if policy.fallback_cname:
            return "Fallback", Answer(policy.ttl, cname=policy.fallback_cname)
        if policy.fallback_addresses:
            pool = Pool((FALLBACK_SITE,), policy.fallback_addresses)
            return "Fallback", Answer(policy.ttl, (pool,))
    elif policy.all_down == "Empty":
        return "Empty", Answer(policy.ttl)
    return "ServFail", Answer(policy.ttl, servfail=True)
