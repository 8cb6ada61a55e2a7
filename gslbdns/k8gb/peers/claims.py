"""The claim that a replica keeps on behalf of a cluster that runs k8gb."""

from collections.abc import Iterable

from msgspec.structs import replace

from gslbdns.model.decision import Decision
from gslbdns.model.entries import Claim, Site
from gslbdns.model.policy import Policy
from gslbdns.policy.claims import named_sites


def polled_claim(
    tag: str,
    decision: Decision,
    others: Iterable[Claim],
    addresses: tuple[str, ...],
    *,
    known: bool,
) -> Claim:
    """k8gb gives addresses alone, so the way to probe them is the winning claim's.

    It says the same of a site that is down and one that does not exist. The site is taken to
    exist if it is `known` from before, or the policy names it. Its old addresses are not kept to
    fail open to: they may be someone else's by now.
    """
    claim = decision.claim
    site = None
    if addresses:
        site = Site(tag, addresses, ready=True, endpoints=_assumed_endpoints(claim.policy, others))
    elif known or tag in named_sites(claim.policy):
        site = Site(tag)
    return replace(claim, site=site, valid=False, created="", targets=())


def _assumed_endpoints(policy: Policy, claims: Iterable[Claim]) -> int:
    """Enough for its tier, and where endpoints weigh, as many as the fleet's average site."""
    sites = filter(None, (claim.site for claim in claims))
    counted = [site.endpoints for site in sites if site.backends and site.ready]
    if policy.weigh_by_endpoints and counted:
        return max(round(sum(counted) / len(counted)), 1)
    return max(policy.min_ready, 1)
