"""Decides a host's answer: sites of the best rank enter the chain, or else `allDown` applies."""

from collections.abc import Collection, Iterable, Sequence

from gslbdns.health.rank import USABLE, best, under_drains
from gslbdns.model.answer import Answer, Pool
from gslbdns.model.decision import Mode, Role, SiteHealth, Verdict
from gslbdns.model.entries import Drain
from gslbdns.model.fault import Notice
from gslbdns.model.policy import Policy, Tier
from gslbdns.model.value import Value
from gslbdns.policy.chain import select
from gslbdns.policy.steps.interface import Candidate, Candidates

FALLBACK_SITE = "(fallback)"


class Steering(Value, frozen=True):
    """The part of a decision that hosts with equal settings and equal evidence share."""

    answer: Answer
    mode: Mode
    sites: tuple[Verdict, ...]
    tier: int | None = None
    notices: tuple[Notice, ...] = ()


def steer(
    policy: Policy,
    sites: Sequence[SiteHealth],
    drains: Sequence[Drain] = (),
    held: Collection[Tier] = (),
) -> Steering:
    """`sites` are in order of name."""
    drained: dict[str, tuple[Drain, ...]] = {}
    for drain in drains:
        drained[drain.site] = (*drained.get(drain.site, ()), drain)
    by_name = {state.site.name: state for state in sites}
    ranks = {n: under_drains(s.rank, drained.get(n, ())) for n, s in by_name.items() if s.addresses}
    rank = best(filter(None, ranks.values()))
    failing_open = rank not in USABLE
    # When failing open, the health checks may be what broke, so endpoint counts are ignored.
    candidates = {
        name: Candidate(s.addresses, max(policy.min_ready, 1) if failing_open else _endpoints(s))
        for name, s in by_name.items()
        if ranks.get(name) == rank and (policy.all_down == "FailOpen" or not failing_open)
    }

    roles: dict[str, Role] = {name: "LastResort" for name in ranks if ranks[name] == "LastResort"}
    serving: Collection[str] = ()
    mode: Mode
    tier = None
    if candidates:
        chosen = select(policy, candidates, held)
        answer, tier = Answer(policy.ttl, chosen.pools, chosen.routes), chosen.tier
        serving = candidates.keys() - chosen.passed_over.keys()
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
    verdicts = [Verdict(s, roles.get(n, "Down"), drained.get(n, ())) for n, s in by_name.items()]
    return Steering(answer, mode, tuple(verdicts), tier)


def healthy(sites: Iterable[SiteHealth]) -> Candidates:
    """The sites of rank Healthy, drained or not."""
    return {
        state.site.name: Candidate(state.addresses, _endpoints(state))
        for state in sites
        if state.rank == "Healthy" and state.addresses
    }


def _endpoints(state: SiteHealth) -> int:
    return (state.site.endpoints or 1) if state.cluster else len(state.addresses)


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
