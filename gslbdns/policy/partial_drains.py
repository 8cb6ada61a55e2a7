"""Sends the share that a partial drain gives up to where a full drain would send it."""

from collections.abc import Sequence

from gslbdns.model.answer import Answer, Split, mixed_pools
from gslbdns.model.decision import UP_MODES, SiteHealth, Situation
from gslbdns.model.entries import Drain
from gslbdns.model.policy import Policy
from gslbdns.policy.ranking import DrainsBySite, SteeredAnswer, steer_best

MAX_SITES = 4
"""The most sites of a host that are partly drained at once. Each doubles the work of steering."""


def steer_with_partial(
    policy: Policy,
    sites: Sequence[SiteHealth],
    drained: DrainsBySite,
    partial: Sequence[Drain],
    situation: Situation,
) -> SteeredAnswer:
    """`partial` has one drain for each site. A share that no usable site would take stays."""
    if not partial:
        return steer_best(policy, sites, drained, situation)
    drain, *rest = partial
    kept = steer_with_partial(policy, sites, drained, rest, situation)
    if drain.site not in kept.serving:
        return kept
    moved = steer_with_partial(policy, sites, {**drained, drain.site: (drain,)}, rest, situation)
    if moved.mode not in UP_MODES or moved.answer == kept.answer:
        return kept
    split = Split(drain.site, drain.percent_now, kept.answer, moved.answer)
    pools = mixed_pools(kept.answer.pools, moved.answer.pools, split.percent)
    if kept.answer.depends_on_client or moved.answer.depends_on_client:
        answer = Answer(policy.ttl, pools, sticky=policy.sticky, split=split)
    else:
        answer = Answer(policy.ttl, pools)
    return kept._replace(answer=answer, roles=kept.roles | moved.serving)
