"""Decides a host's answer: which sites each client may get, then the steering among them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gslbdns.health.rank import USABLE
from gslbdns.model.answer import Answer, Fenced
from gslbdns.model.decision import (
    PLAIN_SITUATION,
    UP_MODES,
    Mode,
    Role,
    SiteHealth,
    Situation,
    Verdict,
)
from gslbdns.model.entries import Drain
from gslbdns.model.fault import Notice
from gslbdns.model.policy import Fence, Policy
from gslbdns.model.value import Value
from gslbdns.policy.partial_drains import MAX_SITES, steer_with_partial
from gslbdns.policy.ranking import DrainsBySite, SteeredAnswer
from gslbdns.policy.steps.exclusive import answered_site, for_active_site, role_while_unanswered
from gslbdns.policy.steps.fence import (
    allowed_for_everyone,
    allows_no_site,
    combinations,
    region_fences,
)
from gslbdns.policy.views import audiences, view_answers

MAX_SIZE = 250_000
"""Limits the networks in one answer, counted again for each view, fence and partial drain."""
_ROUTE_SIZE = 16
"""Each route counts as this many networks, besides its own."""

_TOO_LARGE = Notice(
    "SettingsTooLarge",
    "the regions, repeated for each view and fence, are too many to steer by, so the host gets "
    "SERVFAIL; shorten them",
)
_TOO_LARGE_TO_SPLIT = Notice(
    "PartialDrainIgnored", "the regions are too many to split, so only a full drain moves the host"
)
_FAMILIES_DIFFER = Notice(
    "AddressFamiliesDiffer",
    "some clients get IPv4 or IPv6 addresses and others get none, and a resolver may give that "
    "empty answer to all; give every site and view the same address families",
)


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
    situation: Situation = PLAIN_SITUATION,
) -> Steering:
    """`sites` are in order of name."""
    drained = _by_site([drain for drain in drains if drain.percent_now == 100])
    partly = _by_site([drain for drain in drains if drain.percent_now < 100])
    largest = [max(each, key=lambda drain: drain.percent_now) for each in partly.values()]
    partial = [d for d in largest if d.percent_now and d.site not in drained]
    notices = list(_partial_drain_notices(policy, partial))
    partial = [] if policy.exclusive else partial[:MAX_SITES]
    if partial and _is_too_large(policy, sites, partial, situation):
        partial, notices = [], [_TOO_LARGE_TO_SPLIT]
    admitted, excluded = _admitted(policy, sites, drained, situation)
    if policy.exclusive:
        policy = for_active_site(policy, situation)

    if allows_no_site(policy):
        steered = SteeredAnswer(Answer(policy.ttl, servfail=True), "ServFail", {})
    elif _is_too_large(policy, sites, partial, situation):
        steered = SteeredAnswer(Answer(policy.ttl, servfail=True), "ServFail", {})
        notices.append(_TOO_LARGE)
    else:
        steered = steer_with_partial(policy, admitted, drained, partial, situation)
        if fences := region_fences(policy):
            within = _steer_within(fences, policy, admitted, drained, partial, situation)
            steered = _with_fences(steered, fences, within)
            notices += _fence_notices(fences, within) if steered.mode in UP_MODES else ()
        steered = steered._replace(answer=_with_views_and_lease(steered.answer, policy, sites))
    if (steered.answer.views or steered.answer.sticky) and _families_differ(steered.answer):
        notices.append(_FAMILIES_DIFFER)

    roles = steered.roles | excluded
    verdicts = [
        Verdict(s, roles.get(n := s.site.name, "Down"), drained.get(n, ()), partly.get(n, ()))
        for s in sites
    ]
    return Steering(steered.answer, steered.mode, tuple(verdicts), steered.tier, tuple(notices))


def _by_site(drains: Sequence[Drain]) -> DrainsBySite:
    found: dict[str, tuple[Drain, ...]] = {}
    for drain in sorted(drains, key=lambda drain: drain.site):
        found[drain.site] = (*found.get(drain.site, ()), drain)
    return found


def _admitted(
    policy: Policy, sites: Sequence[SiteHealth], drained: DrainsBySite, situation: Situation
) -> tuple[Sequence[SiteHealth], dict[str, Role]]:
    """The sites that some client may get, and the roles of the others."""
    if not policy.is_restricted:
        return sites, {}
    allowed, admitted = allowed_for_everyone(policy), []
    excluded: dict[str, Role] = {}
    for state in sites:
        name = state.site.name
        if allowed is not None and name not in allowed:
            excluded[name] = "Fenced"
        elif not policy.exclusive or name == answered_site(situation):
            admitted.append(state)
        elif state.rank in USABLE and state.can_be_answered and name not in drained:
            excluded[name] = role_while_unanswered(name, situation)
        else:
            excluded[name] = "Drained" if name in drained else "Down"
    return admitted, excluded


def _steer_within(
    fences: Sequence[Fence],
    policy: Policy,
    sites: Sequence[SiteHealth],
    drained: DrainsBySite,
    partial: Sequence[Drain],
    situation: Situation,
) -> dict[tuple[str, ...], SteeredAnswer]:
    """Steers each set of sites that a client's fences can allow. No fence allows the fallback."""
    policy = replace(policy, fallback_addresses=(), fallback_cname="")
    return {
        allowed: steer_with_partial(
            policy, [s for s in sites if s.site.name in allowed], drained, partial, situation
        )
        for allowed in combinations(fences)
    }


def _with_fences(
    unfenced: SteeredAnswer, fences: tuple[Fence, ...], within: dict[tuple[str, ...], SteeredAnswer]
) -> SteeredAnswer:
    fenced = tuple(Fenced(allowed, steered.answer) for allowed, steered in within.items())
    roles = dict(unfenced.roles)
    for steered in within.values():
        roles |= {
            site: role for site, role in steered.serving.items() if site not in unfenced.serving
        }
    return unfenced._replace(
        answer=replace(unfenced.answer, fences=fences, fenced=fenced), roles=roles
    )


def _with_views_and_lease(answer: Answer, policy: Policy, sites: Sequence[SiteHealth]) -> Answer:
    if answer.servfail:
        return answer
    if views := tuple(view_answers(answer, sites)):
        answer = replace(answer, views=views)
    return replace(answer, leased=True) if policy.exclusive else answer


def _is_too_large(
    policy: Policy, sites: Sequence[SiteHealth], partial: Sequence[Drain], situation: Situation
) -> bool:
    fenced = combinations(region_fences(policy))
    copies = (1 + len(audiences(sites))) * (1 + len(fenced)) * (1 << len(partial))
    routes = [r.networks for r in policy.regions] + [d.networks for d in situation.distances]
    size = sum(len(networks) + _ROUTE_SIZE for networks in routes) + _ROUTE_SIZE
    return copies > 1 and copies * size > MAX_SIZE


def _families_differ(answer: Answer) -> bool:
    """Resolvers share an empty answer between client subnets (RFC 7871, 7.4)."""
    if answer.sticky:
        groups = [[pool] for pool in answer.all_pools()]
    else:
        groups = [list(each.pools) for each in (answer, *(view.answer for view in answer.views))]
    families = {frozenset(":" in a for pool in pools for a in pool.addresses) for pools in groups}
    return len(families - {frozenset()}) > 1


def _fence_notices(
    fences: Sequence[Fence], within: dict[tuple[str, ...], SteeredAnswer]
) -> Iterator[Notice]:
    for allowed in dict.fromkeys(fence.sites for fence in fences):
        if allowed in within and within[allowed].mode not in UP_MODES:
            problem = f"a strict region allows only {', '.join(allowed)}, and none is usable"
            yield Notice("FenceExhausted", f"{problem}; its clients get no other site")


def _partial_drain_notices(policy: Policy, partial: Sequence[Drain]) -> Iterator[Notice]:
    if partial and policy.exclusive:
        message = "an exclusive host is never split, so only a full drain moves it"
        yield Notice("PartialDrainIgnored", message)
    elif beyond := [drain.site for drain in partial[MAX_SITES:]]:
        problem = f"at most {MAX_SITES} sites can be partly drained, so {beyond[0]} is not"
        yield Notice("PartialDrainIgnored", f"{problem}; finish or lift the other drains")
