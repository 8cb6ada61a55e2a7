"""When an exclusive host's active site has failed, and which site should follow it."""

from gslbdns.health.rank import RANKS, USABLE, under_drains
from gslbdns.model.decision import Decision, Verdict
from gslbdns.policy.ranking import healthy
from gslbdns.policy.steps.tier import has_enough

FAILURE_SECONDS = 2.0
"""How long a site must be down to be replaced. A promotion costs a TTL of SERVFAIL, and stays."""
DOUBT_SECONDS = 30.0
"""The same, for a site of which nothing shows whether it is up or down."""


def successor(decision: Decision, active: str) -> str:
    """The first site, by tiers, that is in a better state than `active`. Empty if none is."""
    tiers = decision.claim.policy.tiers
    order = {site: index for index, tier in enumerate(tiers) for site in tier}
    grades = {v.name: grade for v in decision.sites if (grade := _grade(decision, v)) is not None}
    best = min(grades, key=lambda site: (grades[site], order.get(site, len(tiers))), default="")
    return best if best and (active not in grades or grades[best] < grades[active]) else ""


def seconds_before_replacing(decision: Decision, active: str, *, may_be_unread: bool) -> float:
    """How long `active` must have had a successor before it is replaced.

    `may_be_unread`: its cluster is heard, but has not read all of its objects.
    """
    verdict = next((each for each in decision.sites if each.name == active), None)
    if verdict is None:
        return DOUBT_SECONDS if may_be_unread else FAILURE_SECONDS
    if verdict.drains or verdict.state.health == "Lost":
        return 0.0
    is_unknown = verdict.state.health in ("ProbePending", "Unproven")
    return DOUBT_SECONDS if is_unknown else FAILURE_SECONDS


def _grade(decision: Decision, verdict: Verdict) -> tuple[int, bool] | None:
    """Lower is better. None for a site that cannot be answered."""
    rank = under_drains(verdict.state.rank, verdict.drains)
    if rank is None or rank not in USABLE or verdict.role == "Fenced":
        return None
    if not verdict.state.can_be_answered:
        return None
    is_short = not has_enough(decision.claim.policy, [verdict.name], healthy([verdict.state]))
    return RANKS.index(rank), is_short
